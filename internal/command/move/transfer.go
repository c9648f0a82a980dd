package move

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
)

const (
	// patience is how long one step may take, with its retries. It outlasts a rebalance.
	patience     = 2 * time.Minute
	pollInterval = 500 * time.Millisecond
	// afterCommit is how long the copy must still run after its first commit, since a task that fails commits too.
	afterCommit = 2 * time.Second
)

// transfer carries out the steps of a move in one direction.
type transfer struct {
	origin, target *site
	// plan is nil if an earlier run has deleted the original.
	plan *plan
	// wait is how long the copy may take to make progress.
	wait time.Duration
	out  io.Writer

	progress progress
	// started is when the copy was started, with startOffsets. committed is when it first showed others.
	started, committed time.Time
	startOffsets       offsets
	// mark is the copy's, once there may be a copy.
	mark mark
	// mayBeDeleted means that a request to delete the original may have taken effect, or still may.
	mayBeDeleted bool
	// outcome is the last view of the copy before the move was finished or given up.
	outcome view
}

// errFailedOnTarget means that the connector has to be moved back.
var errFailedOnTarget = errors.New("the connector does not run on the target")

// run takes steps until the move is finished. If it cannot be, and the original is still there, it cancels the move.
func (t *transfer) run(ctx context.Context) error {
	t.progress = progress{done: map[step]bool{}}
	err := t.takeSteps(ctx)
	switch {
	case err == nil, errors.Is(err, errFailedOnTarget):
		return err
	case t.mayBeDeleted:
		return fmt.Errorf("%w\nRun the command again to finish the move", err)
	case !t.mark.isSet():
		return err
	}
	fmt.Fprintf(t.out, "The move cannot go on, so %s stays on %s.\n", t.origin.connector, t.origin)
	// An interrupt must not leave the connector stopped.
	if cancelErr := cancel(context.WithoutCancel(ctx), t.origin, t.target, t.mark.state); cancelErr != nil {
		return fmt.Errorf("%w\nUndoing the move has failed too, so run the command again: %w", err, cancelErr)
	}
	return err
}

