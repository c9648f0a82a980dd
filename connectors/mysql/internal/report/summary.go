package report

import (
	"math"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Report implements [connect.Reporter].
func (r *Reporter) Report() connect.Report {
	aside, stale := r.SetAside.notices(), r.Stale.notices()
	var asideNames []string
	for _, notice := range aside {
		asideNames = append(asideNames, notice.Table)
	}
	report := connect.Report{Tables: connect.TableCounts{Total: r.Tables.countWith(asideNames), SetAside: len(aside), Stale: len(stale)}}
	r.mu.Lock()
	defer r.mu.Unlock()
	report.Snapshot = r.snapshotProgress()
	report.Notices = connect.FirstNotices(slices.Concat(aside, stale, r.recentWarnings()))
	if until := r.readUntil(); !until.IsZero() {
		report.LagSeconds, report.LogExpires = new(r.lag()), expiry(until, r.retention)
	}
	return report
}

// expiry returns zero for a server that keeps its binlog for ever.
func expiry(readUntil time.Time, retention float64) time.Time {
	if math.IsInf(retention, 1) {
		return time.Time{}
	}
	return readUntil.Add(time.Duration(retention) * time.Second)
}

// ReportTables implements [connect.Reporter].
func (r *Reporter) ReportTables() []connect.TableReport {
	listed := r.Tables.all()
	tables, places := make([]connect.TableReport, 0, len(listed)), make(map[string]int, len(listed))
	find := func(name string) *connect.TableReport {
		name = r.Tables.fold(name)
		if _, exists := places[name]; !exists {
			places[name], tables = len(tables), append(tables, connect.TableReport{Name: name})
		}
		return &tables[places[name]]
	}
	until := r.readUntil()
	for name, captured := range listed {
		t := find(name)
		t.Topics, t.Records, t.CompleteUntil = []string{captured.topic}, captured.rows.Load(), until
	}
	for _, notice := range slices.Concat(r.SetAside.notices(), r.Stale.notices()) {
		t := find(notice.Table)
		t.Notices = append(t.Notices, notice)
		if notice.Kind == connect.NoticeSetAside {
			t.CompleteUntil = time.Time{}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, scan := range r.scans {
		if _, exists := places[name]; exists {
			find(name).Snapshot = new(scan.report())
		}
	}
	r.visitQueued(func(id tabledef.TableID, isFirstLoad bool, p connect.SnapshotProgress) {
		t := find(id.String())
		t.Snapshot = &p
		if isFirstLoad {
			t.CompleteUntil = time.Time{}
		}
	})
	return tables
}

func reload(table string) []connect.Remedy {
	return []connect.Remedy{{Action: connect.ActionReload, Tables: []string{table}}}
}
