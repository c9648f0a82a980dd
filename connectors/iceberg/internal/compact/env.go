package compact

import (
	"context"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
)

// Env is what the tables of one task share. It is safe for concurrent use.
type Env struct {
	Space  scratch.Space
	Logger *slog.Logger
	// A job that reads up to MaxInline bytes is done within the writer's commit.
	MaxInline int64
	// Now and Go are the clock and the go statement, which a simulation replaces.
	Now func() time.Time
	Go  func(func())

	// These limit how many tables are compacted at once, and how many have their old snapshots removed.
	compacting, expiring chan struct{}
}

// NewEnv returns an environment in which one table at a time is compacted.
func NewEnv(space scratch.Space, logger *slog.Logger) *Env {
	return &Env{
		Space: space, Logger: logger, MaxInline: 2 << 20, Now: time.Now, Go: func(f func()) { go f() },
		compacting: make(chan struct{}, 1), expiring: make(chan struct{}, 2),
	}
}

// background is a function that runs in a goroutine of its own.
type background struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// start runs work once there is a free slot. The work outlives ctx, until it is stopped.
func (e *Env) start(ctx context.Context, slots chan struct{}, work func(context.Context) error) *background {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	b := &background{cancel: cancel, done: make(chan struct{})}
	e.Go(func() {
		defer close(b.done)
		defer cancel()
		select {
		case slots <- struct{}{}:
			b.err = work(ctx)
			<-slots
		case <-ctx.Done():
			b.err = ctx.Err()
		}
	})
	return b
}

func (b *background) hasEnded() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

func (b *background) stop() {
	b.cancel()
	<-b.done
}
