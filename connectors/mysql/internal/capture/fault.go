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

// PlaceOf returns the binlog position that a record's source block would show.
func PlaceOf(o *record.Origin) report.Place {
	place := report.Place{File: o.File, Pos: o.Pos}
	if !o.GTID.IsZero() {
		place.GTID = o.GTID.String()
	}
	return place
}

// faultPolicy applies the settings for what cannot be captured. Any goroutine may use it.
type faultPolicy struct {
	settings config.Failures
	report   *report.Reporter
	aside    *report.SetAside
	skips    *skipRecorder
}

func (p *faultPolicy) isSetAside(table string) bool { return p.settings.SetAside && p.aside.Has(table) }

func (p *faultPolicy) setsAside(f Fault) bool { return p.settings.SetAside && f.Table != "" }

// handle sets the table aside, warns, or returns the error to fail with.
func (p *faultPolicy) handle(f Fault) error {
	if connect.IsRetriable(f.Cause) {
		return f.Cause
	}
	p.report.ErroneousEvents.Add(1)
	mode, remedy := p.settings.Processing, "pass over such changes, set event.processing.failure.handling.mode=warn"
	switch {
	case errors.Is(f.Cause, errUnknownTable):
		mode, remedy = p.settings.UnknownTable, "pass over such changes, set inconsistent.schema.handling.mode=warn"
	case errors.Is(f.Cause, errUnparseable):
		mode, remedy = config.Fail, "pass over such DDL, set schema.history.internal.skip.unparseable.ddl=true"
	case errors.Is(f.Cause, column.ErrMisfit):
		remedy = "write null or the nearest value in its place, set event.converting.failure.handling.mode=warn"
	}
	switch {
	case p.setsAside(f):
		p.aside.Add(f.Table, f.Cause.Error(), f.At)
	case mode != config.Fail:
		p.report.Warn(report.SkippedEvent, f.Table, "passing over changes that cannot be captured", "at", f.At.String(), "cause", f.Cause.Error())
	case f.Table == "":
		return fmt.Errorf("cannot capture the change at %s: %w. To %s", f.At, f.Cause, remedy)
	default:
		return fmt.Errorf("cannot capture %s at %s: %w. To go on without that table, set millrace.set.aside.bad.tables=true; to %s",
			f.Table, f.At, f.Cause, remedy)
	}
	// The fault's own text may quote a value, which the history must not hold.
	return p.skips.record(f.Table, "a change at "+f.At.String()+" could not be captured")
}

func (p *faultPolicy) reportConversion(f column.Failure) {
	if f.Quiet {
		p.report.Count(report.FailedConversion, f.Table)
		return
	}
	p.report.Warn(report.FailedConversion, f.Table, "a value does not fit its field", "column", f.Column, "cause", f.Err.Error())
}
