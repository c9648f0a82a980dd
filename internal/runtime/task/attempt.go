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

// attempt is one life of a task, from its start to its first error.
type attempt struct {
	*Runner
	spec      *spec.Connector
	env       *connect.TaskEnv
	startedAt time.Time
	// outages holds the cause of each that lasts. The runner's mu guards it.
	outages map[*outage]string

	// running and alive are the runner's, but also end with the attempt.
	running, alive context.Context
	stop, abandon  context.CancelFunc
	failing        sync.Mutex
	failure        error
}

func newAttempt(r *Runner) *attempt {
	a := &attempt{Runner: r, outages: map[*outage]string{}}
	a.running, a.stop = context.WithCancel(r.running)
	a.alive, a.abandon = context.WithCancel(r.alive)
	return a
}

// Fail implements [connect.Supervisor]. Nothing is committed afterwards, since the task's state is in doubt.
func (a *attempt) Fail(err error) {
	a.failing.Lock()
	defer a.failing.Unlock()
	if a.alive.Err() != nil {
		a.logger.Error("a goroutine of the task failed after the task had ended", "error", err)
		return
	}
	a.failure = err
	a.abandon()
	a.stop()
}

// end takes run's error, and returns why the attempt ended.
func (a *attempt) end(err error) error {
	a.failing.Lock()
	defer a.failing.Unlock()
	a.abandon()
	a.stop()
	if a.failure != nil { // run's own error would only echo it
		return a.failure
	}
	return err
}

func (a *attempt) errors() spec.Errors {
	if a.spec == nil {
		return spec.Errors{}
	}
	return a.spec.Errors
}

func (a *attempt) run() (err error) {
	a.spec, err = a.host.Spec.Parse(a.job.ConnectorConfig)
	if err != nil {
		return err
	}
	instance, err := a.host.Spec.TaskInstance(a.spec, a.job.TaskConfig)
	if err != nil {
		return err
	}
	a.env = &connect.TaskEnv{
		Connector: a.job.ID.Connector, Task: a.job.ID.Task, Logger: a.namedLogger(a.spec.Plugin.Info().Class),
		Memory: a.host.Memory, Metrics: a.metrics, Routes: a.Runner, Supervisor: a,
		Logs: watchedLogs{kafka.LogOpener{ClientID: a.clientID("log"), Logger: a.logger}, a.Runner},
	}
	// life outlasts a request to stop, so that the task can finish. But a task that
	// is still starting has nothing to finish.
	life, end := context.WithCancel(a.alive)
	defer end()
	stopInterrupting := context.AfterFunc(a.running, end)
	started := func() {
		stopInterrupting()
		a.startedAt = time.Now()
		a.logger.Info("the task has started")
		a.report(state.Running, "")
	}
	if source, ok := instance.(connect.SourceConnector); ok {
		return runSource(life, a, source, started)
	}
	return runSink(life, a, instance.(connect.SinkConnector), started)
}

func (a *attempt) clientID(role string) string { return "connector-" + role + "-" + a.job.ID.String() }

// named gives a client Connect's id for its role, unless the config has one.
func (a *attempt) named(config kafka.Config, role string) kafka.Config {
	if config.ClientID == "" {
		config.ClientID = a.clientID(role)
	}
	return config
}

func (a *attempt) noteTopic(topic string) {
	if a.host.Config.TrackTopics && a.running.Err() == nil {
		a.host.Stores.Statuses.NoteTopic(a.job.ID, topic)
	}
}
