package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

type statement struct {
	database, sql string
	// historyOnly marks a statement that Debezium does not write, and that so gets no schema-change record.
	historyOnly bool
}

// statements returns the DDL that rebuilds the definitions from any earlier state, as Debezium writes it.
func (d *definitions) statements(srv *server.Facts, locking config.LockingMode) []statement {
	createDatabase := func(name string) string {
		return fmt.Sprintf("CREATE DATABASE %s CHARSET %s COLLATE %s", server.Quote(name), d.databases[name].charset, d.databases[name].collation)
	}
	list := []statement{{sql: fmt.Sprintf("SET character_set_server=%s, collation_server=%s", srv.Charset, srv.Collation)}}
	var databases []string
	tables := map[string][]tabledef.TableID{}
	for _, id := range d.tracked {
		list = append(list, statement{database: id.Database, sql: "DROP TABLE IF EXISTS " + server.QuoteTable(id)})
		if tables[id.Database] == nil {
			databases = append(databases, id.Database)
		}
		tables[id.Database] = append(tables[id.Database], id)
	}
	for _, name := range slices.Sorted(maps.Keys(d.databases)) {
		// An empty database's charset decides how its future tables are read.
		if tables[name] == nil && d.databases[name].charset != srv.Charset {
			list = append(list, statement{database: name, sql: createDatabase(name), historyOnly: true})
		}
	}
	for _, name := range databases {
		for _, sql := range []string{"DROP DATABASE IF EXISTS " + server.Quote(name), createDatabase(name), "USE " + server.Quote(name)} {
			list = append(list, statement{database: name, sql: sql})
		}
		if locking == config.LockNone { // Debezium then collects a database's tables in a HashMap.
			sortAsHashMap(tables[name])
		}
		for _, id := range tables[name] {
			list = append(list, statement{database: name, sql: d.creates[id]})
		}
	}
	return list
}

// sortAsHashMap puts the tables of one database in the order of Java's HashMap.
func sortAsHashMap(ids []tabledef.TableID) {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = id.String()
	}
	for i, name := range javafmt.HashMapOrder(names) {
		ids[i].Name = strings.TrimPrefix(name, ids[i].Database+".")
	}
}

// schemaWriter writes a snapshot's definitions to the schema history and as schema-change records.
type schemaWriter struct {
	source          capture.Source
	schema          *capture.Schema
	out             *capture.Output
	historyPosition connect.SourceOffset
	origin          record.Origin
	// pending are the latest statement's changes. They are held back because their
	// source.snapshot is "last" if no other record follows.
	pending []ddl.Change
}

// write replaces the schema with d. The caller ends with publishPending.
func (w *schemaWriter) write(ctx context.Context, d *definitions) error {
	const statementsPerBatch = 64
	w.schema.Reset()
	statements := d.statements(&w.source.Server.Facts, w.source.Config.Snapshot.Locking)
	for batch := range slices.Chunk(statements, statementsPerBatch) {
		var all []ddl.Change
		for _, s := range batch {
			changes, err := w.schema.Apply(s.sql, w.source.Session(s.database), w.historyPosition, capture.PlaceOf(&w.origin))
			if err != nil {
				return err
			}
			all = append(all, changes...)
			if !s.historyOnly {
				w.publishPending(record.InSnapshot)
				w.pending = changes
			}
		}
		if err := w.schema.Store(ctx, w.historyPosition, all); err != nil {
			return err
		}
		if err := w.out.Flush(ctx, capture.BatchSize, nil); err != nil {
			return err
		}
	}
	return nil
}

func (w *schemaWriter) publishPending(marker record.Marker) {
	origin := w.origin
	origin.Marker = marker
	w.schema.Publish(origin, w.pending)
	w.pending = nil
}
