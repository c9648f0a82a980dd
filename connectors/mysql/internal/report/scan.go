package report

import (
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// progressInterval is the time between log lines on a table's progress.
const progressInterval = 10 * time.Second

// The states of a table's snapshot. A table is waiting if its snapshot has been interrupted and will go on.
const (
	Running = "running"
	Waiting = "waiting"
	Done    = "done"
	Stopped = "stopped"
)

// Progress is how far the snapshot of one table has come.
type Progress struct {
	Table string `json:"table"`
	State string `json:"state"`
	Rows  int64  `json:"rows"`
	// Percent and SecondsLeft rely on the server's estimate of the table's rows.
	Percent     float64 `json:"percent"`
	SecondsLeft float64 `json:"seconds_left"`
}

// Scan follows the snapshot of one table.
type Scan struct {
	reporter          *Reporter
	progress          Progress
	earlier, estimate int64
	started, logged   time.Time
	rows, ratio, left connect.Gauge
}

// BeginScan starts to track a table's snapshot. earlier is the number of rows that previous runs
// have read, and estimate the server's estimate of all its rows.
func (r *Reporter) BeginScan(table string, earlier, estimate int64) *Scan {
	gauge := func(name, help string) connect.Gauge {
		return r.metrics.Gauge("millrace_mysql_snapshot_"+name, help, "table", table)
	}
	s := &Scan{
		reporter: r, progress: Progress{Table: table, State: Running, Rows: earlier},
		earlier: earlier, estimate: estimate, started: time.Now(), logged: time.Now(),
		rows:  gauges{gauge("rows", "Rows that the table's latest snapshot has read."), r.attribute("snapshot", "RowsScanned", "table", table)},
		ratio: gauge("progress_ratio", "Estimated share of the table that has been read."),
		left:  gauge("seconds_left", "Estimated time until the table has been read."),
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.scans == nil {
		r.scans = map[string]*Scan{}
	}
	r.scans[table] = s
	r.snapshots.addRead(0)
	s.publish()
	return s
}

// Add counts rows.
func (s *Scan) Add(rows int) {
	const mostBeforeEnd = 99
	s.reporter.mu.Lock()
	defer s.reporter.mu.Unlock()
	p := &s.progress
	p.Rows += int64(rows)
	s.reporter.snapshots.addRead(rows)
	if p.Rows > s.earlier {
		p.Percent = min(100*float64(p.Rows)/float64(max(s.estimate, 1)), mostBeforeEnd)
		p.SecondsLeft = time.Since(s.started).Seconds() * float64(max(s.estimate-p.Rows, 0)) / float64(p.Rows-s.earlier)
	}
	s.publish()
	if time.Since(s.logged) >= progressInterval {
		s.logged = time.Now()
		s.reporter.Log.Info("reading a table", "table", p.Table, "rows", p.Rows, "percent", int(p.Percent), "seconds_left", int(p.SecondsLeft))
	}
}

// End marks the table as done or as stopped, and returns how many rows were read.
// Only the first call changes the state.
func (s *Scan) End(done bool) int64 {
	s.reporter.mu.Lock()
	defer s.reporter.mu.Unlock()
	if p := &s.progress; p.State == Running {
		p.State = Stopped
		p.SecondsLeft = 0
		if done {
			p.State = Done
			p.Percent = 100
			all := &s.reporter.snapshots
			all.tablesDone, all.rowsDone, all.justDone = all.tablesDone+1, all.rowsDone+p.Rows, p.Table
			s.reporter.Log.Info("read a table", "table", p.Table, "rows", p.Rows)
		}
		s.publish()
	}
	return s.progress.Rows
}

// report needs the reporter's lock.
func (s *Scan) report() connect.SnapshotProgress {
	rows := s.progress.Rows
	p := connect.SnapshotProgress{State: connect.SnapshotStopped, Tables: 1, Rows: rows, EstimatedRows: new(max(s.estimate, rows))}
	switch s.progress.State {
	case Done:
		p.State, p.TablesDone, p.EstimatedRows = connect.SnapshotDone, 1, &rows
	case Running:
		p.State = connect.SnapshotRunning
		if s.progress.SecondsLeft > 0 {
			p.SecondsLeft = new(s.progress.SecondsLeft)
		}
	}
	return p
}

func (s *Scan) publish() {
	s.rows.Set(float64(s.progress.Rows))
	s.ratio.Set(s.progress.Percent / 100)
	s.left.Set(s.progress.SecondsLeft)
}

// IsScanning reports whether a table is being read.
func (r *Reporter) IsScanning(table string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.scans[table]
	return s != nil && s.progress.State == Running
}

// Scans returns the tables that this run has begun to read, in that order.
func (r *Reporter) Scans() []Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := make([]Progress, len(r.scans))
	for i, s := range slices.SortedFunc(maps.Values(r.scans), func(a, b *Scan) int { return a.started.Compare(b.started) }) {
		all[i] = s.progress
	}
	return all
}
