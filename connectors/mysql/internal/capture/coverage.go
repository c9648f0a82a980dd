package capture

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

const coverageInterval = 5 * time.Second

// CheckCoverage fails if the server keeps changes of captured tables out of its binlog.
// mayChange means that its options allow that to happen later, so that [Source.WatchCoverage] is needed.
func (s Source) CheckCoverage(conn *server.Conn) (mayChange bool, err error) {
	if err := s.Server.CheckLogsReplication(conn); err != nil {
		return false, err
	}
	filter, err := s.Server.BinlogFilter(conn)
	if err != nil {
		return false, err
	}
	if filter.IsEmpty() {
		return !s.Server.LogsReplication(), nil
	}
	return true, s.checkBinlogFilter(conn, filter)
}

func (s Source) checkBinlogFilter(conn *server.Conn, filter server.BinlogFilter) error {
	databases, err := conn.Query("SHOW DATABASES")
	if err != nil {
		return err
	}
	lists := &s.Config.Filter
	for _, row := range databases {
		name := row[0]
		option := filter.LeavesOut(name)
		if option == "" || lists.IsIgnored(name) || !lists.CapturesDatabase(name) {
			continue
		}
		// An error means that the database is hidden from the account, or has just been dropped.
		tables, _ := conn.Query("SHOW FULL TABLES IN " + server.Quote(name) + " WHERE Table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')")
		for _, table := range tables {
			id := tabledef.TableID{Database: name, Name: table[0]}
			if lists.Captures(id) {
				return remedy.NewSnapshot(fmt.Errorf("%s is captured, but %s keeps its changes out of the binlog under %s. Restart the server without "+
					"that option and take a new snapshot, or leave the database %s out of the connector's lists", id, s.Server.Addr, option, name))
			}
		}
	}
	return lists.Err()
}

// WatchCoverage repeats CheckCoverage until ctx ends. The server may become a replica that does
// not log what it replicates, or a captured table may be created in a database that is not
// logged. The binlog shows neither.
func (s Source) WatchCoverage(ctx context.Context) error {
	conn, err := s.Server.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	tick := time.Tick(coverageInterval)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		if _, err := s.CheckCoverage(conn); err != nil {
			return err
		}
	}
}
