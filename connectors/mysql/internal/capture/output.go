package capture

import (
	"context"
	"maps"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
)

const (
	// BatchSize is how many bytes of input make a batch.
	BatchSize = 64 << 10
	// RowOverhead counts for each selected row, so that tiny ones make no batch of very many records.
	RowOverhead = 64
)

// Output collects undecoded input, and hands it to the worker in batches. The
// worker's goroutines then turn it into records.
type Output struct {
	config    *config.Config
	format    *record.Format
	report    *report.Reporter
	aside     *report.SetAside
	partition connect.SourcePartition
	worker    connect.SourceOutput

	// carried goes into every offset.
	carried connect.SourceOffset

	pending *batch
	batches sync.Pool
	// refusal is why the worker took no batch. A later one would pass over its rows.
	refusal error

	// Numbering a transaction's rows makes a batch depend on the one before.
	// Batches then take turns, and pass on the tally.
	lastTurn chan struct{}
	tally    *record.Tally

	// While tables may be set aside, the worker fills one batch at a time.
	filledOffset connect.SourceOffset
	faultyTopics map[string]bool
}

type batch struct {
	entries []entry
	writer  *record.Writer
}

// entry is a rows event unless it has a write function.
type entry struct {
	rows  record.RowsEvent
	write func(*record.Writer) error
}

func newOutput(cfg *config.Config, format *record.Format, reporter *report.Reporter, aside *report.SetAside) *Output {
	o := &Output{
		config: cfg, format: format, report: reporter, aside: aside, partition: position.Partition(cfg.Records.Prefix),
		lastTurn: make(chan struct{}), faultyTopics: map[string]bool{}, carried: connect.SourceOffset{},
	}
	close(o.lastTurn)
	o.batches.New = func() any { return &batch{writer: format.NewWriter(o.reportConversion)} }
	o.pending = o.batches.Get().(*batch)
	return o
}

// Attach says where batches go.
func (o *Output) Attach(worker connect.SourceOutput) { o.worker = worker }

// ResumeTransaction goes on numbering the rows of the transaction that an offset lies in.
func (o *Output) ResumeTransaction(offset connect.SourceOffset) {
	if o.config.Records.Transactions {
		o.tally = record.RestoreTally(offset)
	}
}

// Rows adds a rows event to the next batch.
func (o *Output) Rows(e *record.RowsEvent) {
	o.pending.entries = append(o.pending.entries, entry{rows: *e})
}

// Write adds any other records. write runs later, on another goroutine.
func (o *Output) Write(write func(*record.Writer)) {
	o.pending.entries = append(o.pending.entries, entry{write: func(w *record.Writer) error {
		write(w)
		return nil
	}})
}

// SnapshotRows adds rows of a snapshot.
func (o *Output) SnapshotRows(t *record.Table, origin record.Origin, rows []record.SnapshotRow) {
	o.pending.entries = append(o.pending.entries, entry{write: func(w *record.Writer) error {
		if o.IsSetAside(t.Name) {
			return nil
		}
		count, err := w.SnapshotRows(t, &origin, rows)
		o.report.SnapshotRows.Add(float64(count))
		if err != nil {
			return o.settle(Fault{Table: t.Name, At: PlaceOf(&origin), Cause: err})
		}
		return nil
	}})
}

// AbsentRows adds a delete for each key, given as a result row of the plan's KeySelectList.
func (o *Output) AbsentRows(t *record.Table, origin record.Origin, keys [][]byte) {
	o.pending.entries = append(o.pending.entries, entry{write: func(w *record.Writer) error {
		if err := w.AbsentRows(t, &origin, keys); err != nil {
			return o.settle(Fault{Table: t.Name, At: PlaceOf(&origin), Cause: err})
		}
		return nil
	}})
}

// Carry puts a key in every offset from the next batch on, or with "" takes it out.
func (o *Output) Carry(key, value string) {
	o.carried[key] = value
	if value == "" {
		delete(o.carried, key)
	}
}

// IsEmpty reports whether nothing has been added since the last batch.
func (o *Output) IsEmpty() bool { return len(o.pending.entries) == 0 }

// Flush emits what has been added, which holds on to size bytes and leads up to
// offset. offset may be nil, and is Flush's to keep.
func (o *Output) Flush(ctx context.Context, size int, offset connect.SourceOffset) error {
	if o.refusal == nil {
		o.refusal = o.emit(ctx, size, offset)
	}
	return o.refusal
}

func (o *Output) emit(ctx context.Context, size int, offset connect.SourceOffset) error {
	if offset != nil {
		maps.Copy(offset, o.carried)
	}
	b := o.pending
	o.pending = o.batches.Get().(*batch)
	if !o.config.Records.Transactions {
		return o.worker.Emit(ctx, size, func(records *connect.SourceBatch) error { return o.fill(b, records, offset) })
	}
	previous, turn := o.lastTurn, make(chan struct{})
	o.lastTurn = turn
	return o.worker.Emit(ctx, size, func(records *connect.SourceBatch) error {
		// The worker starts fills in order, so the previous one is under way.
		<-previous
		defer close(turn)
		return o.fill(b, records, offset)
	})
}

// Commit is Flush, and waits until Kafka has the records and the offset.
func (o *Output) Commit(ctx context.Context, offset connect.SourceOffset) error {
	if err := o.Flush(ctx, 0, offset); err != nil {
		return err
	}
	return o.worker.Sync(ctx)
}

func (o *Output) fill(b *batch, records *connect.SourceBatch, offset connect.SourceOffset) error {
	w := b.writer
	w.Use(records)
	w.Tally = o.tally
	if o.config.Failures.SetAside {
		o.filledOffset = nil // It is on its way to Kafka, and a spill may find a faulty record.
	}
	if err := o.writeEntries(b); err != nil {
		return err
	}
	if o.config.Records.Transactions {
		o.tally = w.Tally
	}
	if o.config.Failures.SetAside {
		o.filledOffset = offset
	}
	if offset != nil {
		if w.Tally != nil {
			w.Tally.Store(offset)
		}
		o.aside.Store(offset)
		records.Advance(o.partition, offset)
	}
	clear(b.entries)
	b.entries = b.entries[:0]
	o.batches.Put(b)
	return nil
}

func (o *Output) writeEntries(b *batch) error {
	total := 0
	for i := range b.entries {
		e := &b.entries[i]
		var err error
		switch {
		case e.write != nil:
			err = e.write(b.writer)
		case !o.IsSetAside(e.rows.Table.Name):
			var count int
			if count, err = b.writer.Rows(&e.rows); err != nil {
				err = o.settle(Fault{Table: e.rows.Table.Name, At: PlaceOf(&e.rows.Origin), Cause: err})
			}
			total += count
		}
		if err != nil {
			return err
		}
	}
	o.report.BinlogRows.Add(float64(total))
	return nil
}

func (o *Output) reportConversion(f column.Failure) {
	if f.Quiet {
		o.report.Count(report.FailedConversion, f.Table)
		return
	}
	o.report.Warn(report.FailedConversion, f.Table, "a value does not fit its field", "column", f.Column, "cause", f.Err.Error())
}
