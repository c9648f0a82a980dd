package task

import (
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

func TestALongWaitShowsInTheTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reports []string
		r := &Runner{
			logger: slog.New(slog.DiscardHandler), metrics: new(Metrics).open(state.WorkID{}), pause: newPauseSwitch(false), running: t.Context(),
			job: Job{Report: func(s state.State, trace string) { reports = append(reports, string(s)+" "+trace) }},
		}
		wait := func(what string, lasting time.Duration) {
			defer r.Waiting(what)()
			time.Sleep(lasting)
		}
		r.report(state.Running, "")
		wait("a quick reply", stalledAfter-time.Second)
		wait("a slow reply", stalledAfter+time.Second)
		r.report(state.Restarting, "the cause")
		wait("a start", stalledAfter+time.Second)
		want := []string{"RUNNING ", "RUNNING Waiting since 2000-01-01T00:00:09Z for a slow reply", "RUNNING ", "RESTARTING the cause"}
		if !slices.Equal(reports, want) {
			t.Errorf("got %q\nwant %q", reports, want)
		}
	})
}
