package sink

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
)

var errRevoked = fmt.Errorf("%w: they were revoked", connect.ErrPartitionsLost)

// committer implements [connect.Committer].
type committer struct {
	deadLetters *deadLetters
	skips       *skips
	backlog     *Backlog
	// epochOf gives the leader epoch that goes with a commit, so that the next task can tell whether the partition still has the same records.
	epochOf func(connect.TopicPartition) int32

	// rebalancing is read-locked by each commit, and write-locked during a rebalance.
	rebalancing sync.RWMutex

	mu         sync.Mutex
	generation *group.Generation
	// failed is the error of a commit that was refused or has an unknown outcome. It stops
	// all later commits of the generation, since that one could still arrive after them.
	failed error
}

func (c *committer) begin(generation *group.Generation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.generation = generation
	c.failed = nil
}

func (c *committer) end() { c.begin(nil) }

func (c *committer) active() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.generation != nil
}

// suspend waits for the commits under way, and blocks later ones until resume. If it returns an error, it blocks nothing.
func (c *committer) suspend() error {
	c.rebalancing.Lock()
	err := c.failure()
	if err != nil {
		c.rebalancing.Unlock()
	}
	return err
}

// resume ends a suspend. generation is nil if the partitions are lost.
func (c *committer) resume(generation *group.Generation) {
	c.begin(generation)
	c.rebalancing.Unlock()
}

func (c *committer) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failed
}

func (c *committer) Commit(ctx context.Context, commits kafka.Commits) error {
	if len(commits) == 0 {
		return nil
	}
	if err := c.deadLetters.sync(ctx); err != nil {
		return err
	}
	if err := c.skips.storeBefore(ctx, commits); err != nil {
		return err
	}
	c.rebalancing.RLock()
	defer c.rebalancing.RUnlock()
	c.mu.Lock()
	generation, failed := c.generation, c.failed
	c.mu.Unlock()
	if generation == nil {
		return errRevoked
	}
	if failed != nil {
		return failed
	}
	epochs := make(kafka.Epochs, len(commits))
	for tp := range commits {
		epochs[tp] = c.epochOf(tp)
	}
	err := generation.Commit(ctx, commits, epochs)
	if err == nil {
		c.backlog.committed(commits)
	}
	if errors.Is(err, connect.ErrPartitionsLost) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.generation == generation {
			c.failed = err
		}
	}
	return err
}
