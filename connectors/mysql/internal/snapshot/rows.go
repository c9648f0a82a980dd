package snapshot

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

var nextAutoIncrement = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

var errAltered = errors.New("it was altered during the snapshot, which therefore starts again")

// scanner gathers rows into batches. It holds the latest row back, whose marker
// depends on whether another follows.
type scanner struct {
	*Snapshot
	table    *record.Table
	rows     []record.SnapshotRow
	size     int
	throttle capture.Throttle
}

func (s *Snapshot) emitRows(ctx context.Context) error {
	t := s.task
	tables := s.Tables()
	if err := errors.Join(t.Config.Filter.Err(), s.onAll("SAVEPOINT scan")); err != nil {
		return err
	}
	scan := scanner{Snapshot: s, throttle: capture.Throttle{Rate: t.Config.Snapshot.RowsPerSecond}}
	for i, id := range tables {
		t.Report.RemainingTables.Set(float64(len(tables) - i))
		first := record.FirstInTable
		if i == 0 {
			first = record.First
		}
		if err := scan.read(ctx, id, first); err != nil {
			return err
		}
	}
	t.Report.RemainingTables.Set(0)
	if len(scan.rows) > 0 {
		scan.rows[len(scan.rows)-1].Marker = record.Last
		scan.queue() // It goes out with the offset that ends the snapshot.
	}
	return nil
}

func (s *scanner) read(ctx context.Context, id tabledef.TableID, marker record.Marker) error {
	out, origin := s.task.Out, s.origin()
	if out.IsSetAside(id.String()) {
		return nil
	}
	table, err := s.task.Schema.Table(id)
	if err != nil {
		return out.Fault(capture.Fault{Table: id.String(), At: capture.PlaceOf(&origin), Cause: err})
	}
	if err := s.pinDefinition(id); err != nil {
		return s.explain(id, err)
	}
	estimate, err := s.conn.EstimateRows(id)
	if err != nil {
		return s.explain(id, err)
	}
	unchecked, err := s.needsUnchanged(id, len(table.Plan.KeyFields) > 0)
	if err != nil {
		return s.explain(id, err)
	}
	progress, uncounted := s.task.Report.BeginScan(table.Name, 0, estimate), 0
	defer progress.End(false)
	s.notify.InProgress(id)
	var flushErr error
	visit := func(packet []byte) error {
		if unchecked {
			if err := s.checkUnchanged(ctx, id); err != nil {
				return err
			}
			unchecked = false
		}
		if len(s.rows) > 0 && (s.table != table || s.size >= capture.BatchSize) {
			size, count := s.size, len(s.rows)
			s.queue()
			progress.Add(uncounted)
			uncounted, flushErr = 0, errors.Join(out.Flush(ctx, size, nil), s.throttle.Wait(ctx, count))
		}
		s.table, s.rows = table, append(s.rows, record.SnapshotRow{Packet: packet, Marker: marker})
		marker, uncounted, s.size = record.InSnapshot, uncounted+1, s.size+len(packet)+capture.RowOverhead
		return flushErr
	}
	query, chosen := "SELECT "+table.Plan.SelectList()+" FROM ", s.task.Config.Snapshot.Queries[id.String()]
	if chosen != "" {
		err = s.conn.Rows(query+"("+chosen+"\n) AS chosen", visit)
	} else {
		err = s.readRanges(ctx, id, query+server.QuoteTable(id), visit)
	}
	switch {
	case flushErr != nil:
		return flushErr
	case server.Code(err) != 0 && chosen != "":
		return fmt.Errorf("%w; snapshot.select.statement.overrides.%s must select each captured column", s.explain(id, err), id)
	case err != nil:
		return s.explain(id, err)
	}
	if n := len(s.rows); s.table == table && s.rows[n-1].Marker != record.First {
		s.rows[n-1].Marker = record.LastInTable
	}
	progress.Add(uncounted)
	s.notify.Scanned(id, progress.End(true), true)
	return s.onAll("ROLLBACK TO SAVEPOINT scan") // lets DDL at the table again
}

// pinDefinition keeps DDL off a table, and checks that none has come since the view
// opened. The view does not hide instant DDL, which may even have swapped two names.
func (s *scanner) pinDefinition(id tabledef.TableID) error {
	if err := s.conn.Pin(id); err != nil {
		return err
	}
	create, err := s.conn.ShowCreate(id)
	if err == nil && nextAutoIncrement.ReplaceAllString(create, "") != nextAutoIncrement.ReplaceAllString(s.creates[id], "") {
		return connect.Retriable(errAltered)
	}
	return err
}

func (s *scanner) queue() {
	s.publishHeld(record.InSnapshot)
	s.task.Out.SnapshotRows(s.table, s.origin(), s.rows)
	s.rows, s.size = make([]record.SnapshotRow, 0, len(s.rows)), 0
}
