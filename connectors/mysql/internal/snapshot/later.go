package snapshot

import (
	"context"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// laterChanges is what the binlog holds after the snapshot's position, as far as it has been read.
type laterChanges struct {
	server       *server.Server
	next         binlog.Request
	transactions int64
	tables       []tabledef.TableID
}

// read continues from where it last stopped, up to the current end of the binlog.
func (l *laterChanges) read(ctx context.Context) error {
	return binlog.ScanToEnd(ctx, l.server, l.next, func(e *binlog.Event, step binlog.Step, _ *binlog.Transaction) (bool, error) {
		switch {
		case step == binlog.Ends:
			l.next.File, l.next.Pos = e.File, e.End
			l.transactions++
		case e.Type == binlog.TypeTableMap:
			mapped, err := e.TableMap()
			id := tabledef.TableID{Database: mapped.Database, Name: mapped.Table}
			if !slices.Contains(l.tables, id) {
				l.tables = append(l.tables, id)
			}
			return true, err
		}
		return true, nil
	})
}
