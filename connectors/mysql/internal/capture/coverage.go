package capture

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// CheckCoverage refuses a server that keeps changes of captured tables out of its binlog.
func (t *Task) CheckCoverage(conn *server.Conn) error {
	if err := t.Server.CheckLogsReplication(conn); err != nil {
		return err
	}
	filter, err := t.Server.BinlogFilter(conn)
	t.MayLackCoverage = !filter.IsEmpty() || !t.Server.LogsReplication()
	if err != nil || filter.IsEmpty() {
		return err
	}
	databases, err := conn.Query("SHOW DATABASES")
	if err != nil {
		return err
	}
	lists := &t.Config.Filter
	for _, row := range databases {
		name := row[0]
		option := filter.LeavesOut(name)
		if option == "" || lists.IsIgnored(name) || !lists.CapturesDatabase(name) {
			continue
		}
		tables, _ := conn.Query("SHOW FULL TABLES IN " + server.Quote(name) + " WHERE Table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')") // It may be hidden, or gone.
		for _, table := range tables {
			if id := (tabledef.TableID{Database: name, Name: table[0]}); lists.Captures(id) {
				return fmt.Errorf("%s is captured, but %s keeps its changes out of the binlog under %s. Restart the server without "+
					"that option and take a new snapshot, or leave the database %s out of the connector's lists", id, t.Server.Addr, option, name)
			}
		}
	}
	return lists.Err()
}
