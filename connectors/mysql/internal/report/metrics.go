package report

import (
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// heartbeatGrace is how long the server may be silent before that counts as lag. An idle server sends a heartbeat each second.
const heartbeatGrace = 3 * time.Second

// series are a task's metrics. Some are also published under the name that the usual JMX
// exporter rules give Debezium's attribute.
type series struct {
	Connected, Position                                   connect.Gauge
	SnapshotRunning, RemainingTables                      connect.Gauge
	SnapshotCompleted, SnapshotAborted, HoldingGlobalLock connect.Gauge
	ChangesRecovered                                      connect.Gauge
	Events, BinlogRows, SnapshotRows                      connect.Counter
	Disconnects, ErroneousEvents, ChangesApplied          connect.Counter

	plugin, prefix string
	// retention is how many seconds the server keeps its binlog.
	retention float64
	lastLag   atomic.Pointer[lagSample]
	ended     atomic.Bool
	// stalled is [connect.SourceEnv.Stalled].
	stalled func() time.Duration
}

// lagSample is how far behind the task was at some time.
type lagSample struct {
	at     time.Time
	behind time.Duration
}

// These update one figure under its two names.
type (
	gauges   [2]connect.Gauge
	counters [2]connect.Counter
)

func (g gauges) Set(value float64)   { g[0].Set(value); g[1].Set(value) }
func (c counters) Add(delta float64) { c[0].Add(delta); c[1].Add(delta) }

// New makes the task's series. plugin and prefix label Debezium's, and retention is
// how many seconds the server keeps its binlog.
func New(env *connect.SourceEnv, plugin, prefix string, retention float64) *Reporter {
	m := env.Metrics
	r := &Reporter{Log: env.Logger, metrics: m, warnings: map[warningKey]*warning{}, estimatesWanted: make(chan struct{}, 1)}
	r.SetAside, r.Stale = NewSetAside(r), &StaleTables{reporter: r}
	r.plugin, r.prefix = plugin, prefix
	r.retention, r.stalled = retention, env.Stalled
	both := func(name, help, context, attribute string) connect.Gauge {
		return gauges{m.Gauge("millrace_mysql_"+name, help), r.attribute(context, attribute)}
	}
	count := func(context, attribute string) connect.Counter {
		return m.Counter("debezium_metrics_"+attribute, attributeHelp, r.attributeLabels(context)...)
	}
	rows := func(from string) connect.Counter {
		return m.Counter("millrace_mysql_rows_total", "Rows of captured tables that were read.", "from", from)
	}
	r.Connected = both("connected", "1 while the binlog is being read.", "streaming", "Connected")
	r.Position = both("binlog_position_bytes", "Position reached in the present binlog file.", "streaming", "BinlogPosition")
	r.SnapshotRunning = both("snapshot_running", "1 during a snapshot.", "snapshot", "SnapshotRunning")
	r.RemainingTables = both("snapshot_remaining_tables", "Tables that the snapshot has yet to finish.", "snapshot", "RemainingTableCount")
	r.SnapshotCompleted = r.attribute("snapshot", "SnapshotCompleted")
	r.SnapshotAborted = r.attribute("snapshot", "SnapshotAborted")
	r.HoldingGlobalLock = r.attribute("snapshot", "HoldingGlobalLock")
	r.ChangesRecovered = r.attribute("schema-history", "ChangesRecovered")
	r.Events = m.Counter("millrace_mysql_binlog_events_total", "Binlog events read, captured or not.")
	r.BinlogRows = counters{rows("binlog"), count("streaming", "TotalNumberOfEventsSeen")}
	r.SnapshotRows = counters{rows("snapshot"), count("snapshot", "TotalNumberOfEventsSeen")}
	r.Disconnects = count("streaming", "NumberOfDisconnects")
	r.ErroneousEvents = count("streaming", "NumberOfErroneousEvents")
	r.ChangesApplied = count("schema-history", "ChangesApplied")
	return r
}

const attributeHelp = "Debezium's attribute of this name."

func (r *Reporter) attributeLabels(context string) []string {
	return []string{"plugin", r.plugin, "name", r.prefix, "context", context}
}

func (r *Reporter) attribute(context, name string, labels ...string) connect.Gauge {
	return r.metrics.Gauge("debezium_metrics_"+name, attributeHelp, append(r.attributeLabels(context), labels...)...)
}

// Reached records how far the task is behind the server. Until the first call, the lag
// metrics go on growing from the values of the task's previous run.
func (r *Reporter) Reached(behind time.Duration) {
	if r.lastLag.Swap(&lagSample{time.Now(), behind}) != nil {
		return
	}
	compute := func(g connect.Gauge, value func() float64) {
		if computed, ok := g.(connect.ComputedGauge); ok {
			computed.Compute(value)
		}
	}
	compute(lagGauge(r.metrics), r.lag)
	compute(retentionGauge(r.metrics), func() float64 { return r.retention - r.lag() })
	compute(r.attribute("streaming", "MilliSecondsBehindSource"), func() float64 { return r.lag() * 1000 })
	compute(r.attribute("streaming", "MilliSecondsSinceLastEvent"), func() float64 { return float64(time.Since(r.lastLag.Load().at).Milliseconds()) })
}

func lagGauge(m connect.Metrics) connect.Gauge {
	return m.Gauge("millrace_mysql_lag_seconds", "How far Kafka is behind the binlog; 0 when caught up.")
}

func retentionGauge(m connect.Metrics) connect.Gauge {
	return m.Gauge("millrace_mysql_binlog_retention_left_seconds", "Time until the server may purge the binlog that is needed next.")
}

// End says that the task reads no more. Its series and its report outlast it.
func (r *Reporter) End() {
	r.ended.Store(true)
	r.SnapshotRunning.Set(0)
}

// readUntil returns the time on the server up to which the binlog has been read, or zero.
func (r *Reporter) readUntil() time.Time {
	if last := r.lastLag.Load(); last != nil {
		return last.at.Add(-last.behind)
	}
	return time.Time{}
}

func (r *Reporter) lag() float64 {
	last := r.lastLag.Load()
	lag := last.behind
	if silence := time.Since(last.at); silence > heartbeatGrace || r.ended.Load() {
		lag += silence
	}
	if r.stalled != nil { // While Kafka is down, the task reads on until its queues are full.
		lag = max(lag, r.stalled())
	}
	return lag.Seconds()
}
