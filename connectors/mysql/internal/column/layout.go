package column

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/catalog"
)

// Layout is a plan bound to the column types of a table-map event.
type Layout struct {
	// Warning, unless empty, is to be logged once.
	Warning string

	plan        *Plan
	cells       []cell
	jsonColumns int
}

// cell is one column of a row image. column is nil if it is passed over.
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
	l := &Layout{plan: p, cells: make([]cell, len(m.wires))}
	if len(m.wires) < len(p.columns) || !p.extrasAreHidden(m) {
		return nil, p.countMismatch(m)
	}
	if len(m.wires) > len(p.columns) && m.names == nil {
		l.Warning = fmt.Sprintf("the rows of %s end in a BIGINT that its definition lacks; "+
			"it is left out as the hidden row id that Aliyun RDS gives a table with no key", p.table)
	}
	for i, w := range m.wires {
		l.cells[i].framing = w.framing
		if w.typ == wireJSON {
			l.jsonColumns++
		}
		if i < len(p.columns) {
			if err := p.bindCell(&l.cells[i], m, i); err != nil {
				return nil, err
			}
		}
	}
	return l, nil
}

// extrasAreHidden reports whether the columns past the tracked ones are the
// server's own: Aliyun's row id, or the hashes behind MariaDB's long unique keys.
func (p *Plan) extrasAreHidden(m *tableMap) bool {
	for i := len(p.columns); i < len(m.wires); i++ {
		rowID := i == len(p.columns) && len(p.source.Table.Key) == 0 && (m.names == nil || strings.HasPrefix(m.names[i], "__#"))
		keyHash := p.source.MariaDB && m.names != nil && strings.HasPrefix(m.names[i], "DB_ROW_HASH_")
		if m.wires[i].typ != wireLongLong || !rowID && !keyHash {
			return false
		}
	}
	return true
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
	if read == nil || m.unsigned != nil && c.def.Type.IsInteger() && m.unsigned[i] != c.def.Unsigned {
		found := m.wires[i].String()
		if m.unsigned != nil && m.unsigned[i] {
			found += " UNSIGNED"
		}
		return p.mismatch("column %d is %s in the binlog, and %s is tracked", i+1, found, describe(c.def))
	}
	if c.wanted() {
		target.read, target.column = read, c
	}
	return nil
}

func (p *Plan) countMismatch(m *tableMap) error {
	err := p.mismatch("it has %d columns in the binlog, and %d are tracked", len(m.wires), len(p.columns))
	if p.source.MariaDB && m.names == nil && len(m.wires) > len(p.columns) {
		return fmt.Errorf("%w. If it has a UNIQUE key USING HASH, first set binlog_row_metadata=FULL, "+
			"which tells that key's hidden column from a real one", err)
	}
	return err
}

func (p *Plan) mismatch(format string, args ...any) error {
	return fmt.Errorf("%w of %s: %s. The table was changed by DDL that the connector did not read, as after an offset "+
		"moved forward or under sql_log_bin=0. Move the offset back before that DDL, or take a new snapshot",
		ErrLayoutMismatch, p.table, fmt.Sprintf(format, args...))
}

func describe(c *catalog.Column) string {
	text := c.Name + " " + c.TypeName
	switch {
	case c.Scale != catalog.Unset:
		text += fmt.Sprintf("(%d,%d)", c.Length, c.Scale)
	case c.Length != catalog.Unset:
		text += fmt.Sprintf("(%d)", c.Length)
	}
	return strings.TrimSpace(text + " " + c.Charset)
}
