package connect

import (
	"context"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Guard runs call, and turns a panic into an error. The worker calls plugins this way.
// It cannot catch a panic in a goroutine that a plain go statement started, which would
// crash the worker. So plugins start goroutines with [Group.Go] or [TaskEnv.Go].
func Guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a plugin has a bug; report this to its authors: panic: %v\n\n%s", cause, debug.Stack())
		}
	}()
	return call()
}

// Group runs goroutines and waits for them. Make one with [NewGroup].
type Group struct{ group *errgroup.Group }

// NewGroup returns a group, and a context that ends when one of its goroutines fails or Wait returns.
func NewGroup(ctx context.Context) (*Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	return &Group{group}, ctx
}

// SetLimit makes Go wait while n goroutines are running. Call it before Go.
func (g *Group) SetLimit(n int) { g.group.SetLimit(n) }

// Go runs work in a new goroutine. A panic there counts as its error.
func (g *Group) Go(work func() error) { g.group.Go(func() error { return Guard(work) }) }

// Wait returns the first error, once every goroutine has ended.
func (g *Group) Wait() error { return g.group.Wait() }

// Go runs background work in a new goroutine. The task's Close must stop that work.
// A panic in it fails the task.
func (e *TaskEnv) Go(work func()) {
	if e.Supervisor == nil {
		go work()
		return
	}
	go func() {
		err := Guard(func() error {
			work()
			return nil
		})
		if err != nil {
			e.Supervisor.Fail(err)
		}
	}()
}
