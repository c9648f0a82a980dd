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

// ResolveDatabaseCharset asks the server for the charset of a captured database that the history does
// not know. Otherwise the charset would be guessed for a CREATE TABLE, or taken from a CREATE DATABASE
// IF NOT EXISTS that did nothing. at is the position before the statement, and after is where it ends.
func (s *Schema) ResolveDatabaseCharset(ctx context.Context, sql string, session ddl.Context, at position.Position, after binlog.Request) error {
	scratch := tabledef.New(s.catalog.ServerCharset, s.source.Server.LowerCaseTableNames)
	changes, _ := ddl.Apply(scratch, sql, session) // Apply reports a statement that cannot be parsed.
	if len(changes) == 0 || changes[0].Kind != ddl.CreateTable && changes[0].Kind != ddl.CreateDatabase {
		return nil
	}
	name := changes[0].Database
	createsTable := changes[0].Kind == ddl.CreateTable
	_, known := s.catalog.Database(name)
	if known || !s.source.Config.Filter.CapturesDatabase(name) || createsTable && s.usesServerCharset[name] {
		return nil
	}
	current, err := s.currentCharset(ctx, name)
	if err != nil || current == "" {
		return err
	}
	if guess, _ := charset.ByName(scratch.DatabaseCharset(name)); guess != nil && guess.Name() == current {
		s.usesServerCharset[name] = createsTable
		return nil
	}
	// Later DDL that sets the charset would overwrite this placeholder.
	const unchanged = "?"
	scratch.PutDatabase(name, unchanged)
	_, _, err = s.source.changedSince(ctx, scratch, after)
	if err != nil || scratch.DatabaseCharset(name) != unchanged {
		return err
	}
	changes, err = ddl.Apply(s.catalog, "CREATE DATABASE "+server.Quote(name)+" CHARSET "+current, s.source.Session(name))
	if err != nil {
		return err
	}
	offset := at.Offset()
	position.MarkSnapshot(offset)
	return s.history.Append(ctx, offset, time.Now(), changes...)
}

// currentCharset returns "" if the server has no such database that the account may see.
func (s *Schema) currentCharset(ctx context.Context, database string) (string, error) {
	conn, err := s.source.Server.Dial(ctx)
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
