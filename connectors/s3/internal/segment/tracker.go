package segment

import (
	"github.com/millrace-cdc/millrace/connect"
)

// Tracker decides in which order one partition's segments are recorded, published and committed.
// T is the type of a segment's objects. It is for one goroutine at a time.
type Tracker[T any] struct {
	committed int64    // the offset that Kafka holds
	nextStart int64    // where the next segment starts
	replay    *Segment // the pending segment that was found in Kafka, until it has been built again
	queue     []queued[T]
	recorded  bool  // Kafka holds the segment at the head of the queue
	moved     bool  // something other than a sink chose where reading starts
	stale     Range // see Stale
}

type queued[T any] struct {
	Segment
	objects T
}

// Action is the kind of a [Step].
type Action int

// The actions.
const (
	Idle Action = iota
	Commit
	Publish
)

// Step is the next thing to do for a partition. If it fails, or its outcome is not known,
// no other step may follow: the partition's next owner goes on from what Kafka holds.
type Step[T any] struct {
	Action Action
	// Segment is the one to record or publish, if any.
	Segment Segment
	Commit  connect.Commit
	Objects T
}

// Resume starts from what the group last committed.
func Resume[T any](claim connect.Claim) (*Tracker[T], error) {
	found, err := parseCommitMetadata(claim.Committed.Metadata)
	if err != nil {
		return nil, err
	}
	t := &Tracker[T]{committed: claim.Start, nextStart: claim.Start}
	// Metadata under another offset was left by a tool that moved the offset.
	if found == nil || found.offset() != claim.Committed.Offset {
		t.moved = true
		return t, nil
	}
	if pending := found.Segment; pending != nil {
		// If reading starts outside the segment, none of its records can be duplicated.
		startsWithin := pending.Start <= claim.Start && claim.Start < pending.End
		// If Kafka has lost the segment's last records, it can never be built again, and its objects stay as they are.
		intact := pending.End <= claim.End-claim.Unseen
		if startsWithin && intact {
			t.replay = pending
		}
	}
	t.moved = t.replay == nil && claim.Start != claim.Committed.Offset
	if !t.moved {
		t.stale = found.Stale
	}
	return t, nil
}

// Moved reports whether reading starts anywhere but where a sink left off: for
// the first time, after a reset, or past a gap.
func (t *Tracker[T]) Moved() bool { return t.moved }

// Stale returns the range of offsets in which the objects start that an earlier run
// left, and that are still to be replaced.
func (t *Tracker[T]) Stale() Range { return t.stale }

// SetStale changes the stale range that later commits carry.
func (t *Tracker[T]) SetStale(stale Range) { t.stale = stale }

// Replay returns the pending segment that must be built again before any other, or nil.
func (t *Tracker[T]) Replay() *Segment { return t.replay }

// Enqueue adds a finished segment to the queue, and fills in its Start. It refuses one that differs from
// the segment being replayed, and then leaves objects with the caller.
func (t *Tracker[T]) Enqueue(s Segment, objects T) error {
	s.Start = t.nextStart
	if t.replay != nil {
		if err := t.replay.checkReplay(s); err != nil {
			return err
		}
		// The segment is committed again, which proves that this task still owns the partition.
		s = *t.replay
		t.replay = nil
	}
	t.queue = append(t.queue, queued[T]{s, objects})
	t.nextStart = s.End
	return nil
}

// Skip says that every record below position is in a queued segment, or was dropped.
func (t *Tracker[T]) Skip(position int64) {
	if t.replay == nil {
		t.nextStart = max(t.nextStart, position)
	}
}

// Queued counts the segments that are queued and not yet published.
func (t *Tracker[T]) Queued() int { return len(t.queue) }

// Next returns what to do now. Recording a segment also commits the segment before it.
func (t *Tracker[T]) Next() Step[T] {
	switch {
	case len(t.queue) > 0 && t.recorded:
		return Step[T]{Action: Publish, Segment: t.queue[0].Segment, Objects: t.queue[0].objects}
	case len(t.queue) > 0:
		head := t.queue[0].Segment
		return Step[T]{Action: Commit, Segment: head, Commit: pendingCommit(head, t.stale)}
	case t.committed != t.nextStart:
		return Step[T]{Action: Commit, Commit: IdleCommit(t.nextStart, t.stale)}
	}
	return Step[T]{Action: Idle}
}

// Done says that the step last returned by Next has succeeded.
func (t *Tracker[T]) Done(step Step[T]) {
	switch step.Action {
	case Commit:
		t.committed = step.Commit.Offset
		t.recorded = step.Segment.Records > 0
	case Publish:
		t.stale = t.stale.after(step.Segment.End)
		t.queue[0] = queued[T]{}
		t.queue = t.queue[1:]
		t.recorded = false
	case Idle:
	}
}

// Unpublished returns the objects of the segments still queued.
func (t *Tracker[T]) Unpublished() []T {
	objects := make([]T, len(t.queue))
	for i, s := range t.queue {
		objects[i] = s.objects
	}
	return objects
}
