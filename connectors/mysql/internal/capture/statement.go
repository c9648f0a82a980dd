package capture

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Session returns the context of a statement that ran in a database.
func (s *Schema) Session(database string) ddl.Context {
	return ddl.Context{Database: database, Version: s.task.Server.Version, MariaDB: s.task.Server.MariaDB}
}

// Statement returns a query event's text as UTF-8, and the session that it ran in.
// The text is empty if the statement takes no effect.
func (s *Schema) Statement(e *binlog.Event, tx *binlog.Transaction) (string, ddl.Context, error) {
	q, err := e.Query()
	state, session := q.Session(), s.Session(string(q.Database))
	if tx.Void {
		return "", session, err
	}
	session.SQLMode = ddl.SQLMode(state.SQLMode)
	if tx.Begun && q.HasPrefix("CREATE ") {
		session = session.InTransaction()
	}
	if server, ok := charset.ByCollation(state.ServerCollation); ok {
		session.ServerCharset = server.Name()
	}
	if client, ok := charset.ByCollation(state.ClientCollation); ok && client.Name() != "binary" && !ddl.SpelledOut(q.SQL) {
		if connection, ok := charset.ByCollation(state.ConnectionCollation); ok {
			session.LiteralCharsets = [2]string{client.Name(), connection.Name()}
		}
		return client.Decode(q.SQL), session, err
	}
	return strings.ToValidUTF8(string(q.SQL), "\ufffd"), session, err
}

// Altered returns the captured tables that DDL alters, renames or drops between a
// place and the end of the binlog. known may describe them before or after that.
// A dropped database counts as a table named "*".
func (s *Schema) Altered(ctx context.Context, known *tabledef.Catalog, from binlog.Request) ([]tabledef.TableID, error) {
	var altered []tabledef.TableID
	filter := &s.task.Config.Filter
	named, droppedDatabases, err := s.changedSince(ctx, known.Clone(), from)
	for _, name := range droppedDatabases {
		if filter.CapturesDatabase(name) {
			altered = append(altered, tabledef.TableID{Database: name, Name: "*"})
		}
	}
	for _, id := range named {
		if id.Name != "" && filter.Captures(id) && !slices.Contains(altered, id) {
			altered = append(altered, id)
		}
	}
	return altered, errors.Join(err, filter.Err())
}

// changedSince returns the tables that DDL names or changes from a place on, and the databases that it drops.
// It applies that DDL to after.
func (s *Schema) changedSince(ctx context.Context, after *tabledef.Catalog, from binlog.Request) (named []tabledef.TableID, databases []string, err error) {
	known := after.Tables()
	err = binlog.ScanToEnd(ctx, s.task.Server, from.WithoutRows(), func(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
		if e.Type != binlog.TypeQuery || step == binlog.Begins {
			return true, nil
		}
		sql, session, err := s.Statement(e, tx)
		if err != nil || ddl.Classify(sql, session).Class != ddl.Schema {
			return true, err
		}
		changes, err := ddl.Apply(after, sql, session)
		if failure, ok := errors.AsType[*ddl.Error](err); ok {
			named = append(named, failure.Table)
		}
		for _, c := range changes {
			switch c.Kind {
			case ddl.AlterTable, ddl.RenameTable, ddl.DropTable, ddl.CreateIndex:
				named = append(named, c.ID, c.PreviousID)
			case ddl.DropDatabase:
				databases = append(databases, c.Database)
			default:
			}
		}
		return true, nil
	})
	for _, t := range known {
		if after.Table(t.ID) != t {
			named = append(named, t.ID)
		}
	}
	return named, databases, err
}
