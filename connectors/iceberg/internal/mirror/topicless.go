package mirror

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/writer"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
)

// topiclessDelay spares most new tables a race with the task that is about to get their first records.
const topiclessDelay = 5 * time.Second

// errRecentlyWritten keeps a table from being planned with older definitions than its own task has.
var errRecentlyWritten = errors.New("a task has written the table in the last minute")

// topicless has task 0 keep, one at a time, the tables that have no topic and so no task. Most have never had a row.
type topicless struct {
	env     *connect.TaskEnv
	jobs    *jobs
	writers *writer.Env
	sources *sourceTables

	tables map[string]*topiclessTable
	// checked is the last sample in which none was due.
	checked *sample
	job     *job
}

type topiclessTable struct {
	state *warehouse.TableState
	// due is when state is to be written, or zero once it has been.
	due time.Time
}

func (e *topicless) tick(latest *sample, now time.Time) {
	if e.job != nil && !e.job.hasEnded() || latest == e.checked {
		return
	}
	if e.job != nil && e.job.err == nil {
		e.job.succeeded()
	}
	previous := e.tables
	e.tables, e.job = map[string]*topiclessTable{}, nil
	for name, state := range e.sources.model.Tables() {
		if slices.ContainsFunc(state.Topics, func(topic string) bool { return latest.ends[topic] != nil }) || e.sources.refusal(state) != nil {
			continue
		}
		t := previous[name]
		switch {
		case t == nil || !plansAlike(t.state, state):
			t = &topiclessTable{state: state, due: now.Add(topiclessDelay)}
		case e.job == nil && !t.due.IsZero() && now.After(t.due):
			t.due = now.Add(maxRetryDelay)
			e.start(t, latest.untilOf(state))
		}
		e.tables[name] = t
	}
	if e.job == nil {
		e.checked = latest
	}
}

func (e *topicless) start(t *topiclessTable, completeUntil time.Time) {
	isTopic := e.sources.isTopic()
	e.job = e.jobs.start(e.jobs.large, func(ctx context.Context) error {
		err := writeTopicless(ctx, e.writers, t.state, isTopic, completeUntil)
		if err != nil && ctx.Err() == nil && !errors.Is(err, errRecentlyWritten) {
			e.env.WarnOnce("The table " + t.state.Name + ", which has no topic, cannot be written: " + err.Error())
		}
		return err
	}, func() { t.due = time.Time{} })
}

func writeTopicless(ctx context.Context, env *writer.Env, state *warehouse.TableState, isTopic func(string) bool, completeUntil time.Time) error {
	w, contents, err := writer.Load(ctx, env, state.Name, isTopic)
	switch {
	case err != nil, contents.Stored == nil && isGone(state):
		return err
	case len(contents.Offsets) > 0 && time.Since(contents.Updated) < time.Minute:
		return errRecentlyWritten
	}
	defer w.Close()
	d := draft{previous: contents.Stored}
	err = d.follow(state, nil, false)
	status := writer.Status{CompleteUntil: completeUntil, Suspicion: d.suspicion(time.Now())}
	if err != nil || !d.isReshaped && (status.Suspicion == "") == (contents.Status.Suspicion == "") {
		return err
	}
	if err := w.Apply(ctx, d.steps[0]); err != nil {
		return err
	}
	_, err = w.Commit(ctx, writer.Commit{Status: status, Losses: d.losses})
	return err
}

func (e *topicless) wait() {
	if e.job != nil {
		<-e.job.done
	}
}
