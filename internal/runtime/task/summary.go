package task

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

// Backlog is what a task has taken in and not yet passed on. It is safe for concurrent use.
type Backlog interface {
	// AddToSummary and AddToTables complete what the plugin's task has reported.
	AddToSummary(s *taskreport.Summary)
	AddToTables(t *taskreport.Tables, router connect.TopicRouter)
}

// Figures is where a task's attempts leave what its summary is made from. It is safe for concurrent use.
type Figures struct {
	// Records and Skipped are those of [taskreport.Summary].
	Records, Skipped atomic.Int64
	since            time.Time

	mu     sync.Mutex
	latest attemptFigures
}

// attemptFigures outlast their attempt, so that a task which cannot start still shows its tables and a growing lag.
type attemptFigures struct {
	address   string
	startedAt time.Time
	// These are nil until a task has started. reporter stays nil if the plugin has no report.
	reporter connect.Reporter
	backlog  Backlog
	router   connect.TopicRouter
	failure  *taskreport.Error
}

func (f *Figures) get() attemptFigures {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.latest
}

func (f *Figures) update(change func(*attemptFigures)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.latest)
}

// Summary returns how the task is doing. It does no I/O, and does not wait for the task's work.
func (t *Task) Summary() taskreport.Summary {
	id, f := t.Job.ID, t.Figures.get()
	current, _ := t.State()
	s := taskreport.Summary{
		Connector: id.Connector, Task: id.Task, Address: f.address, At: time.Now(),
		CountedSince: t.Figures.since, Records: t.Figures.Records.Load(), Skipped: t.Figures.Skipped.Load(),
	}
	if f.reporter != nil {
		t.guard(func() { s.Report = f.reporter.Report() })
	}
	if s.Report.LagSeconds == nil && current != "" && current != state.Running {
		stored := t.Host.StoredReport(id.Connector)
		s.Report.LagSeconds, s.Report.LogExpires = stored.LagSeconds, stored.LogExpires
		if f.reporter == nil {
			s.Report = stored
		}
	}
	if f.backlog != nil {
		f.backlog.AddToSummary(&s)
	}
	if current == state.Failed || current == state.Restarting {
		s.Failure = f.failure
	}
	s.Report.Snapshot = snapshotIn(current, s.Report.Snapshot)
	s.Report.Notices = ownNotices(id.Connector, connect.FirstNotices(slices.Concat(t.notices(), s.Report.Notices)))
	return s
}

// Tables lists the task's tables. It does no I/O, and does not wait for the task's work.
func (t *Task) Tables() taskreport.Tables {
	f := t.Figures.get()
	current, _ := t.State()
	list := taskreport.Tables{At: time.Now(), CountedSince: f.startedAt}
	if f.reporter != nil {
		t.guard(func() { list.Tables = slices.Clone(f.reporter.ReportTables()) })
	}
	if f.backlog != nil {
		f.backlog.AddToTables(&list, f.router)
	}
	for i := range list.Tables {
		table := &list.Tables[i]
		table.Snapshot, table.Notices = snapshotIn(current, table.Snapshot), ownNotices(t.Job.ID.Connector, table.Notices)
	}
	return taskreport.Merge(list)
}

// doubts lists the tables that are stale or suspect, without their figures. The stored offset tells which are set aside.
func (t *Task) doubts() (list taskreport.Tables) {
	for _, table := range t.Tables().Tables {
		notices := slices.DeleteFunc(table.Notices, func(n connect.Notice) bool { return n.Kind != connect.NoticeStale && n.Kind != connect.NoticeSuspect })
		if len(notices) > 0 {
			list.Tables = append(list.Tables, connect.TableReport{Name: table.Name, Shards: table.Shards, Notices: notices})
		}
	}
	return list
}

// guard keeps a panic in a plugin's report from ending the worker.
func (t *Task) guard(report func()) {
	err := connect.Guard(func() error {
		report()
		return nil
	})
	if err != nil {
		t.Logger.Error("the task cannot give its report", "error", err)
	}
}

// ReportError shows the task as [state.Failed] or [state.Restarting], and remembers the error.
func (t *Task) ReportError(next state.State, err error) {
	var remedies []connect.Remedy
	if remedy, found := connect.RemedyOf(err); found {
		remedies = append(remedies, remedy)
	}
	if next == state.Failed { // Each message also names a cause that a person can mend.
		remedies = append(remedies, connect.Remedy{Action: connect.ActionRestart})
	}
	t.remember(err.Error(), ownRemedies(t.Job.ID.Connector, remedies))
	t.Report(next, err.Error())
}

func (t *Task) remember(message string, remedies []connect.Remedy) {
	message = t.Host.Spec.MaskText(message, t.Job.ConnectorConfig) // The entry outlasts an edit, after which nobody knows the old secret.
	entry := t.Host.past.addError(taskKey{t.Job.ID, t.created}, message, remedies, time.Now())
	t.Figures.update(func(f *attemptFigures) { f.failure = &entry })
}

// snapshotIn corrects a snapshot's progress for the state of its task, which the plugin does not know.
func snapshotIn(current state.State, progress *connect.SnapshotProgress) *connect.SnapshotProgress {
	if progress == nil || current == state.Running || progress.State == connect.SnapshotDone || progress.State == connect.SnapshotStopped {
		return progress
	}
	held := *progress
	held.State, held.SecondsLeft = connect.SnapshotStopped, nil
	if current == state.Paused {
		held.State = connect.SnapshotPaused
	}
	return &held
}

// ownNotices returns a copy whose remedies all name their connector.
func ownNotices(connector string, notices []connect.Notice) []connect.Notice {
	notices = slices.Clone(notices)
	for i := range notices {
		notices[i].Remedies = ownRemedies(connector, notices[i].Remedies)
	}
	return notices
}

func ownRemedies(connector string, remedies []connect.Remedy) []connect.Remedy {
	remedies = slices.Clone(remedies)
	for i := range remedies {
		if remedies[i].Connector == "" {
			remedies[i].Connector = connector
		}
	}
	return remedies
}
