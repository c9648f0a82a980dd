package cluster

import (
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/internal/kafka/group"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// view is the outcome of a finished rebalance. Nothing in it changes.
type view struct {
	generation *group.Generation
	// signed is whether the group signs its internal requests.
	signed          bool
	leaderURL       string
	leaderIsGuarded bool
	// configOffset is how far the leader had read the config topic.
	configOffset int64
	// delayedUntil, unless it is zero, is when a departed worker's work goes to the others.
	delayedUntil time.Time
	// owned is this worker's work.
	owned map[state.WorkID]bool
	// ownerURLs says where each connector and task runs. Only the leader knows it.
	ownerURLs map[state.WorkID]string
}

// currentView holds the latest view, or nil during a rebalance. The loop writes it, and any goroutine may read it.
type currentView struct {
	mu      sync.Mutex
	current *view
	// since is when current last changed.
	since   time.Time
	changed chan struct{}
}

func (c *currentView) publish(v *view) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if v != c.current {
		c.current, c.since = v, time.Now()
	}
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// latest returns the view, and since when it has been the current one.
func (c *currentView) latest() (current *view, since time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current, c.since
}

// watch returns the view, and a channel that is closed when it is replaced.
func (c *currentView) watch() (current *view, changed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.current, c.changed
}
