package column

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Layout is a plan bound to the column types of a table-map event.
type Layout struct {
	// Warning, unless empty, is to be logged once.
	Warning string

	plan        *Plan
	cells       []cell
	jsonColumns int
	// rowEnd is the index of a system-versioned table's ROW END column, or noIndex.
	rowEnd int
}

// cell is one column of a row image. column is nil if its value is not needed.
type cell struct {
	framing
	read   reader
	column *column
}

// Bind checks the plan against a table-map event. columns is the event's body
// from the column count, which follows the table's name, up to the checksum. The
// layout serves every later event with the same bytes.
func (p *Plan) Bind(columns []byte) (*Layout, error) {
	m, err := parseTableMap(columns)
	if err != nil {
		return nil, fmt.Errorf("%w: the table map of %s: %w", ErrMalformed, p.table, err)
	}
	l := &Layout{plan: p, cells: make([]cell, len(m.wires)), rowEnd: p.source.Table.RowEndIndex()}
	if err := p.checkHiddenColumns(l, m); err != nil {
		return nil, err
	}
	for i, w := range m.wires {
		l.cells[i].framing = p.framingOf(w, i)
		if w.typ == wireJSON {
			l.jsonColumns++
		}
		if i < len(p.columns) {
			if err := p.bindCell(&l.cells[i], m, i); err != nil {
				return nil, err
			}
		}
	}
	if err := p.checkKey(m, l); err != nil {
		return nil, err
	}
	l.cells = p.sharedCells(columns, l.cells)
	return l, nil
}

func (p *Plan) bindCell(target *cell, m *tableMap, i int) error {
	c := &p.columns[i]
	if m.names != nil && !strings.EqualFold(m.names[i], c.def.Name) {
		return p.mismatch("column %d is named %s in the binlog, and %s is tracked", i+1, m.names[i], c.def.Name)
	}
	if c.bind == nil {
		return nil
	}
	read := c.bind(m.wires[i])
	if digits := p.oldFraction(m.wires[i], i); digits > 0 {
		read = bindOldTemporal(c.bind, m.wires[i].typ, digits)
	}
	otherSignedness := m.unsigned != nil && c.def.Type.IsInteger() && m.unsigned[i] != c.def.Unsigned
	if read == nil || otherSignedness {
		found := m.wires[i].String()
		if m.unsigned != nil && m.unsigned[i] {
			found += " UNSIGNED"
		}
		return p.mismatch("column %d is %s in the binlog, and %s is tracked", i+1, found, describe(c.def))
	}
	if !c.wanted() {
		return nil
	}
	if m.charsets != nil && m.charsets[i] != nil && !readsAs(c.def, m.charsets[i]) {
		return p.mismatch("column %d has the charset %s in the binlog, and %s is tracked", i+1, m.charsets[i].Name(), describe(c.def))
	}
	target.read, target.column = read, c
	return nil
}

// readsAs reports whether a column's tracked type gives the right value for bytes in a charset.
func readsAs(c *tabledef.Column, logged *charset.Charset) bool {
	tracked, known := charset.ByName(c.Charset)
	switch {
	case c.Type.IsBinary():
		return logged.Name() == "binary"
	case !known, tracked == logged:
		return true
	}
	return logged.Name() == "ascii" && tracked.Keeps([]byte("a")) ||
		strings.HasPrefix(logged.Name(), "utf8") && strings.HasPrefix(tracked.Name(), "utf8")
}

// checkKey makes sure that the record's key, if it is the tracked primary key, has every column of the primary key in the binlog.
func (p *Plan) checkKey(m *tableMap, l *Layout) error {
	t := p.source.Table
	isTracked := slices.EqualFunc(p.source.Key, t.Key, func(i int, name string) bool { return t.ColumnIndex(name) == i })
	if m.names == nil || !t.HasPrimaryKey() || !isTracked || len(t.Key) == 0 {
		return nil
	}
	if m.key == nil {
		return p.mismatch("it has no primary key in the binlog, and (%s) is tracked", strings.Join(t.Key, ", "))
	}
	for _, i := range m.key {
		if i != l.rowEnd && !slices.Contains(p.source.Key, i) {
			return p.mismatch("its primary key has the column %s in the binlog, and (%s) is tracked", m.names[i], strings.Join(t.Key, ", "))
		}
	}
	return nil
}

func (p *Plan) mismatch(format string, args ...any) error {
	return remedy.NewSnapshot(fmt.Errorf("%w of %s: %s. The table was changed by DDL that the connector did not read, as after an offset "+
		"moved forward or under sql_log_bin=0. Move the offset back before that DDL, or take a new snapshot",
		ErrLayoutMismatch, p.table, fmt.Sprintf(format, args...)))
}

func describe(c *tabledef.Column) string {
	text := c.Name + " " + c.TypeName
	switch {
	case c.Scale != tabledef.Unset:
		text += fmt.Sprintf("(%d,%d)", c.Length, c.Scale)
	case c.Length != tabledef.Unset:
		text += fmt.Sprintf("(%d)", c.Length)
	}
	return strings.TrimSpace(text + " " + c.Charset)
}
