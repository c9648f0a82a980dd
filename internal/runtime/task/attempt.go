package task

import (
	"context"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// Attempt is one run of a task, from its start to its first error.
type Attempt struct {
	*Task
	// Spec is nil if the connector's config could not be parsed.
	Spec *spec.Connector
	Env  *connect.TaskEnv
	// StartedAt is zero if the plugin's task has not started.
	StartedAt time.Time

	// RunCtx ends when the task is asked to stop, and GraceCtx when its time to
	// finish is over. Both also end with the attempt.
	RunCtx, GraceCtx context.Context
	cancel           func()
	// outlastStop keeps a request to stop from ending the context of the plugin's task.
	outlastStop func() bool

	// outages holds the cause of each current outage. Status.mu guards it.
	outages map[*outage]string

	failing sync.Mutex
	failure error
}

// NewAttempt prepares the task's next attempt.
func (t *Task) NewAttempt() *Attempt {
	runCtx, stop := context.WithCancel(t.runCtx)
	graceCtx, abandon := context.WithCancel(t.graceCtx)
	return &Attempt{
		Task: t, RunCtx: runCtx, GraceCtx: graceCtx, outages: map[*outage]string{},
		cancel: func() {
			abandon()
			stop()
		},
	}
}

// RunFunc starts a task of connector, calls [Attempt.MarkStarted], and moves
// records until the attempt ends. taskCtx is for the calls to that task.
type RunFunc func(taskCtx context.Context, a *Attempt, connector connect.Configurable) error

// Run configures the connector and hands it to run. It returns why the attempt ended.
func (a *Attempt) Run(run RunFunc) error {
	err := connect.Guard(func() error { return a.configureAndRun(run) })
	a.failing.Lock()
	defer a.failing.Unlock()
	a.cancel()
	if a.failure != nil { // err is only the cancellation that this failure caused
		return a.failure
	}
	return err
}

func (a *Attempt) configureAndRun(run RunFunc) (err error) {
	a.Spec, err = a.Host.Spec.Parse(a.Job.ConnectorConfig)
	if err != nil {
		return err
	}
	connector, err := a.Host.Spec.TaskInstance(a.Spec, a.Job.TaskConfig)
	if err != nil {
		return err
	}
	if addresser, ok := connector.(connect.Addresser); ok {
		address := addresser.Address()
		// It may hold a placeholder's value. A mask in a text that is so easy to guess would give the secret away.
		if a.Host.Spec.MaskText(address, a.Job.ConnectorConfig) != address {
			address = ""
		}
		a.Figures.update(func(f *attemptFigures) { f.address = address })
	}
	a.Env = &connect.TaskEnv{
		Connector: a.Job.ID.Connector, Task: a.Job.ID.Task, Logger: a.namedLogger(a.Spec.Plugin.Info().Class),
		Memory: a.Host.Memory, Metrics: a.Metrics, Routes: a.Task, Supervisor: a,
		Logs: watchedLogs{kafka.LogOpener{ClientID: a.ClientID("log"), Logger: a.Logger, Limits: a.Host.Spec.Limits()}, a.Status},
	}
	// A request to stop ends taskCtx only while the task is starting, when it has nothing to finish.
	taskCtx, cancel := context.WithCancel(a.GraceCtx)
	defer cancel()
	a.outlastStop = context.AfterFunc(a.RunCtx, cancel)
	return run(taskCtx, a, connector)
}

// ReportFrom makes the plugin's new task, and its backlog, the origin of the task's summary and tables.
func (a *Attempt) ReportFrom(pluginTask any, backlog Backlog, router connect.TopicRouter) {
	a.Figures.update(func(f *attemptFigures) {
		f.reporter, _ = pluginTask.(connect.Reporter)
		f.backlog, f.router, f.startedAt = backlog, router, time.Now()
	})
}

// MarkStarted shows the task as running. From here on, it gets time to finish when it is asked to stop.
func (a *Attempt) MarkStarted() {
	a.outlastStop()
	a.StartedAt = time.Now()
	a.Logger.Info("the task has started")
	a.Report(state.Running, "")
}

// Fail implements [connect.Supervisor]. Nothing is committed afterwards, since the task's state is in doubt.
func (a *Attempt) Fail(err error) {
	a.failing.Lock()
	defer a.failing.Unlock()
	if a.GraceCtx.Err() != nil {
		a.Logger.Error("a goroutine of the task failed after the task had ended", "error", err)
		return
	}
	a.failure = err
	a.cancel()
}

// ClientID returns Connect's id for the task's Kafka client of this role.
func (a *Attempt) ClientID(role string) string { return "connector-" + role + "-" + a.Job.ID.String() }

// WithClientID returns config with Connect's client id for the role, unless config has an id.
func (a *Attempt) WithClientID(config kafka.Config, role string) kafka.Config {
	if config.ClientID == "" {
		config.ClientID = a.ClientID(role)
	}
	return config
}

// TrackTopic records that the connector uses a topic, if topic.tracking.enable is on.
func (a *Attempt) TrackTopic(topic string) {
	if a.Host.Config.TrackTopics && a.RunCtx.Err() == nil {
		a.Host.Stores.Statuses.RecordTopic(a.Job.ID, topic)
	}
}
