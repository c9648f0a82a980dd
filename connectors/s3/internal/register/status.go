package register

import (
	"errors"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
)

const (
	// maxNamed is how many tables the trace and the log name. The metric has them all.
	maxNamed = 5
	// slowRound is how long a round may take before it counts as an outage, as when a server hangs.
	slowRound = 30 * time.Second
)

// status shows what keeps the catalog from being up to date, in the task's trace, the log and the metrics.
type status struct {
	env            *connect.TaskEnv
	outage, tables warehouse.Outage
	delayed        connect.Gauge
	// failed has a gauge for each table that has ever failed.
	failed map[string]connect.Gauge
}

func newStatus(env *connect.TaskEnv) status {
	return status{
		env: env, failed: map[string]connect.Gauge{},
		outage:  warehouse.Outage{Env: env, What: "the catalog"},
		tables:  warehouse.Outage{Env: env, What: "the catalog to take some tables"},
		delayed: env.Metrics.Gauge("millrace_s3_catalog_delayed", "1 while the sink cannot keep its catalog up to date at all."),
	}
}

// startRound shows a round that takes long, until done is called.
func (s *status) startRound() (done func()) {
	endWait := s.env.Waiting("the catalog to answer, or the bucket to be listed for it; records land meanwhile")
	slow := time.AfterFunc(slowRound, func() { s.delayed.Set(1) })
	return func() {
		slow.Stop()
		endWait()
	}
}

// show takes the outcome of each round.
func (s *status) show(roundErr error, entries []*entry, now time.Time) {
	s.outage.Set(roundErr, now)
	s.delayed.Set(oneIf(roundErr != nil))
	var failures []error
	for _, e := range entries {
		if e.err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", e.name, e.err))
		}
		if e.err != nil && s.failed[e.name] == nil {
			s.failed[e.name] = s.env.Metrics.Gauge("millrace_s3_catalog_table_failed", "1 while the sink cannot keep a table in its catalog.", "table", e.name)
		}
		if gauge := s.failed[e.name]; gauge != nil {
			gauge.Set(oneIf(e.err != nil))
		}
	}
	if more := len(failures) - maxNamed; more > 0 {
		failures = append(failures[:maxNamed], fmt.Errorf("and %d more, which the metric millrace_s3_catalog_table_failed names", more))
	}
	s.tables.Set(errors.Join(failures...), now)
}

// clear is needed since the series outlast a restart of the task.
func (s *status) clear() {
	s.outage.End()
	s.tables.End()
	s.delayed.Set(0)
	for _, gauge := range s.failed {
		gauge.Set(0)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
