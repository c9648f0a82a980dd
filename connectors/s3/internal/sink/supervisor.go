package sink

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
)

// maxRequests bounds a task's concurrent requests to the store.
const maxRequests = 8

// supervisor coordinates a task's background goroutines. It limits their requests to the store,
// stops them all at the first error, and lets the task's own goroutine wait for their progress.
type supervisor struct {
	requests chan struct{} // a semaphore
	progress chan struct{} // wakes the task's goroutine

	mu      sync.Mutex
	failure error
}

func newSupervisor() *supervisor {
	return &supervisor{requests: make(chan struct{}, maxRequests), progress: make(chan struct{}, 1)}
}

// request runs send when fewer than maxRequests are running, unless the task has failed by then.
func (s *supervisor) request(ctx context.Context, send func() error) error {
	select {
	case s.requests <- struct{}{}:
		defer func() { <-s.requests }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.failed(); err != nil {
		return err
	}
	return send()
}

// fail keeps the first error, which stops all commits and uploads. It ignores
// an error after ctx has ended, since that only comes from the cancellation.
func (s *supervisor) fail(ctx context.Context, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && s.failure == nil && ctx.Err() == nil {
		s.failure = err
		s.reportProgress()
	}
}

func (s *supervisor) failed() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

func (s *supervisor) forgetFailure() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = nil
}

func (s *supervisor) reportProgress() { wake(s.progress) }

// await blocks the task's goroutine until background work has made done true.
func (s *supervisor) await(ctx context.Context, done func() bool) error {
	for {
		if err := s.failed(); err != nil || done() {
			return err
		}
		select {
		case <-s.progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// forEach works on up to maxRequests items at once, and stops at the first error.
func forEach[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := connect.NewGroup(ctx)
	group.SetLimit(maxRequests)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}

func wake(sleeper chan<- struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}
