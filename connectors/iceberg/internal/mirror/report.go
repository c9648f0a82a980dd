package mirror

import "github.com/millrace-cdc/millrace/connect"

// Report implements [connect.Reporter].
func (t *Task) Report() connect.Report { return t.sources.model.Reporter().Report() }

// ReportTables implements [connect.Reporter].
func (t *Task) ReportTables() []connect.TableReport {
	tables := t.sources.model.Reporter().ReportTables()
	if until := t.display.completeUntil.Load(); until != nil {
		for i := range tables {
			tables[i].CompleteUntil = (*until)[tables[i].Name]
		}
	}
	return tables
}
