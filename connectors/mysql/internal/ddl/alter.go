package ddl

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// alteration is an ALTER TABLE.
type alteration struct {
	edit
	newID      tabledef.TableID
	partitions string
	exchanged  tabledef.TableID
	// These are MariaDB's CONVERT PARTITION and CONVERT TABLE.
	partitionToTable, tableToPartition bool
}

func (a *applier) alterTable(ignores bool) {
	ifExists := a.accept("IF", "EXISTS")
	old := a.cat.Table(a.subjectName())
	alt := a.alterClauses()
	change := Change{Kind: AlterTable, SQL: a.finish(), Partitions: alt.partitions, Exchanged: alt.exchanged, Before: old}
	change.MayDropRows = ignores || strings.EqualFold(alt.options.engine, "BLACKHOLE")
	for _, d := range alt.definitions {
		change.Redefined = append(change.Redefined, d.Name)
	}
	if old == nil {
		a.fallback.Partitions, a.fallback.Exchanged = alt.partitions, alt.exchanged
		if !ifExists && alt.newID.Name != "" {
			a.remove(a.subject)
			a.remove(alt.newID)
			a.fallback.Undefined = alt.newID
		}
		return
	}
	t := a.edited(old, &alt.edit)
	if t == nil {
		return
	}
	if alt.newID != (tabledef.TableID{}) && alt.newID != t.ID {
		a.remove(old.ID)
		t = renamed(t, alt.newID)
		change.Kind = RenameTable
		change.PreviousID = old.ID
		change.ByAlter = true
	}
	a.put(t)
	a.followParent(old, t, alt.formerNames)
	change.ID, change.Table, change.FormerNames = t.ID, a.cat.Table(t.ID), alt.formerNames
	a.record(change)
	a.convertPartition(alt, change)
}

// convertPartition creates the table that a partition became, or drops the table that became a partition.
func (a *applier) convertPartition(alt *alteration, change Change) {
	switch {
	case alt.partitionToTable:
		t := renamed(change.Table, alt.exchanged)
		a.put(t)
		a.record(Change{Kind: CreateTable, ID: t.ID, Table: t, SQL: change.SQL})
	case alt.tableToPartition:
		a.remove(alt.exchanged)
		a.record(Change{Kind: DropTable, ID: alt.exchanged, SQL: change.SQL})
	}
}

func (p *parser) alterClauses() *alteration {
	p.skipWait()
	alt := &alteration{}
	for more := true; more; more = p.accept(",") {
		p.alterClause(alt)
		p.skipItem()
	}
	if !p.atStatementEnd() {
		p.unexpected("a comma")
	}
	return alt
}

func (p *parser) alterClause(alt *alteration) {
	p.countClause(&alt.edit)
	switch {
	case p.partitionClause(alt), p.at("ORDER", "BY"):
		p.skipStatement()
	case p.accept("ADD"):
		p.addClause(&alt.edit)
	case p.accept("DROP"):
		p.dropClause(&alt.edit)
	case p.at("CHANGE"), p.at("MODIFY"):
		p.changeClause(&alt.edit)
	case p.accept("ALTER"):
		p.alterColumnClause(&alt.edit)
	case p.accept("RENAME"):
		p.renameClause(alt)
	case p.accept("CONVERT", "TO"):
		p.optionsClause(p.option, &alt.convertTo)
		alt.convertsJSON = p.ctx.MariaDB
		if p.ctx.Version != 0 && p.ctx.Version < 80000 { // Before MySQL 8, this overrules an earlier DEFAULT CHARSET.
			alt.options.charset, alt.options.collation = "", ""
		}
	default:
		p.optionsClause(p.tableOption, &alt.options)
	}
}

func (p *parser) optionsClause(read func(*options), o *options) {
	for !p.atItemEnd() && !p.at("PARTITION", "BY") {
		read(o)
	}
}

// partitionClause reads the start of a clause about partitions or tablespaces,
// which is always the last.
func (p *parser) partitionClause(alt *alteration) bool {
	found := p.ahead(1).is("PARTITION") || p.at("CONVERT", "TABLE") || p.at("DISCARD", "TABLESPACE") || p.at("IMPORT", "TABLESPACE")
	if !found || p.ahead(2).is("BY") {
		return false
	}
	verb := p.next()
	if verb.isAny("DROP", "TRUNCATE", "EXCHANGE", "DISCARD", "IMPORT", "CONVERT") {
		alt.partitions = strings.ToUpper(verb.text)
	}
	if verb.isAny("EXCHANGE", "CONVERT") {
		alt.tableToPartition = p.at("TABLE")
		alt.partitionToTable = verb.is("CONVERT") && !alt.tableToPartition
		for !p.atStatementEnd() && !p.accept("TABLE") {
			p.next()
		}
		alt.exchanged = p.tableName()
	}
	return true
}

