package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// definition is a column as one clause defines it.
type definition struct {
	tabledef.Column
	// order is the clause's place in the statement.
	order int
	// replaces names the column that a CHANGE or MODIFY redefines.
	replaces string
	// isChange is true for CHANGE, and false for MODIFY.
	isChange bool
	// lenient is MariaDB's IF EXISTS or IF NOT EXISTS.
	lenient bool
	first   bool
	after   string

	primary, unique bool
	nullabilitySet  bool
	serialType      bool
	// encodedLabels are the indexes of the labels that the DDL gives in hexadecimal or binary.
	encodedLabels []int
}

// columnDefinition reads a column's type and attributes, and adds it to e.
func (p *parser) columnDefinition(e *edit, d definition) {
	d.order = p.countClause(e)
	d.Optional = true
	p.dataType(&d)
	for !p.atItemEnd() && !p.at("PARTITION", "BY") {
		if !p.textAttribute(&d) && !p.valueAttribute(&d) && !p.otherAttribute(e, &d) {
			p.skip()
		}
	}
	e.definitions = append(e.definitions, &d)
	if d.primary || d.unique {
		index := addedIndex{tabledef.Index{Columns: []string{d.Name}, Unique: true}, d.lenient && d.replaces == ""}
		if d.primary {
			index.Name = tabledef.Primary
		}
		e.indexes.added = append(e.indexes.added, index)
	}
	switch {
	case d.primary:
		d.Optional = false
		e.keys = append(e.keys, key{kind: primaryKey, columns: []string{d.Name}, order: d.order})
	case d.unique && (e.creates || p.ctx.MariaDB):
		// Debezium's MySQL parser overlooks UNIQUE on a column in ALTER TABLE.
		e.keys = append(e.keys, key{kind: uniqueColumn, columns: []string{d.Name}, order: d.order})
	}
}

func (p *parser) textAttribute(d *definition) bool {
	switch {
	case p.acceptCharsetKeyword():
		d.Debezium.Charset = p.name()
	case p.accept("COLLATE"):
		collation := p.name()
		implied := charsetOfCollation(collation)
		if !p.ctx.MariaDB && implied != "" {
			// Here Debezium keeps the collation's own spelling.
			implied, _, _ = strings.Cut(collation, "_")
		}
		d.Debezium.Charset = cmp.Or(d.Debezium.Charset, implied)
	case p.accept("BINARY"):
		d.TypeName += " BINARY"
	case p.accept("ASCII"):
		d.Debezium.Charset = "latin1"
	case p.accept("UNICODE"):
		d.Debezium.Charset = "ucs2"
	case p.accept("BYTE"):
		d.Debezium.Charset = "binary"
	default:
		return false
	}
	return true
}

func (p *parser) valueAttribute(d *definition) bool {
	switch {
	case p.accept("NOT", "NULL"):
		d.Optional, d.nullabilitySet = false, true
	case p.accept("NULL"):
		d.Optional, d.nullabilitySet = true, true
		d.KeptNullable = d.AutoIncrement && !p.ctx.MariaDB
	case p.accept("DEFAULT"):
		p.defaultValue().assignTo(&d.Column)
	case p.accept("ON", "UPDATE"):
		d.OnUpdate = true
		// Debezium's MariaDB parser reads it as part of a default before it.
		d.Debezium.Automatic = d.Debezium.Automatic || !p.ctx.MariaDB || d.Default.Kind == tabledef.DefaultNone
	case p.accept("AUTO_INCREMENT"):
		d.AutoIncrement, d.Debezium.Automatic = true, true
	case p.accept("SERIAL", "DEFAULT", "VALUE"):
		d.makeSerial()
	case p.accept("AS"):
		d.Generated = true
		d.RowEnd = p.at("ROW", "END")
	default:
		return false
	}
	return true
}

func (p *parser) otherAttribute(e *edit, d *definition) bool {
	switch {
	case p.accept("UNIQUE"):
		d.unique = true
		p.accept("KEY")
	case p.accept("KEY"):
		d.primary = true
	case p.accept("COMMENT"):
		d.Comment, d.Debezium.HasComment = p.comment(), true
	case p.at("VISIBLE"), p.at("INVISIBLE"):
		d.Invisible = p.next().is("INVISIBLE")
	case p.at("CONSTRAINT"), p.at("REFERENCES"):
		p.inlineConstraint(e, d.Name)
	case p.acceptAny("COLUMN_FORMAT", "STORAGE"):
		p.next()
	case p.accept("WITH", "SYSTEM", "VERSIONING"):
		e.options.versioned = true
	case p.accept("FIRST"):
		d.first = true
	case p.accept("AFTER"):
		d.after = p.name()
	default:
		return false
	}
	return true
}

func (p *parser) inlineConstraint(e *edit, column string) {
	fk := tabledef.ForeignKey{Name: p.constraintName(), Columns: []string{column}}
	if !p.accept("REFERENCES") {
		return
	}
	p.references(&fk)
	// Before 9.0, MySQL reads this form and ignores it.
	if p.ctx.MariaDB || p.ctx.Version >= 90000 {
		e.foreignKeys = append(e.foreignKeys, fk)
	}
}

func (d *definition) makeSerial() {
	d.AutoIncrement, d.Debezium.Automatic, d.unique = true, true, true
	d.Optional = d.Optional && d.nullabilitySet
}

// resolve finishes a column once its table's default charset is known.
func (d *definition) resolve(tableCharset string, ctx Context) {
	if !d.Type.HasCharset() {
		d.Default.Recoded = d.Default.Recoded || mayRecodeBytes(d.Default.Text, ctx)
		widenOversized(&d.Column)
		return
	}
	if d.Debezium.Charset == "" || strings.EqualFold(d.Debezium.Charset, "DEFAULT") {
		d.Debezium.Charset = tableCharset
	}
	setCharset(&d.Column, d.Debezium.Charset)
	if decoder, known := charset.ByName(d.Charset); known {
		for i, label := range d.Labels {
			if !slices.Contains(d.encodedLabels, i) {
				d.Labels[i] = storedLabel(label, decoder, ctx)
			}
		}
		for _, i := range d.encodedLabels {
			d.Labels[i] = decoder.Decode(aligned(d.Labels[i], d.Charset))
			d.Debezium.Labels[i] = "'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(d.Labels[i]) + "'"
		}
	}
	if d.Charset != "binary" {
		for i, label := range d.Labels {
			d.Labels[i] = strings.TrimRight(label, " ")
		}
	}
}

// aligned pads bytes to whole characters, as the server does for a wide charset.
func aligned(raw, charsetName string) []byte {
	unit := unitSize(charsetName)
	return append(make([]byte, (unit-len(raw)%unit)%unit), raw...)
}

// unitSize returns the size of a charset's shortest character.
func unitSize(charsetName string) int {
	switch charsetName {
	case "ucs2", "utf16", "utf16le":
		return 2
	case "utf32":
		return 4
	}
	return 1
}

func setCharset(c *tabledef.Column, name string) {
	c.Charset, c.Debezium.Charset = strings.ToLower(name), name
	widenOversized(c)
}

// inherit copies from the old column what Debezium keeps through a CHANGE.
func (d *definition) inherit(old *tabledef.Column) {
	if !d.isChange {
		return
	}
	d.Debezium.Automatic = d.Debezium.Automatic || old.Debezium.Automatic
	if !d.Debezium.HasComment {
		d.Comment, d.Debezium.HasComment = old.Comment, old.Debezium.HasComment
	}
	if d.Debezium.Labels == nil {
		d.Debezium.Labels = old.Debezium.Labels
	}
}
