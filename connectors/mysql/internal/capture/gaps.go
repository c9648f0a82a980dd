package capture

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps/detect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// GapName returns the name that a table has in gap records, and in the source block of its change events.
func (s Source) GapName(id tabledef.TableID) connect.TableName {
	if s.Server.LowerCaseTableNames == 1 {
		return connect.TableName{Database: strings.ToLower(id.Database), Table: strings.ToLower(id.Name)}
	}
	return connect.TableName{Database: id.Database, Table: id.Name}
}

// GapRecords turns findings at one place into records, with one for each run of findings that differ only in their table.
func (s Source) GapRecords(findings []detect.Finding, at gaps.Place) (records []gaps.Record) {
	for _, f := range findings {
		name := s.GapName(f.Table)
		// A table that exists without a definition has missed changes, so it is stale.
		if f.Uncertain && s.Gaps.IsStale(name) {
			continue
		}
		if last := len(records) - 1; last < 0 || records[last].Kind != f.Kind || records[last].Cause != f.Cause {
			records = append(records, gaps.Record{Kind: f.Kind, At: at, Cause: f.Cause, OnlyRemovesRows: f.OnlyRemovesRows})
		}
		last := &records[len(records)-1]
		last.Tables = append(last.Tables, name)
	}
	return records
}

// GapsOf returns the gaps that a statement has left, given what [Schema.Apply] returned for it.
func (s *Schema) GapsOf(changes []ddl.Change) []detect.Finding {
	return s.rules.OfStatement(changes, s.catalog)
}

// CapturedDefinitions returns the definitions of the captured tables.
func (s *Schema) CapturedDefinitions() []*tabledef.Table {
	return slices.DeleteFunc(s.catalog.Tables(), func(t *tabledef.Table) bool { return !s.source.Config.Filter.Captures(t.ID) })
}

// DefinedBefore returns the tables that were defined at some time up to the position of Recover.
func (s *Schema) DefinedBefore(ctx context.Context) ([]tabledef.TableID, error) {
	return s.history.DefinedBefore(ctx)
}

// TopicOf returns the topic of a table's records.
func (s *Schema) TopicOf(id tabledef.TableID) string { return s.format.TopicOf(id) }

// Cascades finds the captured tables that a parent's rows events change through foreign keys.
type Cascades struct {
	keys *detect.Cascades
	// layout is nil if the parent's rows cannot be read. Every update then counts.
	layout *column.Layout
}

// CascadesOf returns nil for a table whose changes reach no captured table. columns is from its table map, or nil.
func (s *Schema) CascadesOf(parent tabledef.TableID, columns []byte) *Cascades {
	keys := s.rules.CascadesOf(parent, s.catalog)
	if keys == nil {
		return nil
	}
	c := &Cascades{keys: keys}
	if definition := s.catalog.Table(parent); definition != nil && len(keys.OnUpdate) > 0 {
		c.layout, _ = column.RawLayout(definition, s.source.Server.MariaDB, columns)
	}
	return c
}

// Of returns the tables that a rows event of the parent may have changed.
func (c *Cascades) Of(e *binlog.Event, kind column.RowsKind) (tables []tabledef.TableID) {
	switch {
	case kind == column.WriteRows, e.SkipsForeignKeys():
		return nil
	case kind == column.DeleteRows:
		return c.keys.OnDelete
	}
	body, err := e.Rows()
	for _, key := range c.keys.OnUpdate {
		if err != nil || c.layout == nil || key.Columns == nil || c.layout.MayChange(kind, body, key.Columns) {
			tables = append(tables, key.Tables...)
		}
	}
	return tables
}

// All returns the tables that any change of the parent may change. c may be nil.
func (c *Cascades) All() []tabledef.TableID {
	if c == nil {
		return nil
	}
	tables := slices.Clone(c.keys.OnDelete)
	for _, key := range c.keys.OnUpdate {
		tables = append(tables, key.Tables...)
	}
	return tables
}
