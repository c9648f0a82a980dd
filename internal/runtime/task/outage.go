package task

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// slowRequest is how long a plugin's request may take before it counts as an outage.
const slowRequest = 3 * time.Second

// outage shows a task as RESTARTING while one goroutine's transforms or converters
// wait for a service. The task does not really restart, so a snapshot does not start over.
type outage struct{ attempt *Attempt }

// call runs a request, and shows an outage if it is slow. After a retriable error the outage stays shown.
func (o *outage) call(service string, request func(context.Context) error) error {
	shown := make(chan struct{})
	timer := time.AfterFunc(slowRequest, func() {
		defer close(shown)
		if !o.isShown() { // an earlier request's error says more
			o.show(fmt.Sprintf("%s has not answered for %s; the task goes on when it does", service, slowRequest))
		}
	})
	err := request(o.attempt.RunCtx)
	if !timer.Stop() {
		<-shown
	}
	if !connect.IsRetriable(err) {
		o.end()
	}
	return err
}

func (o *outage) isShown() bool {
	o.attempt.mu.Lock()
	defer o.attempt.mu.Unlock()
	return o.attempt.outages[o] != ""
}

func (o *outage) end() { o.show("") }

func (o *outage) show(cause string) {
	a := o.attempt
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.outages[o] == cause || a.RunCtx.Err() != nil {
		return
	}
	if cause == "" {
		delete(a.outages, o)
	} else {
		a.outages[o] = cause
		a.remember(cause, nil)
		a.Logger.Warn("the task waits out an outage", "error", cause)
	}
	if len(a.outages) == 0 {
		a.reportLocked(state.Running, "")
	} else {
		a.reportLocked(state.Restarting, distinctLines(maps.Values(a.outages)))
	}
}
