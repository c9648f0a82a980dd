// Package report tells operators how capture is going, and of every change that
// it does not deliver: in the log, in metrics and over HTTP.
package report

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// Kind is the reason for a warning, and its label in the metrics.
type Kind string

// The kinds of warning.
const (
	FailedConversion    Kind = "failed_conversion"
	CascadingForeignKey Kind = "cascading_foreign_key"
	SkippedTruncate     Kind = "skipped_truncate"
	PartitionChange     Kind = "partition_change"
	SkippedEvent        Kind = "skipped_event"
	UnparseableDDL      Kind = "unparseable_ddl"
	Incident            Kind = "incident"
	SkippedSnapshot     Kind = "skipped_snapshot"
	IgnoredSignal       Kind = "ignored_signal"
	BinlogGap           Kind = "binlog_gap"
	DelayedMend         Kind = "delayed_mend"
	LateChange          Kind = "late_change"
)

const (
	// repeatInterval is how long the log leaves out repeats of a warning.
	repeatInterval = time.Minute
	// warningLifetime is how long a report shows one.
	warningLifetime = time.Hour
)

// Reporter writes one task's log lines and metrics, and is its [connect.Reporter]. It is safe for concurrent use.
type Reporter struct {
	Log      *slog.Logger
	Tables   Tables
	SetAside *SetAside
	Stale    *StaleTables

	series

	metrics         connect.Metrics
	estimatesWanted chan struct{}

	mu       sync.Mutex
	warnings map[warningKey]*warning
	// recent are the last warnings that were logged.
	recent    []connect.Notice
	scans     map[string]*Scan
	snapshots snapshots
}

type warningKey struct {
	kind  Kind
	table string
}

type warning struct {
	counter connect.Counter
	message string
	logged  time.Time
}

// Warn counts something that the records do not show. It logs message, but the same one
// only once a minute. table is "" if none is concerned, and details are slog's pairs.
func (r *Reporter) Warn(kind Kind, table, message string, details ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := r.count(kind, table)
	// One bad value after another must not flood the log, whatever their columns.
	repeats := message == w.message || kind == FailedConversion
	if !repeats || time.Since(w.logged) >= repeatInterval {
		w.message = message
		w.logged = time.Now()
		r.Log.Warn(message, append([]any{"kind", string(kind), "table", table}, details...)...)
		if kind != CascadingForeignKey { // Nothing has happened yet, and each start repeats it.
			r.addRecent(table, message)
		}
	}
}

func (r *Reporter) addRecent(table, message string) {
	r.recent = slices.DeleteFunc(r.recent, func(n connect.Notice) bool { return n.Table == table && n.Message == message })
	r.recent = slices.Insert(r.recent, 0, connect.Notice{Kind: connect.NoticeWarning, Table: table, Message: message, Since: time.Now(), Passing: true})
	r.recent = r.recent[:min(len(r.recent), connect.MaxNotices)]
}

// recentWarnings needs r.mu.
func (r *Reporter) recentWarnings() []connect.Notice {
	r.recent = slices.DeleteFunc(r.recent, func(n connect.Notice) bool { return time.Since(n.Since) > warningLifetime })
	return r.recent
}

// Count is Warn without the log line.
func (r *Reporter) Count(kind Kind, table string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count(kind, table)
}

func (r *Reporter) count(kind Kind, table string) *warning {
	w := r.warnings[warningKey{kind, table}]
	if w == nil {
		w = &warning{counter: r.metrics.Counter("millrace_mysql_warnings_total",
			"Changes that records do not show, or may not show.", "kind", string(kind), "table", table)}
		r.warnings[warningKey{kind, table}] = w
	}
	w.counter.Add(1)
	return w
}
