package cut

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
)

// Ledger orders the commits and publications of one partition. Each cut carries
// a T, the objects to publish. It is for one goroutine at a time.
type Ledger[T any] struct {
	committed int64 // the offset that Kafka holds
	frontier  int64 // where the next cut starts
	replay    *Cut  // found in Kafka and not yet rebuilt
	queue     []sealed[T]
	recorded  bool // Kafka holds the cut at the head of the queue
	moved     bool // something other than a sink chose where reading starts
	stale     Span
}

type sealed[T any] struct {
	Cut
	objects T
}

// Action is the kind of a [Step].
type Action int

// The actions.
const (
	Rest Action = iota
	Commit
	Publish
)

// Step is the next thing to do for a partition. If it fails, or its outcome is
// not known, no other may follow: the next owner goes on from what Kafka holds.
type Step[T any] struct {
	Action Action
	// Cut is the one to record or publish, if any.
	Cut     Cut
	Commit  connect.Commit
	Objects T
}

// Resume starts from what the group last committed.
func Resume[T any](claim connect.Claim) (*Ledger[T], error) {
	found, err := parse(claim.Committed.Metadata)
	if err != nil {
		return nil, err
	}
	l := &Ledger[T]{committed: claim.Start, frontier: claim.Start}
	// Metadata under another offset was left by a tool that moved the offset.
	if found == nil || found.offset() != claim.Committed.Offset {
		l.moved = true
		return l, nil
	}
	// A cut that reading does not start within has no record left to duplicate.
	// One whose last records Kafka has lost can never be made again, so its objects stay as they are.
	if pending := found.Cut; pending != nil && pending.Start <= claim.Start && claim.Start < pending.End && pending.End <= claim.End-claim.Unseen {
		l.replay = pending
	}
	l.moved = l.replay == nil && claim.Start != claim.Committed.Offset
	if !l.moved {
		l.stale = found.Stale
	}
	return l, nil
}

// Moved reports whether reading starts anywhere but where a sink left off: for
// the first time, after a reset, or past a gap.
func (l *Ledger[T]) Moved() bool { return l.moved }

// Stale returns the first offsets of the objects that an earlier run left, and
// that are still to be replaced.
func (l *Ledger[T]) Stale() Span { return l.stale }

// SetStale changes what the commits from now on say is still to be replaced.
func (l *Ledger[T]) SetStale(stale Span) { l.stale = stale }

// Replay returns the cut that must be sealed again before any other.
func (l *Ledger[T]) Replay() *Cut { return l.replay }

// Seal queues a cut, and fills in its Start. It refuses one that differs from
// the cut being replayed, and then leaves objects with the caller.
func (l *Ledger[T]) Seal(c Cut, objects T) error {
	c.Start = l.frontier
	if l.replay != nil {
		if err := l.replay.sameAs(c); err != nil {
			return err
		}
		// It is committed again, which shows that this task is the owner.
		c, l.replay = *l.replay, nil
	}
	l.queue = append(l.queue, sealed[T]{c, objects})
	l.frontier = c.End
	return nil
}

func (c Cut) sameAs(again Cut) error {
	switch {
	case again.Records != c.Records:
		return fmt.Errorf("offsets %d to %d may be published already as %d records, but now give %d: "+
			"retention or compaction removed some, or the settings drop others than before",
			c.Start, c.End-1, c.Records, again.Records)
	case again.Layout != c.Layout:
		return fmt.Errorf("offsets %d to %d may be published already, but would now go to other objects: "+
			"the bucket, a transform or a setting that shapes object names has changed", c.Start, c.End-1)
	}
	return nil
}

// Skip notes that every record below position is sealed or dropped.
func (l *Ledger[T]) Skip(position int64) {
	if l.replay == nil {
		l.frontier = max(l.frontier, position)
	}
}

// Queued counts the cuts that are sealed and not yet published.
func (l *Ledger[T]) Queued() int { return len(l.queue) }

// Next returns what to do now. Recording a cut also commits the cut before it.
func (l *Ledger[T]) Next() Step[T] {
	switch {
	case len(l.queue) > 0 && l.recorded:
		return Step[T]{Action: Publish, Cut: l.queue[0].Cut, Objects: l.queue[0].objects}
	case len(l.queue) > 0:
		head := l.queue[0].Cut
		return Step[T]{Action: Commit, Cut: head, Commit: pendingCommit(head, l.stale)}
	case l.committed != l.frontier:
		return Step[T]{Action: Commit, Commit: RestingCommit(l.frontier, l.stale)}
	}
	return Step[T]{Action: Rest}
}

// Done notes that the step last returned by Next has succeeded.
func (l *Ledger[T]) Done(step Step[T]) {
	switch step.Action {
	case Commit:
		l.committed, l.recorded = step.Commit.Offset, step.Cut.Records > 0
	case Publish:
		l.stale = l.stale.after(step.Cut.End)
		l.queue[0] = sealed[T]{}
		l.queue, l.recorded = l.queue[1:], false
	case Rest:
	}
}

// Unpublished returns the objects of the cuts still queued.
func (l *Ledger[T]) Unpublished() []T {
	objects := make([]T, len(l.queue))
	for i, s := range l.queue {
		objects[i] = s.objects
	}
	return objects
}
