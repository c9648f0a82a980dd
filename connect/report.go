package connect

import (
	"slices"
	"time"
)

// Reporter is a task that tells the console and millrace status how it is doing. Any goroutine may call its
// methods, even after Close, until a later task has started. They do no I/O, and never wait for the task's work.
type Reporter interface {
	// Report is called every few seconds, so it must be quick however many tables there are.
	Report() Report
	// ReportTables is called only when someone asks for the tables.
	ReportTables() []TableReport
}

// OffsetReporter is a source connector that can tell from a stored offset how far behind it is, while no task reports.
type OffsetReporter interface {
	// ReportOffset is called on an instance that has no config, and does no I/O. The gauges that it sets are served in place of the task's.
	// Its notices are not bounded by [MaxNotices], since no list of tables has the rest.
	ReportOffset(offset SourceOffset, now time.Time, metrics Metrics) Report
}

// Addresser is a connector that can say what it reads or writes.
type Addresser interface {
	// Address is called on an instance filled in from a task config. It returns a URL without secrets, such as mysql://db1:3306.
	Address() string
}

// Report is a summary of a task. A zero time or a nil pointer means that the figure is unknown.
type Report struct {
	// LagSeconds is how far a source is behind its server. For a sink, the worker sets it to
	// the age of the oldest record in Kafka that has not landed.
	LagSeconds *float64 `json:"lag_seconds,omitempty"`
	// LogExpires is when the server may delete the part of its log that the source needs next. It is also zero if it never does.
	LogExpires time.Time `json:"log_expires,omitzero"`
	// Snapshot is nil unless some tables have yet to be read.
	Snapshot *SnapshotProgress `json:"snapshot,omitempty"`
	Tables   TableCounts       `json:"tables"`
	// Notices has at most [MaxNotices], those that need a person first.
	Notices []Notice `json:"notices,omitempty"`
}

// MaxNotices bounds the notices of a [Report]. The list of tables has all that concern a table.
const MaxNotices = 10

// FirstNotices reorders notices, and returns those for a [Report].
func FirstNotices(notices []Notice) []Notice {
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(notices, func(a, b Notice) int { return rank[a.Passing] - rank[b.Passing] })
	return slices.Clone(notices[:min(len(notices), MaxNotices)])
}

// TableCounts counts the tables that a task knows, and those with each kind of [Notice].
type TableCounts struct {
	Total    int `json:"total"`
	SetAside int `json:"set_aside"`
	Stale    int `json:"stale"`
	Suspect  int `json:"suspect"`
}

// TableReport describes a table that a source reads or a sink writes.
type TableReport struct {
	// Name is database.table for a source. For a sink that names its tables after topics, it is the topic after the transforms.
	Name string `json:"name"`
	// Topics are the Kafka topics that hold the table's records. A source gives them as it names
	// them, and the worker applies the transforms.
	Topics []string `json:"topics,omitempty"`
	// Shards are the tables that feed a sink's table, if the sink knows its sources.
	Shards []Shard `json:"shards,omitempty"`
	// Records counts what the task has read. For a sink that gives 0, the worker counts the records of Topics.
	Records int64 `json:"records"`
	// CompleteUntil is a time on the source's server. A source has read, or a sink has landed, every change before it.
	CompleteUntil time.Time `json:"complete_until,omitzero"`
	// LandedUntil is set by the worker. A sink has landed every record of Topics that Kafka had at that time.
	LandedUntil time.Time `json:"landed_until,omitzero"`
	// Snapshot is nil unless the task has read the table's rows, or is to read them.
	Snapshot *SnapshotProgress `json:"snapshot,omitempty"`
	Notices  []Notice          `json:"notices,omitempty"`
}

// Shard names a source's table.
type Shard struct {
	// Source is the connector's name, and Table is database.table.
	Source string `json:"source"`
	Table  string `json:"table"`
}

// SnapshotProgress is how far the snapshot of one or more tables has come.
type SnapshotProgress struct {
	State      SnapshotState `json:"state"`
	Tables     int           `json:"tables"`
	TablesDone int           `json:"tables_done"`
	Rows       int64         `json:"rows"`
	// EstimatedRows and SecondsLeft cover all the tables, and rely on the server's estimates. EstimatedRows is at least Rows.
	EstimatedRows *int64   `json:"estimated_rows,omitempty"`
	SecondsLeft   *float64 `json:"seconds_left,omitempty"`
}

// SnapshotState says whether rows are being read.
type SnapshotState string

// The states of a snapshot. It is stopped while its task does not run, and for a table whose reading was given up.
const (
	SnapshotWaiting SnapshotState = "waiting"
	SnapshotRunning SnapshotState = "running"
	SnapshotPaused  SnapshotState = "paused"
	SnapshotStopped SnapshotState = "stopped"
	SnapshotDone    SnapshotState = "done"
)

// Notice is something that is wrong although the task goes on.
type Notice struct {
	Kind NoticeKind `json:"kind"`
	// Table is the source's table, as database.table, or "" if the notice is not about one table.
	Table string `json:"table,omitempty"`
	// Message names the cause, and what happens next or what to do.
	Message string    `json:"message"`
	Since   time.Time `json:"since,omitzero"`
	// Passing means that no person has to act, as when a reload is on its way.
	Passing  bool     `json:"passing,omitempty"`
	Remedies []Remedy `json:"remedies,omitempty"`
}

// NoticeKind says what a [Notice] is about.
type NoticeKind string

// The kinds of notice.
const (
	// NoticeSetAside means that a source has stopped capturing a table.
	NoticeSetAside NoticeKind = "set_aside"
	// NoticeStale means that a source's records of a table do not add up to its rows.
	NoticeStale NoticeKind = "stale"
	// NoticeSuspect means that a sink's table may differ from its source.
	NoticeSuspect NoticeKind = "suspect"
	// NoticeStalled means that the task waits for something, or that records do not arrive.
	NoticeStalled NoticeKind = "stalled"
	// NoticeWarning is something that the task has lately had to pass over.
	NoticeWarning NoticeKind = "warning"
	// NoticeNoTopics means that a topic which a sink subscribes to does not exist.
	NoticeNoTopics NoticeKind = "no_topics"
)
