package stream

import (
	"bytes"
	"context"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// maxMappedTables bounds the cache, since a server gives a table a new number each time it opens it.
const maxMappedTables = 1 << 14

// tableMaps caches what follows from table-map events, until the next DDL.
type tableMaps struct {
	source capture.Source
	schema *capture.Schema
	// signalTable is database.table, or "" if the stream handles no signals.
	signalTable string
	byNumber    map[uint64]*mappedTable
}

type mappedTable struct {
	// body is the whole event, and columns the part of it that describes the columns.
	body, columns []byte
	id            tabledef.TableID
	name          string
	isSignalTable bool
	captured      bool
	table         *record.Table
	layout        *column.Layout
	// cascades is nil unless a foreign key carries the table's changes to a captured table.
	cascades *capture.Cascades
	// err is reported with the first rows, since a table may be mapped and get none.
	err error
}

func newTableMaps(source capture.Source, schema *capture.Schema) *tableMaps {
	return &tableMaps{source: source, schema: schema, byNumber: map[uint64]*mappedTable{}}
}

// add takes in a table-map event. It fails only if the event is malformed.
func (t *tableMaps) add(ctx context.Context, e *binlog.Event, tx *binlog.Transaction) error {
	number := e.TableID()
	if known := t.byNumber[number]; known != nil && bytes.Equal(known.body, e.Body) {
		return nil
	}
	kept := *e
	kept.Body = bytes.Clone(e.Body) // The original would keep the whole read buffer in memory.
	parsed, err := kept.TableMap()
	if err != nil {
		delete(t.byNumber, number)
		return err
	}
	id := tabledef.TableID{Database: parsed.Database, Name: parsed.Table}
	m := &mappedTable{body: kept.Body, columns: parsed.Columns, id: id, name: id.String()}
	m.isSignalTable = strings.EqualFold(m.name, t.signalTable)
	m.captured = t.source.Config.Filter.Captures(id) && !t.isSequence(m)
	m.cascades = t.schema.CascadesOf(id, m.columns)
	t.byNumber[number] = m
	if m.captured {
		m.err = t.bind(ctx, m, tx)
	}
	return nil
}

// isSequence recognizes MariaDB's sequences, which the binlog shows as tables.
func (t *tableMaps) isSequence(m *mappedTable) bool {
	return t.source.Server.MariaDB && !t.schema.Knows(m.id) && column.IsSequence(m.columns)
}

// bind matches the event's columns with the tracked definition.
func (t *tableMaps) bind(ctx context.Context, m *mappedTable, tx *binlog.Transaction) (err error) {
	m.table, err = t.schema.Table(m.id)
	if err != nil {
		return err
	}
	m.name = m.table.Name
	m.layout, err = m.table.Plan.Bind(m.columns)
	if err != nil || m.layout.Warning == "" {
		return err
	}
	if err := t.schema.CheckHiddenRowID(ctx, m.id, binlog.Request{File: tx.File, Pos: tx.Start}); err != nil {
		return err
	}
	t.source.Env.WarnOnce(m.layout.Warning)
	return nil
}

// trim may be called only as a transaction begins, since its rows events need its table maps.
func (t *tableMaps) trim() {
	if len(t.byNumber) > maxMappedTables {
		t.clear()
	}
}

func (t *tableMaps) clear() { clear(t.byNumber) }
