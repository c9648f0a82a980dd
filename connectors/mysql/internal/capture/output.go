package capture

import (
	"context"
	"maps"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

const (
	// BatchSize is how many bytes of input make a batch.
	BatchSize = 64 << 10
	// RowOverhead is added to the size of each selected row, so that tiny rows do not make a batch of very many records.
	RowOverhead = 64
)

// Output collects undecoded input, and hands it to the worker in batches. The worker's
// goroutines then turn it into records. One goroutine at a time may use it.
type Output struct {
	config *config.Config
	format *record.Format
	faults faultPolicy
	filler *filler
	worker connect.SourceOutput

	// extraKeys go into every offset.
	extraKeys connect.SourceOffset
	pending   *batch
	// emitErr is why the worker did not take a batch. No later batch is emitted, since its
	// offset would skip the lost rows.
	emitErr error
	// previousFilled is closed when the last emitted batch has been filled. It is used only with
	// provide.transaction.metadata, where a batch continues the row numbers of the one before.
	previousFilled chan struct{}
}

// NewOutput restores the set-aside tables from offset, which may be nil, and serves their route.
// taskCtx bounds the queries that decoding may need.
func NewOutput(taskCtx context.Context, source Source, offset connect.SourceOffset) (*Output, error) {
	cfg := source.Config
	aside := source.Report.SetAside
	missed, err := aside.Restore(offset, cfg.Failures.SetAside)
	if err != nil {
		return nil, err
	}
	source.Env.Routes.Handle("set-aside", aside)
	format := record.NewFormat(cfg, source.Env.Task, &source.Server.Facts)
	format.HiddenLabels = &column.HiddenLabels{Ask: func(id tabledef.TableID, c *tabledef.Column, index int) (string, error) {
		return source.Server.Label(taskCtx, id, c, index)
	}}
	skips := newSkipRecorder(taskCtx, source)
	if len(missed) > 0 { // Otherwise the journal is read along with the definitions.
		if err := source.Gaps.Read(taskCtx); err != nil {
			return nil, err
		}
	}
	for _, table := range missed {
		if err := skips.record(table, causeSetAside); err != nil {
			return nil, err
		}
	}
	faults := faultPolicy{settings: cfg.Failures, report: source.Report, aside: aside, skips: skips}
	o := &Output{
		config: cfg, format: format, faults: faults, filler: newFiller(cfg, format, faults),
		extraKeys:      connect.SourceOffset{position.KeyRetention: strconv.FormatFloat(source.Server.Retention(), 'f', 0, 64)},
		previousFilled: make(chan struct{}),
	}
	close(o.previousFilled)
	o.pending = o.filler.newBatch()
	return o, nil
}

// Format returns the format of the output's records.
func (o *Output) Format() *record.Format { return o.format }

// SendTo says where batches go. It must be called before the first Flush.
func (o *Output) SendTo(worker connect.SourceOutput) { o.worker = worker }

// ResumeTransaction continues the row numbers of the transaction that an offset lies in.
// It must be called before the first Flush.
func (o *Output) ResumeTransaction(offset connect.SourceOffset) {
	if o.config.Records.Transactions {
		o.filler.tally = record.RestoreTally(offset)
	}
}

// Rows adds a rows event to the next batch.
func (o *Output) Rows(e *record.RowsEvent) {
	o.pending.entries = append(o.pending.entries, entry{rows: *e})
}

// add adds any other entry. write runs later, on one of the worker's goroutines.
func (o *Output) add(write func(*record.Writer) error) {
	o.pending.entries = append(o.pending.entries, entry{write: write})
}

// Write adds records that cannot fail to be made. write runs later, on one of the worker's goroutines.
func (o *Output) Write(write func(*record.Writer)) {
	o.add(func(w *record.Writer) error {
		write(w)
		return nil
	})
}

// Truncate adds the record of a TRUNCATE.
func (o *Output) Truncate(t *record.Table, origin record.Origin) {
	o.Write(func(w *record.Writer) {
		if !o.faults.isSetAside(t.Name) {
			w.Truncate(t, &origin)
		}
	})
}

// SnapshotRows adds rows of a snapshot.
func (o *Output) SnapshotRows(t *record.Table, origin record.Origin, rows []record.SnapshotRow) {
	o.add(func(w *record.Writer) error {
		if o.faults.isSetAside(t.Name) {
			return o.faults.skips.record(t.Name, causeSetAside)
		}
		count, err := w.SnapshotRows(t, &origin, rows)
		o.faults.report.SnapshotRows.Add(float64(count))
		t.RowsRead.Add(int64(count))
		if err != nil {
			return o.faults.handle(Fault{Table: t.Name, At: PlaceOf(&origin), Cause: err})
		}
		return nil
	})
}

// AbsentRows adds a delete for each key, given as a result row of the plan's KeySelectList.
func (o *Output) AbsentRows(t *record.Table, origin record.Origin, keys [][]byte) {
	o.add(func(w *record.Writer) error {
		if err := w.AbsentRows(t, &origin, keys); err != nil {
			return o.faults.handle(Fault{Table: t.Name, At: PlaceOf(&origin), Cause: err})
		}
		return nil
	})
}

// Fault sets the table aside, warns, or returns the error to fail with, as the settings say.
func (o *Output) Fault(f Fault) error {
	if !o.faults.setsAside(f) {
		return o.faults.handle(f)
	}
	// The table is set aside only after its earlier rows, which are still waiting to be decoded.
	o.add(func(*record.Writer) error { return o.faults.handle(f) })
	return nil
}

// IsSetAside reports whether a table's changes are left out because of a fault.
func (o *Output) IsSetAside(table string) bool { return o.faults.isSetAside(table) }

// CaptureAgain takes a table off the set-aside list. Every batch from while it was on the list must have been filled.
func (o *Output) CaptureAgain(table string) { o.faults.aside.Remove(table) }

// RecordFaultHandler returns the function by which the worker reports a record that it cannot deliver.
func (o *Output) RecordFaultHandler() func(r *connect.Record, cause error) error {
	return o.filler.setAsideTableOf
}

// RecordSkipped makes the table of a record stale that the worker has skipped. Any goroutine may call it.
func (o *Output) RecordSkipped(r *connect.Record) error {
	table, at, found := o.format.Trace(r)
	if !found { // It is no change of a table, or a tombstone, which only repeats a delete.
		return nil
	}
	return o.faults.skips.record(table, "errors.tolerance=all skipped a record at "+at.String())
}

// Skip makes a table stale because a change of it gives no record. The table is database.table, or "" for any.
func (o *Output) Skip(table, cause string) error { return o.faults.skips.record(table, cause) }

// SetOffsetKey puts a key in every offset from the next batch on. An empty value removes the key.
func (o *Output) SetOffsetKey(key, value string) {
	if value == "" {
		delete(o.extraKeys, key)
		return
	}
	o.extraKeys[key] = value
}

// IsEmpty reports whether nothing has been added since the last batch.
func (o *Output) IsEmpty() bool { return len(o.pending.entries) == 0 }

// Flush emits what has been added, which keeps size bytes in memory and leads up to offset.
// offset may be nil, and the caller must not use it afterwards.
func (o *Output) Flush(ctx context.Context, size int, offset connect.SourceOffset) error {
	if o.emitErr == nil {
		o.emitErr = o.emit(ctx, size, offset)
	}
	return o.emitErr
}

func (o *Output) emit(ctx context.Context, size int, offset connect.SourceOffset) error {
	if offset != nil {
		maps.Copy(offset, o.extraKeys)
	}
	b := o.pending
	o.pending = o.filler.newBatch()
	if !o.config.Records.Transactions {
		return o.worker.Emit(ctx, size, func(records *connect.SourceBatch) error { return o.filler.fill(b, records, offset) })
	}
	previous, filled := o.previousFilled, make(chan struct{})
	o.previousFilled = filled
	return o.worker.Emit(ctx, size, func(records *connect.SourceBatch) error {
		<-previous // This cannot deadlock, since the worker starts fills in order.
		defer close(filled)
		return o.filler.fill(b, records, offset)
	})
}

// Commit is Flush, and waits until Kafka has the records and the offset.
func (o *Output) Commit(ctx context.Context, offset connect.SourceOffset) error {
	if err := o.Flush(ctx, 0, offset); err != nil {
		return err
	}
	return o.worker.Sync(ctx)
}
