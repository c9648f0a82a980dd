package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// definitions are the server's databases and tables, as its own text.
type definitions struct {
	databases map[string]database
	// tracked are the tables whose definitions are kept, and captured those whose
	// changes are wanted. Both are in Debezium's order.
	tracked, captured []tabledef.TableID
	creates           map[tabledef.TableID]string
	// held are the latest statement's changes, which are not published yet.
	held []ddl.Change
}

type database struct{ charset, collation string }

func (s *Snapshot) listTables() error {
	cfg := s.task.Config
	rows, err := s.conn.Query("SELECT schema_name, default_character_set_name, default_collation_name FROM information_schema.schemata")
	if err != nil {
		return err
	}
	s.databases, s.tracked = map[string]database{}, nil
	var denied error
	for _, row := range rows {
		name, captured := row[0], cfg.Filter.CapturesDatabase(row[0])
		if cfg.Filter.IsIgnored(name) || !captured && (cfg.History.OnlyDatabases || cfg.History.OnlyTables) {
			continue
		}
		s.databases[name] = database{row[1], row[2]}
		tables, err := s.tablesIn(name)
		switch {
		case server.IsDenied(err) && captured:
			denied = s.task.Server.MissingGrant(err, "read the database "+name, "SELECT", server.Quote(name)+".*")
			s.task.Env.WarnOnce(denied.Error())
		case err != nil && !server.IsDenied(err):
			return changedMeanwhile(err)
		}
		for _, table := range tables {
			s.tracked = append(s.tracked, tabledef.TableID{Database: name, Name: table[0]})
		}
	}
	slices.SortFunc(s.tracked, func(a, b tabledef.TableID) int { return strings.Compare(a.String(), b.String()) })
	s.captured = cfg.Filter.Captured(s.tracked)
	if cfg.History.OnlyTables {
		s.tracked = s.captured
	}
	if len(s.captured) > 0 {
		denied = nil
	}
	return errors.Join(denied, cfg.Filter.Err())
}

// tablesIn tells an empty database from one whose tables the account may not see,
// which MySQL 5.7 and MariaDB do only when asked for a table.
func (s *Snapshot) tablesIn(database string) ([][]string, error) {
	tables, err := s.conn.Query("SHOW FULL TABLES IN " + server.Quote(database) + " WHERE Table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')")
	if err == nil && len(tables) == 0 {
		if err = s.conn.Exec("SELECT 1 FROM " + server.Quote(database) + ".any_table LIMIT 0"); server.Code(err) == mysql.ER_NO_SUCH_TABLE {
			return nil, nil
		}
	}
	return tables, err
}

func (s *Snapshot) readDefinitions() error {
	if err := s.listTables(); err != nil {
		return err
	}
	if len(s.captured) == 0 {
		s.task.Report.Log.Warn("no table is captured yet; check the include and exclude lists, and the account's SELECT grant")
	}
	s.creates = make(map[tabledef.TableID]string, len(s.tracked))
	for _, id := range s.tracked {
		create, err := s.conn.ShowCreate(id)
		switch {
		case err == nil:
			s.creates[id] = create
		case connect.IsRetriable(err), s.task.Config.Filter.Captures(id):
			return s.explain(id, err)
		default:
			s.task.Report.Log.Info("leaving out a table that is not captured", "table", id.String(), "cause", err.Error())
		}
	}
	s.tracked = slices.DeleteFunc(slices.Clone(s.tracked), func(id tabledef.TableID) bool { return s.creates[id] == "" })
	return nil
}

func (s *Snapshot) explain(id tabledef.TableID, err error) error {
	err = s.task.Server.MissingGrant(changedMeanwhile(err), "read the table", "SELECT", server.QuoteTable(id))
	return fmt.Errorf("cannot snapshot %s: %w", id, err)
}

// changedMeanwhile marks the errors that DDL during a snapshot causes.
func changedMeanwhile(err error) error {
	if code := server.Code(err); code == mysql.ER_NO_SUCH_TABLE || code == mysql.ER_BAD_DB_ERROR {
		return connect.Retriable(err)
	}
	return err
}

type statement struct {
	database, sql string
	// unpublished ones are not Debezium's, and only go into the history.
	unpublished bool
}

// statements rebuild the definitions from any earlier state.
func (s *Snapshot) statements() []statement {
	srv := s.task.Server
	create := func(name string) string {
		return fmt.Sprintf("CREATE DATABASE %s CHARSET %s COLLATE %s", server.Quote(name), s.databases[name].charset, s.databases[name].collation)
	}
	list := []statement{{sql: fmt.Sprintf("SET character_set_server=%s, collation_server=%s", srv.Charset, srv.Collation)}}
	var databases []string
	tables := map[string][]tabledef.TableID{}
	for _, id := range s.tracked {
		list = append(list, statement{database: id.Database, sql: "DROP TABLE IF EXISTS " + server.QuoteTable(id)})
		if tables[id.Database] == nil {
			databases = append(databases, id.Database)
		}
		tables[id.Database] = append(tables[id.Database], id)
	}
	for _, name := range slices.Sorted(maps.Keys(s.databases)) {
		// An empty database's charset decides how its future tables are read.
		if tables[name] == nil && s.databases[name].charset != srv.Charset {
			list = append(list, statement{database: name, sql: create(name), unpublished: true})
		}
	}
	for _, name := range databases {
		for _, sql := range []string{"DROP DATABASE IF EXISTS " + server.Quote(name), create(name), "USE " + server.Quote(name)} {
			list = append(list, statement{database: name, sql: sql})
		}
		for _, id := range s.createOrder(tables[name]) {
			list = append(list, statement{database: name, sql: s.creates[id]})
		}
	}
	return list
}

// createOrder follows Debezium, which gathers one database's tables in a Java map if it takes no lock.
func (s *Snapshot) createOrder(ids []tabledef.TableID) []tabledef.TableID {
	if s.task.Config.Snapshot.Locking != config.LockNone {
		return ids
	}
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = id.String()
	}
	for i, name := range javafmt.HashMapOrder(names) {
		ids[i].Name = strings.TrimPrefix(name, ids[i].Database+".")
	}
	return ids
}

// emitDefinitions writes the history and all schema-change records but the last,
// whose marker depends on whether a row follows.
func (s *Snapshot) emitDefinitions(ctx context.Context) error {
	const statementsPerBatch = 64
	t, origin, at := s.task, s.origin(), s.Position.Offset()
	at["ts_sec"] = s.seconds
	position.MarkSnapshot(at)
	t.Schema.Reset()
	for chunk := range slices.Chunk(s.statements(), statementsPerBatch) {
		var all []ddl.Change
		for _, st := range chunk {
			changes, err := t.Schema.Apply(st.sql, t.Schema.Session(st.database), at, capture.PlaceOf(&origin))
			if err != nil {
				return err
			}
			all = append(all, changes...)
			if !st.unpublished {
				s.publishHeld(record.InSnapshot)
				s.held = changes
			}
		}
		if err := t.Schema.Store(ctx, at, all); err != nil {
			return err
		}
		if err := t.Out.Flush(ctx, capture.BatchSize, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) publishHeld(marker record.Marker) {
	origin := s.origin()
	origin.Marker = marker
	s.task.Schema.Publish(origin, s.held)
	s.held = nil
}