func (t *transfer) takeSteps(ctx context.Context) error {
	var current step
	deadline := time.Now().Add(patience)
	for {
		next, err := t.takeStep(ctx, current)
		if next == finished || errors.Is(err, errFailedOnTarget) {
			return err
		}
		isNew := next != "" && next != current
		if isNew || next == awaitProgress {
			current, deadline = next, time.Now().Add(patience)
		}
		if isNew && err == nil { // The connector is stopped during most steps, so the next one follows at once.
			continue
		}
		if err == nil && time.Now().After(deadline) {
			err = fmt.Errorf("that has not happened in %v; check the connector's status on both clusters", patience)
		}
		if err != nil && (isRefusal(err) || time.Now().After(deadline)) {
			if current == "" {
				return err
			}
			return fmt.Errorf("at the step %q: %w", current, err)
		}
		if err := backoff.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// isRefusal reports whether a request has had no effect, and would have none if it were sent again. A worker answers
// 409 during a rebalance, 404 until it has heard of a new connector, and 5xx for much that passes.
func isRefusal(err error) bool {
	status := statusOf(err)
	return errors.As(err, new(refusal)) || status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden
}

// takeStep looks at both clusters, and does what that calls for.
func (t *transfer) takeStep(ctx context.Context, previous step) (step, error) {
	origin, err := t.origin.look(ctx)
	if err != nil {
		return "", err
	}
	target, err := t.target.look(ctx)
	if err != nil {
		return "", err
	}
	t.mayBeDeleted = t.mayBeDeleted || !origin.exists
	if t.progress.done[startCopy] {
		if t.committed.IsZero() && !maps.Equal(target.offsets, t.startOffsets) {
			t.committed = time.Now()
		}
		t.progress.advanced = !t.committed.IsZero() && time.Since(t.committed) >= afterCommit
		t.progress.waited = time.Since(t.started) >= t.wait
	}
	next, err := nextStep(origin, target, t.progress)
	if err != nil {
		t.mark = mark{} // Someone else has changed the connector, so it is left as it is.
		return "", err
	}
	if next != previous && next != finished {
		fmt.Fprintf(t.out, "%s%s.\n", strings.ToUpper(string(next[:1])), next[1:])
	}
	err = t.do(ctx, next, origin, target)
	t.progress.done[next] = t.progress.done[next] || err == nil
	return next, err
}

func (t *transfer) do(ctx context.Context, next step, origin, target view) error {
	switch next {
	case writeCopy:
		return t.writeCopy(ctx, origin, target)
	case stopOriginal:
		return t.origin.enter(ctx, stopped)
	case checkOffsets:
		if err := t.plan.checkUnchanged(ctx, t.origin); err != nil {
			return err
		}
		if !t.mark.back {
			origin.state = t.mark.state
		}
		return t.plan.checkState(ctx, t.origin, t.target, origin, true)
	case copyOffsets:
		return t.target.call(ctx, http.MethodPatch, "/offsets", origin.offsets.replacing(target.offsets), nil)
	case deleteOriginal:
		err := t.origin.call(ctx, http.MethodDelete, "", nil, nil)
		t.mayBeDeleted = t.mayBeDeleted || !isRefusal(err)
		return err
	case startCopy:
		if t.startOffsets == nil {
			t.startOffsets = target.offsets
		}
		t.started = time.Now()
		return t.target.enter(ctx, target.mark.state)
	case moveBack:
		t.outcome = target
		return errFailedOnTarget
	case removeMark:
		if !t.outcome.exists {
			t.outcome = target
		}
		t.progress.done[removeMark] = true // It restarts the tasks even if its reply is lost, so their states say no more.
		return t.target.removeMark(ctx)
	}
	return nil
}

func (t *transfer) writeCopy(ctx context.Context, origin, target view) (err error) {
	if t.plan == nil {
		return refuse("someone has created the connector on %s again; delete one of the two", t.origin)
	}
	m := markFor(origin, target)
	if m.state == changing {
		return fmt.Errorf("its state on %s is changing", t.origin)
	}
	t.mark = m
	config := withMark(t.plan.config, m)
	if target.exists { // The original's config or state may have changed since an earlier run.
		err = t.target.call(ctx, http.MethodPut, "/config", config, nil)
	} else {
		err = t.target.createStopped(ctx, config)
	}
	if err != nil {
		return err
	}
	return t.target.checkPlaceholders(ctx, config)
}

// result says how the connector is doing on the target, after a finished move.
func (t *transfer) result() (string, error) {
	at := t.outcome
	switch {
	case at.mark.state == stopped:
		return "is stopped", nil
	case at.state == paused:
		return "is paused", nil
	case at.state == running && maps.Equal(at.offsets, t.startOffsets):
		return fmt.Sprintf("runs, but has committed no new offset in %v. It may have nothing to read, or commit less often", t.wait), nil
	case at.state == running:
		return "runs, and has committed a new offset", nil
	}
	return "", notRunning(at)
}

func notRunning(at view) error {
	if at.state == failed {
		return fmt.Errorf("it has failed on %s: %s", at.address, at.trace)
	}
	return fmt.Errorf("its tasks have not started on %s within the time of --wait. %s", at.address, at.trace)
}

// cancel gives the original its state back, and then deletes the copy, whose mark is the only record of that state.
func cancel(ctx context.Context, origin, target *site, wanted state) error {
	err := retry(ctx, func() error {
		if err := origin.enter(ctx, wanted); err != nil {
			return err
		}
		status, err := connectapi.Connector{API: origin.cluster.API, Name: origin.connector}.Status(ctx)
		if err == nil && wanted != stopped && state(status.Connector.State) == stopped {
			return errors.New("the original is still stopped")
		}
		return err
	})
	if err != nil {
		return err
	}
	return retry(ctx, func() error {
		config, err := target.cluster.API.Config(ctx, target.connector)
		if err == nil && config[markKey] != "" {
			err = target.call(ctx, http.MethodDelete, "", nil, nil)
		}
		if statusOf(err) == http.StatusNotFound {
			return nil
		}
		return err
	})
}

// retry calls try until it succeeds, is refused, or has run out of patience.
func retry(ctx context.Context, try func() error) error {
	for deadline := time.Now().Add(patience); ; {
		err := try()
		if err == nil || isRefusal(err) || time.Now().After(deadline) || backoff.Sleep(ctx, pollInterval) != nil {
			return err
		}
	}
}
