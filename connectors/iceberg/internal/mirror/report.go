package mirror

import (
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// ownTables is what the task knows of the tables that it writes. It never changes.
type ownTables struct {
	byName map[string]ownTable
	// completeUntil is the earliest of theirs.
	completeUntil time.Time
}

type ownTable struct {
	inCatalog     string
	completeUntil time.Time
}

// Report implements [connect.Reporter].
func (t *Task) Report() connect.Report {
	report := t.sources.model.Reporter().Report()
	if own := t.display.own.Load(); own != nil {
		report.CompleteUntil = own.completeUntil
	}
	return report
}

// ReportTables implements [connect.Reporter].
func (t *Task) ReportTables() []connect.TableReport {
	tables := t.sources.model.Reporter().ReportTables()
	if own := t.display.own.Load(); own != nil {
		for i := range tables {
			known := own.byName[tables[i].Name]
			tables[i].Destination, tables[i].CompleteUntil = known.inCatalog, known.completeUntil
		}
	}
	return tables
}
