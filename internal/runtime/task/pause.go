package task

import (
	"context"
	"sync"
)

// pauseSwitch is a flag that goroutines can wait on.
type pauseSwitch struct {
	mu      sync.Mutex
	paused  bool
	flipped chan struct{}
}

func newPauseSwitch(paused bool) *pauseSwitch {
	return &pauseSwitch{paused: paused, flipped: make(chan struct{})}
}

func (p *pauseSwitch) set(paused bool) (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	changed = p.paused != paused
	if changed {
		close(p.flipped)
		p.paused, p.flipped = paused, make(chan struct{})
	}
	return changed
}

// get also returns a channel that closes at the next change.
func (p *pauseSwitch) get() (paused bool, flipped <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.paused, p.flipped
}

// wait returns once the task is not paused, or with an error if ctx has ended.
func (p *pauseSwitch) wait(ctx context.Context) error {
	for {
		paused, flipped := p.get()
		if !paused || ctx.Err() != nil {
			return ctx.Err()
		}
		select {
		case <-flipped:
		case <-ctx.Done():
		}
	}
}
