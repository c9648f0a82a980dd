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

// outage shows a failure that lasts in the log and in the task's trace. The task goes on landing records.
type outage struct {
	env *connect.TaskEnv
	// what is the thing that the task waits for.
	what string

	nextWarning time.Time
	// removeTrace is nil unless the last round has failed.
	removeTrace func()
}

// set takes the outcome of each round.
func (o *outage) set(err error, now time.Time) {
	switch {
	case err == nil:
		o.end()
	case o.removeTrace == nil:
		o.nextWarning = now.Add(warnAfter)
		o.removeTrace = o.env.Waiting(o.what + "; records land meanwhile, but the tables may be out of date: " + err.Error())
	case !now.Before(o.nextWarning):
		o.nextWarning = now.Add(warnInterval)
		o.env.Logger.Warn("The sink's tables may be out of date", "waiting_for", o.what, "error", err)
	}
}

func (o *outage) end() {
	if o.removeTrace != nil {
		o.removeTrace()
		o.removeTrace = nil
	}
}
