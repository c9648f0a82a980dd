package capture

import (
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
)

// batch is undecoded input, with the writer that will turn it into records.
type batch struct {
	entries []entry
	writer  *record.Writer
}

// entry is a rows event unless it has a write function.
type entry struct {
	rows  record.RowsEvent
	write func(*record.Writer) error
}

// filler turns batches into records, on the worker's goroutines. Several fills may run at once,
// except under the settings that its changing fields serve.
type filler struct {
	config    *config.Config
	format    *record.Format
	faults    faultPolicy
	partition connect.SourcePartition
	batches   sync.Pool

	// tally numbers the rows of the current transaction, with provide.transaction.metadata.
	tally *record.Tally

	// These serve millrace.set.aside.bad.tables. lastOffset is that of the batch that was filled last.
	lastOffset   connect.SourceOffset
	faultyTopics map[string]bool
}

func newFiller(cfg *config.Config, format *record.Format, faults faultPolicy) *filler {
	f := &filler{config: cfg, format: format, faults: faults, partition: position.Partition(cfg.Records.Prefix), faultyTopics: map[string]bool{}}
	f.batches.New = func() any { return &batch{writer: format.NewWriter(faults.reportConversion)} }
	return f
}

func (f *filler) newBatch() *batch { return f.batches.Get().(*batch) }

func (f *filler) fill(b *batch, records *connect.SourceBatch, offset connect.SourceOffset) error {
	w := b.writer
	w.Use(records)
	w.Tally = f.tally
	if f.config.Failures.SetAside {
		// The last offset is on its way to Kafka, and a spill of this batch may report a faulty record.
		f.lastOffset = nil
	}
	if err := f.writeEntries(b); err != nil {
		return err
	}
	if f.config.Records.Transactions {
		f.tally = w.Tally
	}
	if f.config.Failures.SetAside {
		f.lastOffset = offset
	}
	if offset != nil {
		if w.Tally != nil {
			w.Tally.Store(offset)
		}
		f.faults.aside.Store(offset)
		records.Advance(f.partition, offset)
	}
	clear(b.entries)
	b.entries = b.entries[:0]
	f.batches.Put(b)
	return nil
}

func (f *filler) writeEntries(b *batch) error {
	var counted rowCount
	defer counted.flush()
	total := 0
	for i := range b.entries {
		e := &b.entries[i]
		var err error
		switch {
		case e.write != nil:
			err = e.write(b.writer)
		case f.faults.isSetAside(e.rows.Table.Name):
			err = f.faults.skips.record(e.rows.Table.Name, causeSetAside)
		default:
			var count int
			count, err = b.writer.Rows(&e.rows)
			total += count
			counted.add(e.rows.Table, count)
			if err != nil {
				err = f.faults.handle(Fault{Table: e.rows.Table.Name, At: PlaceOf(&e.rows.Origin), Cause: err})
			}
		}
		if err != nil {
			return err
		}
	}
	f.faults.report.BinlogRows.Add(float64(total))
	return nil
}

// rowCount adds up a run of one table's rows, since all cores share the table's counter.
type rowCount struct {
	table *record.Table
	rows  int
}

func (c *rowCount) add(table *record.Table, rows int) {
	if table != c.table {
		c.flush()
		c.table = table
	}
	c.rows += rows
}

func (c *rowCount) flush() {
	if c.rows > 0 {
		c.table.RowsRead.Add(int64(c.rows))
		c.rows = 0
	}
}

// setAsideTableOf sets aside the table of a record from the batch that was filled last.
// It returns cause if the record belongs to no table.
func (f *filler) setAsideTableOf(r *connect.Record, cause error) error {
	table, at, found := f.format.Trace(r)
	switch {
	case found:
		f.faultyTopics[r.Topic] = true
		f.faults.aside.Add(table, cause.Error(), at)
		if f.lastOffset != nil {
			f.faults.aside.Store(f.lastOffset)
		}
		return f.faults.skips.record(table, causeSetAside)
	case !f.faultyTopics[r.Topic]: // A tombstone names no table, but follows a delete that does.
		return cause
	}
	return nil
}
