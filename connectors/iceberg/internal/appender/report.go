package appender

import (
	"slices"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
)

// tableReports is the copy of the task's tables that other goroutines read.
type tableReports struct {
	mu     sync.Mutex
	tables []connect.TableReport
}

func (r *tableReports) update(all []*table) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range all[len(r.tables):] {
		r.tables = append(r.tables, connect.TableReport{Name: t.handle.Name().String()})
	}
	for i, t := range all {
		r.tables[i].Topics, r.tables[i].Records = t.topics, t.rows
	}
}

// Report implements [connect.Reporter].
func (t *Task) Report() connect.Report {
	t.reports.mu.Lock()
	defer t.reports.mu.Unlock()
	return connect.Report{Tables: connect.TableCounts{Total: len(t.reports.tables)}}
}

// ReportTables implements [connect.Reporter].
func (t *Task) ReportTables() []connect.TableReport {
	t.reports.mu.Lock()
	defer t.reports.mu.Unlock()
	return slices.Clone(t.reports.tables)
}
