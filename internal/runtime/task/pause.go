package task

import (
	"context"
	"sync"
)

// PauseSwitch is a flag that goroutines can wait on.
type PauseSwitch struct {
	mu      sync.Mutex
	paused  bool
	flipped chan struct{}
}

func newPauseSwitch(paused bool) *PauseSwitch {
	return &PauseSwitch{paused: paused, flipped: make(chan struct{})}
}

func (p *PauseSwitch) set(paused bool) (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	changed = p.paused != paused
	if changed {
		close(p.flipped)
		p.paused = paused
		p.flipped = make(chan struct{})
	}
	return changed
}

// Get reports whether the task is paused, and returns a channel that closes at the next change.
func (p *PauseSwitch) Get() (paused bool, flipped <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.paused, p.flipped
}

// Wait returns once the task is not paused, or with an error if ctx has ended.
func (p *PauseSwitch) Wait(ctx context.Context) error {
	for {
		paused, flipped := p.Get()
		if !paused || ctx.Err() != nil {
			return ctx.Err()
		}
		select {
		case <-flipped:
		case <-ctx.Done():
		}
	}
}
