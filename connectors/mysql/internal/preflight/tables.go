package preflight

import (
	"errors"
	"fmt"
	"strings"
	"unique"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/setup/survey"
)

func (s *surveyor) readDatabases(binlogFilter server.BinlogFilter) (err error) {
	s.found.ReadsAll, err = s.mayRead("no such database")
	if err != nil {
		return err
	}
	rows, err := s.conn.Query("SHOW DATABASES")
	if err != nil {
		return err
	}
	lists, wanted := &s.config.Filter, map[string]bool{}
	for _, row := range rows {
		database := survey.Database{Name: row[0], LeftOutBy: binlogFilter.LeavesOut(row[0])}
		if lists.IsIgnored(database.Name) {
			continue
		}
		if lists.CapturesDatabase(database.Name) {
			database.Readable, err = s.mayRead(database.Name)
			if err != nil {
				return err
			}
		}
		wanted[database.Name] = database.Readable
		s.found.Databases = append(s.found.Databases, database)
	}
	return errors.Join(s.readTables(wanted), lists.Err())
}

// mayRead reports whether the account may read every table of a database, also the future ones.
// The server says that a table is missing only to an account that could have read it.
func (s *surveyor) mayRead(database string) (bool, error) {
	err := s.conn.Pin(tabledef.TableID{Database: database, Name: "no such table"})
	switch {
	case isMissing(err):
		return true, nil
	case server.IsDenied(err):
		return false, nil
	}
	return err == nil, err
}

func isMissing(err error) bool {
	return server.Code(err) == mysql.ER_NO_SUCH_TABLE || server.Code(err) == mysql.ER_BAD_DB_ERROR
}

func (s *surveyor) readTables(inDatabase map[string]bool) error {
	ids, err := s.conn.Tables()
	if err != nil {
		return err
	}
	ids = s.config.Filter.Captured(ids)
	if len(ids) > survey.MaxTables {
		return fmt.Errorf("it has %d tables, and a new pipeline takes at most %d from one server; choose fewer databases", len(ids), survey.MaxTables)
	}
	format := record.NewFormat(s.config, 0, &s.server.Facts)
	for _, id := range ids {
		if !inDatabase[id.Database] {
			continue
		}
		table := survey.Table{Database: id.Database, Name: id.Name, Topic: format.TopicOf(id)}
		switch err := s.describe(id, &table); {
		case isMissing(err): // It has just been dropped.
			continue
		case connect.IsRetriable(err):
			return err
		case err != nil:
			table.Fault = err.Error()
		}
		s.found.Tables = append(s.found.Tables, table)
	}
	return nil
}

func (s *surveyor) describe(id tabledef.TableID, table *survey.Table) error {
	create, err := s.conn.ShowCreate(id)
	if err != nil {
		return err
	}
	catalog := tabledef.New(s.server.Charset, s.server.LowerCaseTableNames)
	if _, err := ddl.Apply(catalog, create, ddl.Context{Database: id.Database, Version: s.server.Version, MariaDB: s.server.MariaDB}); err != nil {
		return err
	}
	definition := catalog.Table(id)
	if definition == nil {
		return errors.New("its definition is not that of an ordinary table")
	}
	for i := range definition.Columns {
		table.Columns = append(table.Columns, columnText(&definition.Columns[i]))
	}
	for _, i := range s.config.Filter.KeyColumns(definition) {
		table.Key = append(table.Key, strings.ToLower(definition.Columns[i].Name))
	}
	table.Cascades = len(definition.Cascades) > 0
	return nil
}

// columnText has no length, since shards that differ only in that are still shards. Equal texts share their memory.
func columnText(c *tabledef.Column) string {
	text := c.Name + " " + c.Type.String()
	if c.Unsigned {
		text += " unsigned"
	}
	return unique.Make(strings.ToLower(text)).Value()
}
