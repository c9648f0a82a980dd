package snapshot

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

var nextAutoIncrement = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

var errAltered = errors.New("it was altered during the snapshot, which therefore starts again")

var errChangedWithoutKey = errors.New("it has changed since the snapshot began, and has neither a key nor an engine with transactions, so " +
	"rows would be delivered twice; set snapshot.locking.mode=extended, which holds all writes until the snapshot ends, or give it a primary key")

// rowReader reads the tables' rows from a view, and emits them in batches.
type rowReader struct {
	source   capture.Source
	schema   *capture.Schema
	out      *capture.Output
	view     *view
	schemas  *schemaWriter
	notify   capture.Notifier
	origin   record.Origin
	throttle capture.Throttle

	// rows are the next batch, all of one table. A full batch is emitted only when another row
	// arrives, because the source.snapshot of its last row depends on what follows.
	rows  []record.SnapshotRow
	table *record.Table
	size  int
}

func (r *rowReader) readTables(ctx context.Context, tables []tabledef.TableID) error {
	if err := errors.Join(r.source.Config.Filter.Err(), r.view.execOnAll("SAVEPOINT scan")); err != nil {
		return err
	}
	for i, id := range tables {
		r.source.Report.RemainingTables.Set(float64(len(tables) - i))
		r.source.Report.SetQueue(queueOf(tables[i:]))
		firstMarker := record.FirstInTable
		if i == 0 {
			firstMarker = record.First
		}
		if err := r.readTable(ctx, id, firstMarker); err != nil {
			return err
		}
	}
	r.source.Report.RemainingTables.Set(0)
	r.source.Report.SetQueue(report.Queue{})
	if len(r.rows) > 0 {
		r.rows[len(r.rows)-1].Marker = record.Last
		r.addToOutput()
	}
	return nil
}

func queueOf(tables []tabledef.TableID) report.Queue {
	return report.Queue{Tables: func(yield func(tabledef.TableID, bool) bool) {
		for _, id := range tables {
			if !yield(id, true) {
				return
			}
		}
	}}
}

// readTable gives the table's first row marker as its source.snapshot.
func (r *rowReader) readTable(ctx context.Context, id tabledef.TableID, marker record.Marker) error {
	srv := r.source.Server
	if r.out.IsSetAside(id.String()) {
		return nil
	}
	table, err := r.schema.Table(id)
	if err != nil {
		return r.out.Fault(capture.Fault{Table: id.String(), At: capture.PlaceOf(&r.origin), Cause: err})
	}
	if err := r.pinDefinition(id); err != nil {
		return tableError(srv, id, err)
	}
	estimate, err := r.view.conn.EstimateRows(id)
	if err != nil {
		return tableError(srv, id, err)
	}
	needsCheck, err := r.mustBeUnchanged(id, table)
	if err != nil {
		return tableError(srv, id, err)
	}
	progress := r.source.Report.BeginScan(table.Name, 0, estimate)
	defer progress.End(false)
	r.notify.InProgress(id)
	uncounted := 0
	var flushErr error
	visit := func(packet []byte) error {
		if needsCheck {
			if err := r.checkUnchanged(ctx, id); err != nil {
				return err
			}
			needsCheck = false
		}
		if len(r.rows) > 0 && (r.table != table || r.size >= capture.BatchSize) {
			progress.Add(uncounted)
			uncounted = 0
			flushErr = r.flush(ctx)
		}
		r.table = table
		r.rows = append(r.rows, record.SnapshotRow{Packet: packet, Marker: marker})
		r.size += len(packet) + capture.RowOverhead
		marker = record.InSnapshot
		uncounted++
		return flushErr
	}
	selectFrom := "SELECT " + table.Plan.SelectList() + " FROM "
	override := r.source.Config.Snapshot.Queries[id.String()]
	if override != "" {
		err = r.view.conn.Rows(selectFrom+"("+override+"\n) AS chosen", visit)
	} else {
		err = r.view.readRanges(ctx, id, selectFrom+server.QuoteTable(id), visit)
	}
	switch {
	case flushErr != nil:
		return flushErr
	case server.Code(err) != 0 && override != "":
		return fmt.Errorf("%w; snapshot.select.statement.overrides.%s must select each captured column", tableError(srv, id, err), id)
	case err != nil:
		return tableError(srv, id, err)
	}
	if last := len(r.rows) - 1; r.table == table && r.rows[last].Marker != record.First {
		r.rows[last].Marker = record.LastInTable
	}
	progress.Add(uncounted)
	r.notify.TableRead(id, progress.End(true))
	return r.view.execOnAll("ROLLBACK TO SAVEPOINT scan") // This releases the table's metadata lock.
}

// pinDefinition blocks DDL on a table, and checks that none has run since the view opened.
// The view does not hide instant DDL, which may even have swapped the names of two columns.
func (r *rowReader) pinDefinition(id tabledef.TableID) error {
	if err := r.view.conn.Pin(id); err != nil {
		return err
	}
	create, err := r.view.conn.ShowCreate(id)
	if err == nil && nextAutoIncrement.ReplaceAllString(create, "") != nextAutoIncrement.ReplaceAllString(r.view.definitions.creates[id], "") {
		return connect.Retriable(errAltered)
	}
	return err
}

// mustBeUnchanged reports whether a change since the snapshot's position would be delivered twice
// for good: the table's engine ignores the view, and it has no key by which the streamed change would
// replace the row. With snapshot.locking.mode=none the user has accepted that.
func (r *rowReader) mustBeUnchanged(id tabledef.TableID, table *record.Table) (bool, error) {
	cfg := r.source.Config
	if table.HasKey() || cfg.Snapshot.Locking == config.LockExtended || cfg.Snapshot.Locking == config.LockNone || !cfg.Streams() {
		return false, nil
	}
	found, err := r.view.conn.Number(fmt.Sprintf("SELECT COUNT(*) FROM information_schema.tables JOIN information_schema.engines USING (engine) "+
		"WHERE table_schema = _utf8 X'%x' AND table_name = _utf8 X'%x' AND transactions = 'NO'", id.Database, id.Name))
	return found > 0, err
}

// checkUnchanged is called at such a table's first row, by when its query has fixed which rows it returns.
func (r *rowReader) checkUnchanged(ctx context.Context, id tabledef.TableID) error {
	if err := r.view.later.read(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(r.view.later.tables, func(other tabledef.TableID) bool { return r.schema.Same(id, other) }) {
		return errChangedWithoutKey
	}
	return nil
}

func (r *rowReader) flush(ctx context.Context) error {
	size, count := r.size, len(r.rows)
	r.addToOutput()
	return errors.Join(r.out.Flush(ctx, size, nil), r.throttle.Wait(ctx, count))
}

func (r *rowReader) addToOutput() {
	r.schemas.publishPending(record.InSnapshot)
	r.out.SnapshotRows(r.table, r.origin, r.rows)
	r.rows = make([]record.SnapshotRow, 0, len(r.rows))
	r.size = 0
}
