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
func (s Source) Session(database string) ddl.Context {
	return ddl.Context{Database: database, Version: s.Server.Version, MariaDB: s.Server.MariaDB}
}

// Statement returns a query event's text as UTF-8, and the session that it ran in.
// The text is empty if the statement takes no effect.
func (s Source) Statement(e *binlog.Event, tx *binlog.Transaction) (string, ddl.Context, error) {
	q, err := e.Query()
	state, session := q.Session(), s.Session(string(q.Database))
	if tx.Void {
		return "", session, err
	}
	session.SQLMode = ddl.SQLMode(state.SQLMode)
	if tx.Begun && q.HasPrefix("CREATE ") {
		session = session.InTransaction()
	}
	if serverCharset, ok := charset.ByCollation(state.ServerCollation); ok {
		session.ServerCharset = serverCharset.Name()
	}
	client, known := charset.ByCollation(state.ClientCollation)
	switch {
	case !known, ddl.SpelledOut(q.SQL):
	case client.Name() == "binary": // The server converts nothing then.
		session.LiteralCharsets = [2]string{"binary", "binary"}
	default:
		if connection, ok := charset.ByCollation(state.ConnectionCollation); ok {
			session.LiteralCharsets = [2]string{client.Name(), connection.Name()}
		}
		return client.Decode(q.SQL), session, err
	}
	return strings.ToValidUTF8(string(q.SQL), "\ufffd"), session, err
}

// AlteredSince returns the captured tables that DDL alters, renames or drops between a
// position and the end of the binlog. known may describe them before or after that.
// A dropped database counts as a table named "*".
func (s Source) AlteredSince(ctx context.Context, known *tabledef.Catalog, from binlog.Request) ([]tabledef.TableID, error) {
	var altered []tabledef.TableID
	filter := &s.Config.Filter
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

// changedSince returns the tables that DDL names or changes from a position on, and the databases
// that it drops. It applies that DDL to catalog.
func (s Source) changedSince(ctx context.Context, catalog *tabledef.Catalog, from binlog.Request) (named []tabledef.TableID, databases []string, err error) {
	known := catalog.Tables()
	err = binlog.ScanToEnd(ctx, s.Server, from.WithoutRows(), func(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
		if e.Type != binlog.TypeQuery || step == binlog.Begins {
			return true, nil
		}
		sql, session, err := s.Statement(e, tx)
		if err != nil || ddl.Classify(sql, session).Class != ddl.Schema {
			return true, err
		}
		changes, err := ddl.Apply(catalog, sql, session)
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
		if catalog.Table(t.ID) != t {
			named = append(named, t.ID)
		}
	}
	return named, databases, err
}
