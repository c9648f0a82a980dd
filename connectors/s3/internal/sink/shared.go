package sink

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
)

const (
	// maxRequests bounds a task's concurrent requests to the store.
	maxRequests = 8
	// maxPacking bounds the blocks being encoded, whose working memory is outside the budget.
	maxPacking = 2
)

// shared is what a task's goroutines have in common.
type shared struct {
	config  *Config
	env     *connect.SinkEnv
	store   store.Store
	metrics metrics
	pool    *spool.Pool
	commits *commitQueue

	requests chan struct{}
	packing  chan struct{}
	progress chan struct{} // wakes the task's goroutine

	mu      sync.Mutex
	failure error
}

// request runs send in its turn, unless the task has failed by then.
func (s *shared) request(ctx context.Context, send func() error) error {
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

// fail stops all commits and uploads for the first error, unless it only comes
// from cancelling ctx.
func (s *shared) fail(ctx context.Context, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && s.failure == nil && ctx.Err() == nil {
		s.failure = err
		s.signal()
	}
}

func (s *shared) failed() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

func (s *shared) forgetFailure() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = nil
}

func (s *shared) signal() { wake(s.progress) }

// await holds up the task's goroutine until background work has made done true.
func (s *shared) await(ctx context.Context, done func() bool) error {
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

// forEach works on as many items at once as the store is sent requests, up to the first error.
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
