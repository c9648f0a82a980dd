package snapshot

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// definitions are the server's databases and tables, as the server describes them.
type definitions struct {
	databases map[string]database
	// tracked are the tables whose definitions go into the schema history, and captured those
	// whose changes are wanted. Both are in Debezium's order.
	tracked, captured []tabledef.TableID
	// creates holds the result of SHOW CREATE TABLE.
	creates map[tabledef.TableID]string
}

type database struct{ charset, collation string }

// listTables returns definitions without their creates.
func listTables(source capture.Source, conn *server.Conn) (*definitions, error) {
	cfg := source.Config
	rows, err := conn.Query("SELECT schema_name, default_character_set_name, default_collation_name FROM information_schema.schemata")
	if err != nil {
		return nil, err
	}
	d := &definitions{databases: map[string]database{}}
	var denied error
	for _, row := range rows {
		name := row[0]
		captured := cfg.Filter.CapturesDatabase(name)
		if cfg.Filter.IsIgnored(name) || !captured && (cfg.History.OnlyDatabases || cfg.History.OnlyTables) {
			continue
		}
		d.databases[name] = database{charset: row[1], collation: row[2]}
		tables, err := tablesIn(conn, name)
		switch {
		case server.IsDenied(err) && captured:
			denied = source.Server.MissingGrant(err, "read the database "+name, "SELECT", server.Quote(name)+".*")
			source.Env.WarnOnce(denied.Error())
		case err != nil && !server.IsDenied(err):
			return nil, retriableIfDropped(err)
		}
		for _, table := range tables {
			d.tracked = append(d.tracked, tabledef.TableID{Database: name, Name: table[0]})
		}
	}
	slices.SortFunc(d.tracked, func(a, b tabledef.TableID) int { return strings.Compare(a.String(), b.String()) })
	d.captured = cfg.Filter.Captured(d.tracked)
	if cfg.History.OnlyTables {
		d.tracked = d.captured
	}
	if len(d.captured) > 0 { // A missing grant is an error only if it leaves nothing to capture.
		denied = nil
	}
	return d, errors.Join(denied, cfg.Filter.Err())
}

// tablesIn fails for a database whose tables the account may not see. MySQL 5.7 and MariaDB
// list such a database as empty, and refuse only a query of one of its tables.
func tablesIn(conn *server.Conn, database string) ([][]string, error) {
	tables, err := conn.Query("SHOW FULL TABLES IN " + server.Quote(database) + " WHERE Table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')")
	if err != nil || len(tables) > 0 {
		return tables, err
	}
	err = conn.Exec("SELECT 1 FROM " + server.Quote(database) + ".any_table LIMIT 0")
	if server.Code(err) == mysql.ER_NO_SUCH_TABLE {
		return nil, nil
	}
	return nil, err
}

func readDefinitions(source capture.Source, conn *server.Conn) (*definitions, error) {
	d, err := listTables(source, conn)
	if err != nil {
		return nil, err
	}
	if len(d.captured) == 0 {
		source.Report.Log.Warn("no table is captured yet; check the include and exclude lists, and the account's SELECT grant")
	}
	d.creates = make(map[tabledef.TableID]string, len(d.tracked))
	for _, id := range d.tracked {
		create, err := conn.ShowCreate(id)
		switch {
		case err == nil:
			d.creates[id] = create
		case connect.IsRetriable(err), source.Config.Filter.Captures(id):
			return nil, tableError(source.Server, id, err)
		default:
			source.Report.Log.Info("leaving out a table that is not captured", "table", id.String(), "cause", err.Error())
		}
	}
	d.tracked = slices.DeleteFunc(slices.Clone(d.tracked), func(id tabledef.TableID) bool { return d.creates[id] == "" })
	return d, nil
}

func (d *definitions) parse(source capture.Source) *tabledef.Catalog {
	parsed := source.NewCatalog()
	for id, create := range d.creates {
		_, _ = ddl.Apply(parsed, create, source.Session(id.Database)) // schemaWriter reports a table that cannot be parsed.
	}
	return parsed
}

func tableError(srv *server.Server, id tabledef.TableID, err error) error {
	err = srv.MissingGrant(retriableIfDropped(err), "read the table", "SELECT", server.QuoteTable(id))
	return fmt.Errorf("cannot snapshot %s: %w", id, err)
}

// retriableIfDropped lets the snapshot start again if a table or database was dropped after it was listed.
func retriableIfDropped(err error) error {
	if code := server.Code(err); code == mysql.ER_NO_SUCH_TABLE || code == mysql.ER_BAD_DB_ERROR {
		return connect.Retriable(err)
	}
	return err
}
