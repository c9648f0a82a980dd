package capture

import (
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
)

// Fault is a change that cannot be turned into records.
type Fault struct {
	// Table is database.table, or "" if that is not known.
	Table string
	At    report.Place
	Cause error
}

// PlaceOf returns the place that a record's source block would name.
func PlaceOf(o *record.Origin) report.Place {
	place := report.Place{File: o.File, Pos: o.Pos}
	if !o.GTID.IsZero() {
		place.GTID = o.GTID.String()
	}
	return place
}

// IsSetAside reports whether a table's changes are no longer captured. It is safe
// for concurrent use.
func (o *Output) IsSetAside(table string) bool {
	return o.config.Failures.SetAside && o.aside.Has(table)
}

// TakeBack captures a table again. No batch from while it was set aside may still be unfilled.
func (o *Output) TakeBack(table string) { o.aside.Remove(table) }

// Fault sets the table aside, warns, or returns the error to fail with, as the
// settings say.
func (o *Output) Fault(f Fault) error {
	if !o.setsAside(f) {
		return o.settle(f)
	}
	// The table's earlier rows are yet to be decoded, and must not be dropped.
	o.pending.entries = append(o.pending.entries, entry{write: func(*record.Writer) error { return o.settle(f) }})
	return nil
}

// RecordFault sets aside the table of a record from the batch that was filled last.
// It returns cause if the record belongs to no table.
func (o *Output) RecordFault(r *connect.Record, cause error) error {
	table, at, found := o.format.Trace(r)
	switch {
	case found:
		o.faultyTopics[r.Topic] = true
		o.aside.Add(table, cause.Error(), at)
		if o.filledOffset != nil {
			o.aside.Store(o.filledOffset)
		}
	case !o.faultyTopics[r.Topic]: // A tombstone names no table, but follows a delete that does.
		return cause
	}
	return nil
}

func (o *Output) setsAside(f Fault) bool { return o.config.Failures.SetAside && f.Table != "" }

func (o *Output) settle(f Fault) error {
	if connect.IsRetriable(f.Cause) {
		return f.Cause
	}
	o.report.ErroneousEvents.Add(1)
	mode, passOver := o.config.Failures.Processing, "pass over such changes, set event.processing.failure.handling.mode=warn"
	switch {
	case errors.Is(f.Cause, ErrUnknownTable):
		mode, passOver = o.config.Failures.UnknownTable, "pass over such changes, set inconsistent.schema.handling.mode=warn"
	case errors.Is(f.Cause, errUnparseable):
		mode, passOver = config.Fail, "pass over such DDL, set schema.history.internal.skip.unparseable.ddl=true"
	case errors.Is(f.Cause, column.ErrMisfit):
		passOver = "write null or the nearest value in its place, set event.converting.failure.handling.mode=warn"
	}
	switch {
	case o.setsAside(f):
		o.aside.Add(f.Table, f.Cause.Error(), f.At)
	case mode != config.Fail:
		o.report.Warn(report.SkippedEvent, f.Table, "passing over changes that cannot be captured", "at", f.At.String(), "cause", f.Cause.Error())
	case f.Table == "":
		return fmt.Errorf("cannot capture the change at %s: %w. To %s", f.At, f.Cause, passOver)
	default:
		return fmt.Errorf("cannot capture %s at %s: %w. To go on without that table, set millrace.set.aside.bad.tables=true; to %s",
			f.Table, f.At, f.Cause, passOver)
	}
	return nil
}
