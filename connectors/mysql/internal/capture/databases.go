package capture

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// SettleDatabase asks the server for the charset of a captured database that the history does not
// know, before a statement that would have it guessed: a CREATE TABLE, or a CREATE DATABASE IF NOT
// EXISTS, which is logged even if it does nothing. at lies before the statement, and after at its end.
func (s *Schema) SettleDatabase(ctx context.Context, sql string, session ddl.Context, at position.Position, after binlog.Request) error {
	alone := tabledef.New(s.catalog.ServerCharset, s.task.Server.LowerCaseTableNames)
	changes, _ := ddl.Apply(alone, sql, session) // The statement's own turn reports a failure.
	if len(changes) == 0 || changes[0].Kind != ddl.CreateTable && changes[0].Kind != ddl.CreateDatabase {
		return nil
	}
	name := changes[0].Database
	if _, known := s.catalog.Database(name); known || !s.task.Config.Filter.CapturesDatabase(name) ||
		changes[0].Kind == ddl.CreateTable && s.haveServerCharset[name] {
		return nil
	}
	today, err := s.presentCharset(ctx, name)
	if err != nil || today == "" {
		return err
	}
	if guess, _ := charset.ByName(alone.DatabaseCharset(name)); guess != nil && guess.Name() == today {
		s.haveServerCharset[name] = changes[0].Kind == ddl.CreateTable
		return nil
	}
	const unchanged = "?"
	alone.PutDatabase(name, unchanged)
	if _, _, err := s.changedSince(ctx, alone, after); err != nil || alone.DatabaseCharset(name) != unchanged {
		return err
	}
	if changes, err = ddl.Apply(s.catalog, "CREATE DATABASE "+server.Quote(name)+" CHARSET "+today, s.Session(name)); err != nil {
		return err
	}
	offset := at.Offset()
	position.MarkSnapshot(offset)
	return s.history.Append(ctx, offset, time.Now(), changes...)
}

// presentCharset returns "" if the server has no such database that the account may see.
func (s *Schema) presentCharset(ctx context.Context, database string) (string, error) {
	conn, err := s.task.Server.Dial(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	rows, err := conn.Query(fmt.Sprintf("SELECT schema_name, default_character_set_name FROM information_schema.schemata "+
		"WHERE schema_name = _utf8 X'%x'", database))
	for _, row := range rows {
		if set, known := charset.ByName(row[1]); known && s.Same(tabledef.TableID{Database: row[0]}, tabledef.TableID{Database: database}) {
			return set.Name(), nil
		}
	}
	return "", err
}
