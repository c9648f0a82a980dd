package compare

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

const roundInterval = time.Second

// checkpoint ties Kafka to the binlog: every record before ends is of a change before head, which was read later.
type checkpoint struct {
	ends kafka.Offsets
	head connect.LogPosition
	// isLast means that it was taken after the time of the comparison was over.
	isLast bool
}

// matchedAt is how far Java had come through our records at some time.
type matchedAt struct {
	number int64
	at     time.Time
}

// rounds reads Java's topics once a second, and works out which of the waiting records can no longer be matched.
type rounds struct {
	live   *liveConnector
	topics *javaTopics
	output *output
	board  *board
	// wait is how long either side may take to catch up at the end.
	wait time.Duration

	horizon horizon
	// next is the checkpoint that our source has yet to pass.
	next    *checkpoint
	history []matchedAt
}

var errTooMany = errors.New("the comparison has ended early, since too many records of both sides have no match")

// run ends when both sides have caught up with the deadline, or have had their time for that.
func (r *rounds) run(ctx context.Context, deadline time.Time) error {
	for isOver, isPassed := false, false; time.Now().Before(deadline.Add(r.wait)); {
		now := r.board.standing()
		if now.oursFull && now.javaFull {
			return errTooMany
		}
		if !isPassed {
			r.horizon.due = now.oursAdded
		}
		isOver = isOver || time.Now().After(deadline)
		passedLast, err := r.round(ctx, now, isOver)
		if err != nil {
			return err
		}
		isPassed = isPassed || passedLast
		r.noteProgress(r.board.standing().oursMatched, time.Now())
		isWaiting := r.board.tidy(r.horizon)
		if isPassed && !isWaiting {
			return nil
		}
		if err := backoff.Sleep(ctx, roundInterval); err != nil {
			return err
		}
	}
	r.horizon.silent = time.Since(r.topics.lastRecord) > r.wait/2 && !r.board.standing().javaFull && r.live.isRunning(ctx)
	return nil
}

// round reports whether it has passed the last checkpoint.
func (r *rounds) round(ctx context.Context, now standing, isOver bool) (passedLast bool, _ error) {
	if r.next != nil {
		isReached, err := r.next.head.ReachedBy(now.offset)
		if err == nil && isReached {
			r.output.caughtUp.Store(true)
			isReached, err = r.topics.readTo(ctx, r.next.ends)
		}
		if err != nil {
			return false, err
		}
		if isReached {
			r.horizon.passed, passedLast, r.next = r.next.ends, r.next.isLast, nil
		}
	}
	ours := r.board.ourTopics()
	ends, err := r.topics.ends(ctx)
	if err != nil {
		return false, err
	}
	if r.next == nil {
		head, err := r.live.database.End(ctx)
		if err != nil {
			return false, err
		}
		r.next = &checkpoint{maps.Clone(ends), head, isOver}
	}
	// Which fields to ignore in a topic is known only from one of our own records. So any other topic waits for the checkpoint.
	slices.Sort(ours)
	maps.DeleteFunc(ends, func(tp connect.TopicPartition, _ int64) bool {
		_, isKnown := slices.BinarySearch(ours, tp.Topic)
		return !isKnown
	})
	_, err = r.topics.readTo(ctx, ends)
	return passedLast, err
}

// noteProgress counts a record of ours as overtaken only some time after a later one has matched, since Java writes its partitions independently.
func (r *rounds) noteProgress(matched int64, now time.Time) {
	r.history = append(r.history, matchedAt{matched, now})
	for len(r.history) > 0 && now.Sub(r.history[0].at) >= r.wait/2 {
		r.horizon.overtaken, r.history = r.history[0].number, r.history[1:]
	}
}