func (p *parser) addClause(e *edit) {
	if p.accept("SYSTEM", "VERSIONING") {
		e.options.versioned = true
		return
	}
	p.accept("COLUMN")
	lenient := p.accept("IF", "NOT", "EXISTS")
	if p.accept("(") {
		p.addedList(e, lenient)
	} else {
		p.element(e, lenient)
	}
}

// addedList reads ADD (...). Debezium's MySQL parser misses comments, AUTO_INCREMENT and unique keys there, and so does this.
func (p *parser) addedList(e *edit, lenient bool) {
	definitions, keys := len(e.definitions), len(e.keys)
	p.elements(e, lenient)
	if p.ctx.MariaDB {
		return
	}
	for _, d := range e.definitions[definitions:] {
		d.Comment, d.Debezium.HasComment = "", false
		if !d.serialType {
			d.Debezium.Automatic = false
			d.Optional = d.Optional || !d.nullabilitySet && !d.primary
		}
	}
	kept := slices.DeleteFunc(e.keys[keys:], func(k key) bool { return k.kind == uniqueKey })
	e.keys = e.keys[:keys+len(kept)]
}

func (p *parser) dropClause(e *edit) {
	switch {
	case p.accept("PRIMARY", "KEY"):
		e.dropIndex(tabledef.Primary)
	case p.accept("FOREIGN", "KEY"):
		p.accept("IF", "EXISTS")
		if !p.atItemEnd() {
			e.droppedForeignKeys = append(e.droppedForeignKeys, p.columnName())
		}
	case p.accept("CONSTRAINT"):
		p.accept("IF", "EXISTS")
		if !p.atItemEnd() {
			e.droppedConstraints = append(e.droppedConstraints, p.columnName())
		}
	case p.acceptAny("INDEX", "KEY"):
		p.accept("IF", "EXISTS")
		e.dropIndex(p.columnName())
	case p.accept("SYSTEM", "VERSIONING"):
		e.dropsVersioning = true
	case p.at("CHECK"), p.at("PERIOD", "FOR"), p.at("PERIOD", "IF"):
	default:
		p.accept("COLUMN")
		p.accept("IF", "EXISTS")
		e.drops = append(e.drops, p.columnName())
	}
}

func (p *parser) changeClause(e *edit) {
	d := definition{isChange: p.next().is("CHANGE")}
	p.accept("COLUMN")
	d.lenient = p.accept("IF", "EXISTS")
	d.replaces = p.columnName()
	d.Name = d.replaces
	if d.isChange {
		d.Name = p.columnName()
	}
	p.columnDefinition(e, d)
}

func (p *parser) alterColumnClause(e *edit) {
	if p.peek().isAny("INDEX", "KEY", "CHECK", "CONSTRAINT") {
		return
	}
	p.accept("COLUMN")
	t := tweak{lenient: p.accept("IF", "EXISTS"), column: p.columnName()}
	switch {
	case p.accept("SET", "DEFAULT"):
		t.apply = p.alteredDefault().assignTo
	case p.accept("DROP", "DEFAULT"):
		t.apply = defaultClause{}.assignTo
	case p.accept("SET") && p.peek().isAny("VISIBLE", "INVISIBLE"):
		invisible := p.next().is("INVISIBLE")
		t.apply = func(c *tabledef.Column) { c.Invisible = invisible }
	default:
		return
	}
	e.tweaks = append(e.tweaks, t)
}

func (p *parser) renameClause(alt *alteration) {
	switch {
	case p.accept("COLUMN"):
		t := tweak{lenient: p.accept("IF", "EXISTS"), column: p.name()}
		p.expect("TO")
		name := p.name()
		t.apply = func(c *tabledef.Column) { c.Name = name }
		alt.tweaks = append(alt.tweaks, t)
	case p.acceptAny("INDEX", "KEY"):
		p.accept("IF", "EXISTS")
		old := p.columnName()
		p.expect("TO")
		alt.indexes.renamed = append(alt.indexes.renamed, [2]string{old, p.columnName()})
	default:
		p.acceptAny("TO", "AS", "=")
		alt.newID = p.tableName()
	}
}
