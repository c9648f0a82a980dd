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
		r := newStatus(slog.New(slog.DiscardHandler), false, func(s state.State, trace string) { reports = append(reports, string(s)+" "+trace) })
		wait := func(what string, length time.Duration) {
			defer r.Waiting(what)()
			time.Sleep(length)
		}
		r.Report(state.Running, "")
		wait("a quick reply", StalledAfter-time.Second)
		wait("a slow reply", StalledAfter+time.Second)
		r.Report(state.Restarting, "the cause")
		wait("a start", StalledAfter+time.Second)
		want := []string{"RUNNING ", "RUNNING Waiting since 2000-01-01T00:00:09Z for a slow reply", "RUNNING ", "RESTARTING the cause"}
		if !slices.Equal(reports, want) {
			t.Errorf("got %q\nwant %q", reports, want)
		}
	})
}
