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
	backlog     *Backlog

	// gate is shared by the commits under way, and held alone through a rebalance.
	gate sync.RWMutex

	mu sync.Mutex
	// epochs go with the commits, so that a successor can tell whether the partition still has the same records.
	epochs     kafka.Epochs
	generation *group.Generation
	// refusal stops all commits of the generation once one has an unknown
	// outcome, since that one could still land after them.
	refusal error
}

func (c *committer) begin(generation *group.Generation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.generation, c.refusal = generation, nil
}

func (c *committer) end() { c.begin(nil) }

func (c *committer) active() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.generation != nil
}

// suspend waits for the commits under way, and holds later ones until resume. After an error, nothing is held.
func (c *committer) suspend() error {
	c.gate.Lock()
	err := c.failure()
	if err != nil {
		c.gate.Unlock()
	}
	return err
}

// resume takes nil if the partitions are lost.
func (c *committer) resume(generation *group.Generation) {
	c.begin(generation)
	c.gate.Unlock()
}

func (c *committer) setEpoch(tp connect.TopicPartition, epoch int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epochs[tp] = epoch
}

func (c *committer) epoch(tp connect.TopicPartition) int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if epoch, known := c.epochs[tp]; known {
		return epoch
	}
	return kafka.NoEpoch
}

func (c *committer) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refusal
}

func (c *committer) Commit(ctx context.Context, commits kafka.Commits) error {
	if len(commits) == 0 {
		return nil
	}
	if err := c.deadLetters.sync(ctx); err != nil {
		return err
	}
	c.gate.RLock()
	defer c.gate.RUnlock()
	c.mu.Lock()
	generation, refusal := c.generation, c.refusal
	c.mu.Unlock()
	if generation == nil {
		return errRevoked
	}
	if refusal != nil {
		return refusal
	}
	epochs := make(kafka.Epochs, len(commits))
	for tp := range commits {
		epochs[tp] = c.epoch(tp)
	}
	err := generation.Commit(ctx, commits, epochs)
	if err == nil {
		c.backlog.committed(commits)
	}
	if errors.Is(err, connect.ErrPartitionsLost) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.generation == generation {
			c.refusal = err
		}
	}
	return err
}
