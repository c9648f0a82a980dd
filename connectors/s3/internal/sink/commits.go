package sink

import (
	"context"
	"fmt"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	maxCommitRequests = 4
	// maxCommitBatch keeps a request well within the megabyte that the offsets topic takes at once.
	maxCommitBatch = 500
)

// commitQueue limits the commit requests in flight, and lets the partitions that wait share one request. A
// scheduled rotation brings all of a task's partitions here at the same moment.
type commitQueue struct {
	env   *connect.SinkEnv
	slots chan struct{} // a semaphore for maxCommitRequests

	mu      sync.Mutex
	filling *commitBatch // the batch that waiting partitions join, or nil
}

type commitBatch struct {
	commits map[connect.TopicPartition]connect.Commit
	done    chan struct{}
	err     error
}

func newCommitQueue(env *connect.SinkEnv) *commitQueue {
	return &commitQueue{env: env, slots: make(chan struct{}, maxCommitRequests)}
}

// commit is for one goroutine per partition. Even if ctx ends, it returns only when the request that carries
// its commit has ended. Otherwise that commit could later overwrite one by the partition's next owner.
func (q *commitQueue) commit(ctx context.Context, tp connect.TopicPartition, commit connect.Commit) error {
	select {
	case q.slots <- struct{}{}:
		defer func() { <-q.slots }()
		return q.env.Committer.Commit(ctx, map[connect.TopicPartition]connect.Commit{tp: commit})
	default:
	}
	batch, first := q.join(tp, commit)
	if first {
		q.send(ctx, batch)
	}
	<-batch.done
	return batch.err
}

func (q *commitQueue) join(tp connect.TopicPartition, commit connect.Commit) (_ *commitBatch, first bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	first = q.filling == nil || len(q.filling.commits) == maxCommitBatch
	if first {
		q.filling = &commitBatch{commits: map[connect.TopicPartition]connect.Commit{}, done: make(chan struct{})}
	}
	q.filling.commits[tp] = commit
	return q.filling, first
}

func (q *commitQueue) send(ctx context.Context, batch *commitBatch) {
	defer close(batch.done)
	q.slots <- struct{}{}
	defer func() { <-q.slots }()
	q.mu.Lock()
	if q.filling == batch {
		q.filling = nil
	}
	q.mu.Unlock()
	// ctx is the first partition's. If it ends, the others must learn that the outcome of their commits is unknown.
	batch.err = q.env.Committer.Commit(ctx, batch.commits)
	if batch.err != nil && ctx.Err() != nil {
		batch.err = fmt.Errorf("%w: %w", connect.ErrPartitionsLost, batch.err)
	}
}
