package connect

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
)

// TaskEnv is what the worker gives every task.
type TaskEnv struct {
	Connector string
	Task      int
	// Logger adds the connector's name and the task's number to each line.
	Logger *slog.Logger
	// Memory is shared by all tasks of the worker.
	Memory  *Budget
	Metrics Metrics
	Logs    LogOpener
	Routes  Router
	// Supervisor does the work of [TaskEnv.Go] and [TaskEnv.Waiting]. A test may leave it nil.
	Supervisor Supervisor

	warned sync.Map
}

// WarnOnce logs a warning unless this task has logged the same one before.
func (e *TaskEnv) WarnOnce(message string) {
	_, seen := e.warned.LoadOrStore(message, struct{}{})
	if !seen {
		e.Logger.Warn(message)
	}
}

// Waiting says that the task cannot go on until something happens, such as "the server to
// answer". If done is not called within ten seconds, the task's trace shows the wait.
func (e *TaskEnv) Waiting(what string) (done func()) {
	if e.Supervisor == nil {
		return func() {}
	}
	return e.Supervisor.Waiting(what)
}

// Supervisor keeps a task's status. It is safe for concurrent use.
type Supervisor interface {
	// Fail cancels the task's contexts, and reports err as the reason why the task ended.
	Fail(err error)
	// Waiting is [TaskEnv.Waiting].
	Waiting(what string) (done func())
}

// EnvUser is a transform, predicate or converter that needs its task's
// environment. If one is also an [io.Closer], it is closed when the task ends.
type EnvUser interface {
	// UseEnv is called once, before the first record.
	UseEnv(env *TaskEnv)
}

// Metrics makes a task's series for /metrics. Each is labelled with the connector and
// the task, and disappears when the task stops. labels adds more labels, as name, value,
// name, value. All series of one metric must have the same label names.
type Metrics interface {
	Counter(name, help string, labels ...string) Counter
	Gauge(name, help string, labels ...string) Gauge
}

// Counter is a figure that only grows. It is safe for concurrent use.
type Counter interface{ Add(delta float64) }

// Gauge is a figure that goes up and down. It is safe for concurrent use.
type Gauge interface{ Set(value float64) }

// ComputedGauge is a [Gauge] whose value can come from a function that runs at each scrape,
// even while the task waits to be restarted. Every gauge of the worker implements it.
type ComputedGauge interface {
	// Compute makes value the source of the gauge's value. Any goroutine may call value.
	// It returns NaN while the figure is unknown, and the series is then left out.
	Compute(value func() float64)
}

// Router lets a task serve HTTP for as long as it runs.
type Router interface {
	// Handle serves /millrace/connectors/{connector}/tasks/{task}/{name}, through
	// any worker of the cluster.
	Handle(name string, handler http.Handler)
}

// LogOpener opens Kafka topics for a task's own use, such as a schema history.
type LogOpener interface {
	OpenLog(ctx context.Context, config LogConfig) (Log, error)
}

// LogConfig says where a log is.
type LogConfig struct {
	Topic string
	// Producer and Consumer are Kafka client properties under Java's names. Each
	// needs bootstrap.servers.
	Producer, Consumer Props
	// Create holds topic settings. Unless it is nil, a missing topic is created
	// with those settings and one partition.
	Create Props
}

// Log is partition 0 of a topic.
type Log interface {
	// Read visits the records from an offset, or from the oldest one kept, up to
	// the present end, and returns the offset to go on from.
	Read(ctx context.Context, from int64, visit func(LogRecord) error) (next int64, err error)
	// Append returns when Kafka has acknowledged every record.
	Append(ctx context.Context, records ...LogRecord) error
	Close() error
}

// LogRecord is one entry of a [Log]. Append ignores its Offset.
type LogRecord struct {
	Offset     int64
	Key, Value []byte
}
