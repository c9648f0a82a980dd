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
	// Logger names the connector and the task on each line.
	Logger *slog.Logger
	// Memory is shared by all tasks of the worker.
	Memory  *Budget
	Metrics Metrics
	Logs    LogOpener
	Routes  Router
	// Supervisor is behind [TaskEnv.Go] and [TaskEnv.Waiting]. A test may leave it nil.
	Supervisor Supervisor

	warned sync.Map
}

// WarnOnce logs a warning unless this task has logged the same one before.
func (e *TaskEnv) WarnOnce(message string) {
	if _, seen := e.warned.LoadOrStore(message, struct{}{}); !seen {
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
	// Fail ends the task's contexts, and makes err the cause of its end.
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

// Metrics makes a task's series for /metrics. They are labelled with connector
// and task, and end with the task. labels are further names and values in turn;
// all series of one name need the same label names.
type Metrics interface {
	Counter(name, help string, labels ...string) Counter
	Gauge(name, help string, labels ...string) Gauge
}

// Counter is a figure that only grows. It is safe for concurrent use.
type Counter interface{ Add(delta float64) }

// Gauge is a figure that goes up and down. It is safe for concurrent use.
type Gauge interface{ Set(value float64) }

// ComputedGauge is a [Gauge] that can be worked out whenever it is read, also while
// its task waits to be restarted. The worker's gauges are.
type ComputedGauge interface {
	// Compute replaces the gauge's value. value is called from any goroutine.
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
	// Create, unless nil, holds the topic settings with which a missing topic is
	// created, with one partition.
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
