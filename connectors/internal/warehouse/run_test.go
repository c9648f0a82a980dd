package warehouse

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// shown is a task's supervisor and metrics. It holds the waits under way, and the gauges that are not 0.
type shown struct {
	connect.Metrics
	t     *testing.T
	lines sync.Map
}

func (s *shown) Fail(err error) { s.t.Error(err) }

func (s *shown) Waiting(what string) (done func()) {
	s.lines.Store(what, true)
	return func() { s.lines.Delete(what) }
}

func (s *shown) Gauge(name, _ string, labels ...string) connect.Gauge {
	return shownGauge{s, fmt.Sprint(name, labels)}
}

type shownGauge struct {
	shown *shown
	line  string
}

func (g shownGauge) Set(value float64) {
	g.shown.lines.Delete(g.line)
	if value != 0 {
		g.shown.lines.Store(g.line, true)
	}
}

func (s *shown) expect(texts ...string) {
	s.t.Helper()
	var lines []string
	for line := range s.lines.Range {
		lines = append(lines, fmt.Sprint(line))
	}
	for _, text := range texts {
		if !strings.Contains(strings.Join(lines, "\n"), text) {
			s.t.Errorf("%q is not in %q", text, lines)
		}
	}
	if len(lines) != len(texts) {
		s.t.Errorf("the task shows %q, want %q", lines, texts)
	}
}

func TestARunningLoopShowsAnOutageAndGoesOnAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s := newWorld(t, nil, nil, "orders"), &shown{t: t}
		w.truncate("orders")
		w.dropPartition("orders", 1)
		recovers := time.Now().Add(time.Minute)
		w.request = func(method string) error {
			if method == "OpenSource" && time.Now().Before(recovers) {
				return errDown
			}
			return nil
		}
		loop := w.start(t).loop
		loop.options.Env.Supervisor, loop.options.Env.Metrics = s, s
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { loop.Run(ctx) })

		if err := loop.AwaitFloors(ctx, time.Now()); err == nil || !strings.Contains(err.Error(), "east: it is down") {
			t.Errorf("markers wait for %v", err)
		}
		synctest.Wait()
		s.expect("the tables and gaps of east", "millrace_sink_table_suspect[source east table  kind unknown]")

		time.Sleep(time.Until(recovers) + maxRetryDelay)
		if err := loop.AwaitFloors(ctx, time.Now()); err != nil {
			t.Error(err)
		}
		synctest.Wait()
		s.expect("suspect[source east table shop.orders kind mending]", "followed[source east table shop.orders]")

		stop()
		running.Wait()
		s.expect()
		expectFloorOfOrders(t, w, w.tables["orders"].gaps.Emptied)
	})
}
