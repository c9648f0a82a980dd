package connect

import (
	"context"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Guard returns call's error, or its panic as an error. The worker guards each of its
// own calls of a plugin. A panic in a goroutine from a bare go statement would end the
// worker, so plugins start theirs with [Group.Go] or [TaskEnv.Go].
func Guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a plugin has a bug; report this to its authors: panic: %v\n\n%s", cause, debug.Stack())
		}
	}()
	return call()
}

// Group runs goroutines that their starter waits for. Make one with [NewGroup].
type Group struct{ group *errgroup.Group }

// NewGroup returns a group, and a context that ends with the group's first error or its Wait.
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

// Go runs background work in a new goroutine, which the task must end in its Close.
// A panic there fails the task.
func (e *TaskEnv) Go(work func()) {
	if e.Supervisor == nil {
		go work()
		return
	}
	go func() {
		if err := Guard(func() error { work(); return nil }); err != nil {
			e.Supervisor.Fail(err)
		}
	}()
}
