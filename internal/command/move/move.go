// Package move is `millrace move`: it moves one connector between two Connect clusters, Java's or Millrace's.
// It keeps no state of its own. Each step follows from what the two clusters show, so a later run finishes an interrupted one.
package move

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// mover is one run of the command.
type mover struct {
	from, to *site
	wait     time.Duration
	confirm  func() (bool, error)
	out      io.Writer
	// config is the connector's once it has been read. Its secrets are kept out of errors, which may quote a Java worker.
	config connect.Props
}

func (m *mover) run(ctx context.Context) error {
	err := m.move(ctx)
	if err == nil {
		return nil
	}
	return errors.New(m.from.cluster.Worker.MaskText(m.from.connector+": "+err.Error(), m.config))
}

func (m *mover) move(ctx context.Context) error {
	from, to, err := m.look(ctx)
	if err != nil {
		return err
	}
	chosen, err := chooseCourse(from, to)
	if err != nil {
		return err
	}
	name := m.from.connector
	switch chosen {
	case alreadyThere:
		fmt.Fprintf(m.out, "%s is on %s already, and not on %s.\n", name, m.to, m.from)
		if to.state == failed {
			return notRunning(to)
		}
		return nil
	case cancelBackward:
		fmt.Fprintf(m.out, "A move of %s from %s to %s is unfinished. The plan is to cancel it, which leaves the connector on %[2]s.\n", name, m.to, m.from)
		return m.ifConfirmed(func() error { return cancel(ctx, m.to, m.from, markFor(to, from).state) })
	case backward:
		if err := m.moveTo(ctx, m.to, m.from, to, from); err != nil {
			return err
		}
		return fmt.Errorf("it is on %s, since an earlier run was moving it there; run the command again to move it", m.from)
	}
	return m.moveTo(ctx, m.from, m.to, from, to)
}

// look waits until a connector that no move has touched shows whether it is meant to run.
func (m *mover) look(ctx context.Context) (from, to view, err error) {
	for _, s := range []*site{m.from, m.to} {
		if err := s.cluster.API.Get(ctx, "/", &s.server); err != nil {
			return from, to, err
		}
		if !hasMoveRoutes(s.server) {
			return from, to, fmt.Errorf("%s runs Kafka Connect %s, and moving one connector needs the routes of 3.7 or later to stop it and set its offsets. "+
				"Switch the whole cluster instead: stop its workers, and run millrace worker with the same properties", s, s.server.Version)
		}
	}
	err = retry(ctx, func() (err error) {
		from, err = m.from.look(ctx)
		if err != nil {
			return err
		}
		to, err = m.to.look(ctx)
		if err == nil && from.exists && !from.mark.isSet() && !to.exists && from.state == changing {
			return fmt.Errorf("it is neither running, paused, stopped nor failed on %s; stop it there to move it as it is. %s", m.from, from.trace)
		}
		return err
	})
	return from, to, err
}

func (m *mover) ifConfirmed(act func() error) error {
	confirmed, err := m.confirm()
	if err != nil || !confirmed {
		fmt.Fprintln(m.out, "Nothing was changed.")
		return err
	}
	return act()
}

// moveTo shows the plan, and carries it out. at and copied are the views of origin and target.
func (m *mover) moveTo(ctx context.Context, origin, target *site, at, copied view) (err error) {
	t := &transfer{origin: origin, target: target, wait: m.wait, out: m.out}
	if copied.exists {
		fmt.Fprintf(m.out, "A move of %s from %s to %s is unfinished. The plan is to finish it.\n", origin.connector, origin, target)
	}
	if at.exists {
		t.plan, err = makePlan(ctx, origin, target, at)
		if t.plan != nil {
			m.config = t.plan.original
		}
		if err != nil && copied.exists {
			return fmt.Errorf("%w\nTo cancel the move instead, run the command with --from and --to swapped", err)
		} else if err != nil {
			return err
		}
		t.plan.print(m.out, origin, target, markFor(at, copied))
	} else {
		m.config, _ = target.cluster.API.Config(ctx, target.connector) // The steps meet the same error, and try again.
	}
	return m.ifConfirmed(func() error {
		err := t.run(ctx)
		if errors.Is(err, errFailedOnTarget) {
			return m.moveBack(ctx, t)
		}
		if err != nil {
			return err
		}
		result, err := t.result()
		if err == nil {
			fmt.Fprintf(m.out, "%s is on %s. It %s.\n", origin.connector, target, result)
		}
		return err
	})
}

// moveBack is a move in the other direction. It takes along whatever the copy has committed before it failed.
func (m *mover) moveBack(ctx context.Context, failure *transfer) (err error) {
	cause := notRunning(failure.outcome)
	back := &transfer{origin: failure.target, target: failure.origin, wait: m.wait, out: m.out}
	if first := failure.plan; first != nil {
		back.plan = &plan{original: first.config, config: first.original, isSink: first.isSink}
	} else {
		back.plan, err = makePlan(ctx, back.origin, back.target, failure.outcome)
	}
	if err == nil {
		err = back.run(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w\nIt could not be moved back: %w", cause, err)
	}
	result, err := back.result()
	if err != nil {
		return fmt.Errorf("%w\nIt was moved back, but %w", cause, err)
	}
	return fmt.Errorf("%w\nSo it was moved back to %s. It %s", cause, back.target, result)
}
