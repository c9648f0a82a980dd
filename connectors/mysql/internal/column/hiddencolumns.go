package column

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// checkHiddenColumns checks the columns that the binlog has beyond the tracked ones. It accepts only those that
// a server is known to append, and only if the extra column cannot be anywhere but at the end.
func (p *Plan) checkHiddenColumns(l *Layout, m *tableMap) error {
	t := p.source.Table
	next := len(p.columns)
	if t.Versioned && l.rowEnd == noIndex {
		// The row's hidden start and end come first.
		l.rowEnd = next + 1
		next += 2
	}
	mismatch := func() error {
		return p.mismatch("it has %d columns in the binlog, and %d are tracked", len(m.wires), next)
	}
	if len(m.wires) < next || l.rowEnd != noIndex && m.wires[l.rowEnd].typ != wireTimestamp && m.wires[l.rowEnd].typ != wireOldTimestamp {
		return mismatch()
	}
	extras := m.wires[next:]
	isBigInt := func(w wire) bool { return w.typ == wireLongLong }
	switch {
	case len(extras) == 0:
		return nil
	case !p.source.MariaDB && len(extras) == 1 && m.beginsWithGeneratedKey(t):
		return remedy.NewSnapshot(fmt.Errorf("%w of %s: its rows seem to begin with the generated primary key my_row_id, which the server hid from the "+
			"snapshot under show_gipk_in_create_table_and_information_schema=OFF. Take a new snapshot", ErrLayoutMismatch, p.table))
	case slices.ContainsFunc(extras, func(w wire) bool { return !isBigInt(w) }):
		return mismatch()
	case m.names != nil:
		if slices.ContainsFunc(m.names[next:], func(name string) bool { return !p.isHiddenName(name) }) {
			return mismatch()
		}
		return nil
	case p.source.MariaDB && len(extras) == longUniqueKeys(t):
		return nil
	case p.source.MariaDB:
		return fmt.Errorf("%w. If it has a UNIQUE key USING HASH, first set binlog_row_metadata=FULL, "+
			"which tells that key's hidden column from a real one", mismatch())
	case len(extras) > 1, len(t.Key) > 0, m.isNullable(next), m.unsigned != nil && m.unsigned[next]:
		return mismatch()
	case m.couldShift(t):
		return fmt.Errorf("%w. If the extra one is Aliyun RDS's hidden row id, first set binlog_row_metadata=FULL, "+
			"which tells it from the BIGINT before it, or give the table a primary key", mismatch())
	}
	l.Warning = fmt.Sprintf("the rows of %s end in a BIGINT that its definition lacks; "+
		"it is left out as the hidden row id that Aliyun RDS gives a table with no key", p.table)
	return nil
}

func (p *Plan) isHiddenName(name string) bool {
	return strings.HasPrefix(name, "__#") || p.source.MariaDB && strings.HasPrefix(name, "DB_ROW_HASH_")
}

// beginsWithGeneratedKey reports whether the binlog's first column looks like MySQL's generated primary key, and the table definition lacks it.
func (m *tableMap) beginsWithGeneratedKey(t *tabledef.Table) bool {
	if m.names != nil {
		return m.names[0] == "my_row_id" && t.ColumnIndex("my_row_id") < 0
	}
	last := len(m.wires) - 1
	mayEndInRowID := m.wires[last].typ == wireLongLong && !m.isNullable(last) && (m.unsigned == nil || !m.unsigned[last])
	return !t.HasPrimaryKey() && !mayEndInRowID && m.wires[0].typ == wireLongLong && !m.isNullable(0) && m.unsigned != nil && m.unsigned[0]
}

// couldShift reports whether the last column, a signed BIGINT NOT NULL, could be the last tracked
// one. The extra column would then lie before it.
func (m *tableMap) couldShift(t *tabledef.Table) bool {
	last := &t.Columns[len(t.Columns)-1]
	return last.Type == tabledef.BigInt && (!last.Optional || last.AutoIncrement) && (m.unsigned == nil || !last.Unsigned)
}

// longUniqueKeys counts the unique keys for which MariaDB adds a hidden hash.
func longUniqueKeys(t *tabledef.Table) (count int) {
	const longestKey = 3072
	for _, index := range t.Indexes {
		size := 0
		for _, name := range index.Columns {
			if i := t.ColumnIndex(name); i >= 0 && !index.Prefixed {
				size += maxBytes(&t.Columns[i], longestKey+1)
			}
		}
		if index.Unique && index.Name != tabledef.Primary && !t.InMemory && (index.UsingHash || size > longestKey) {
			count++
		}
	}
	return count
}

// maxBytes returns the size of a string column, or unbounded for a TEXT or BLOB.
func maxBytes(c *tabledef.Column, unbounded int) int {
	switch set, hasCharset := charset.ByName(c.Charset); {
	case tabledef.TinyText <= c.Type && c.Type <= tabledef.LongText, tabledef.TinyBlob <= c.Type && c.Type <= tabledef.JSON:
		return unbounded
	case hasCharset && c.Type == tabledef.VarChar:
		return c.Length * set.MaxBytes()
	case c.Type == tabledef.VarBinary:
		return c.Length
	}
	return 0
}

// IsSequence reports whether a table map has the columns in which MariaDB keeps a sequence.
func IsSequence(columns []byte) bool {
	m, err := parseTableMap(columns)
	if err != nil || len(m.wires) != 8 || m.nullable[0] != 0 || m.names != nil && m.names[0] != "next_not_cached_value" {
		return false
	}
	value := m.wires[0].typ // CREATE SEQUENCE ... AS chooses it.
	want := []wireType{value, value, value, value, wireLongLong, wireLongLong, wireTiny, wireLongLong}
	return slices.EqualFunc(m.wires, want, func(w wire, typ wireType) bool { return w.typ == typ })
}
