package mirror

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/writer"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
	"github.com/millrace-cdc/millrace/internal/table"
)

// emptyDelay spares most new tables a race with the task that is about to get their first records.
const emptyDelay = 5 * time.Second

// emptyTables creates and alters, one at a time, the tables that have no topic yet, and so no task.
type emptyTables struct {
	// due holds when each definition is to be written, and the zero time once it has been.
	due map[*table.Table]time.Time
	// checked is the last sample in which none was due.
	checked *sample
	job     *job
}

func (e *emptyTables) tick(t *Task, now time.Time) {
	if e.job != nil && !e.job.hasEnded() || t.sampler.latest == e.checked {
		return
	}
	if e.job != nil && e.job.err == nil {
		e.job.succeeded()
	}
	latest, due := t.sampler.latest, map[*table.Table]time.Time{}
	e.job = nil
	for _, state := range t.sources.model.Tables() {
		hasTopic := slices.ContainsFunc(state.Topics, func(topic string) bool { return latest.ends[topic] != nil })
		if hasTopic || t.tables[state.Name] != nil || t.sources.refusal(state) != nil || isGone(state) {
			continue
		}
		at, known := e.due[state.Table]
		switch {
		case !known:
			at = now.Add(emptyDelay)
		case e.job == nil && !at.IsZero() && now.After(at):
			at = now.Add(maxRetryDelay)
			e.start(t, state, latest.untilOf(state))
		}
		due[state.Table] = at
	}
	e.due = due
	if e.job == nil {
		e.checked = latest
	}
}

func (e *emptyTables) start(t *Task, state *warehouse.TableState, completeUntil time.Time) {
	isTopic := t.isTopic()
	e.job = t.jobs.start(t.jobs.small, func(ctx context.Context) error {
		err := writeEmpty(ctx, t.writers, state, isTopic, completeUntil)
		if err != nil && ctx.Err() == nil {
			t.env.WarnOnce("The table " + state.Name + ", which has no rows yet, cannot be written: " + err.Error())
		}
		return err
	}, func() { e.due[state.Table] = time.Time{} })
}

// writeEmpty leaves a table alone that has ever had a partition.
func writeEmpty(ctx context.Context, env *writer.Env, state *warehouse.TableState, isTopic func(string) bool, completeUntil time.Time) error {
	w, contents, err := writer.Load(ctx, env, state.Name, isTopic)
	if err != nil || len(contents.Offsets) > 0 {
		return err
	}
	defer w.Close()
	d := draft{previous: contents.Stored}
	if err := d.follow(state, nil, false); err != nil || !d.isReshaped {
		return err
	}
	if err := w.Apply(ctx, d.steps[0]); err != nil {
		return err
	}
	_, err = w.Commit(ctx, writer.Commit{Status: writer.Status{CompleteUntil: completeUntil}})
	return err
}

func (e *emptyTables) wait() {
	if e.job != nil {
		<-e.job.done
	}
}
