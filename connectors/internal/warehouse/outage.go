package warehouse

import (
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	// warnAfter keeps the failures of a source that is just starting out of the log.
	warnAfter    = 10 * time.Second
	warnInterval = time.Minute
)

// Outage shows a failure that lasts in the log and in the task's trace. The task goes on landing records.
type Outage struct {
	Env *connect.TaskEnv
	// What is the thing that the task waits for.
	What string

	nextWarning time.Time
	// removeTrace is nil unless the last round has failed. The trace has been given cause at tracedAt.
	removeTrace func()
	cause       string
	tracedAt    time.Time
}

// Set takes the outcome of each round.
func (o *Outage) Set(err error, now time.Time) {
	switch {
	case err == nil:
		o.End()
	case o.removeTrace == nil:
		o.nextWarning = now.Add(warnAfter)
		o.trace(err, now)
	case !now.Before(o.nextWarning):
		o.nextWarning = now.Add(warnInterval)
		o.Env.Logger.Warn("The sink's tables may be out of date", "waiting_for", o.What, "error", err)
	case err.Error() != o.cause && now.Sub(o.tracedAt) >= warnInterval: // A new line takes a while to show, so change it seldom.
		o.End()
		o.trace(err, now)
	}
}

func (o *Outage) trace(err error, now time.Time) {
	o.cause, o.tracedAt = err.Error(), now
	o.removeTrace = o.Env.Waiting(o.What + "; the task goes on, but the tables may be out of date: " + o.cause)
}

// End takes the failure out of the trace.
func (o *Outage) End() {
	if o.removeTrace != nil {
		o.removeTrace()
		o.removeTrace = nil
	}
}
