package compact

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
)

// Env is what the tables of one task share. It is safe for concurrent use.
type Env struct {
	Space  scratch.Space
	Logger *slog.Logger
	// A job that reads up to MaxInline bytes is done within the writer's commit.
	MaxInline int64
	Now       func() time.Time
	// Synchronous makes a simulation repeatable: work is done when it is started, and committed later as ever.
	Synchronous bool

	// These limit how many tables are compacted at once, and how many have their old snapshots removed.
	compacting, expiring chan struct{}
	// inlining limits the bytes that the jobs within commits read at once.
	inlining *semaphore.Weighted
}

const maxInlining = 4 << 20

// NewEnv returns an environment in which one table at a time is compacted.
func NewEnv(space scratch.Space, logger *slog.Logger) *Env {
	return &Env{
		Space: space, Logger: logger, MaxInline: 2 << 20, Now: time.Now,
		compacting: make(chan struct{}, 1), expiring: make(chan struct{}, 2), inlining: semaphore.NewWeighted(maxInlining),
	}
}

// background is a function that runs in a goroutine of its own.
type background struct {
	cancel context.CancelFunc
	done   chan struct{}
	group  *connect.Group
}

// start runs work once there is a free slot. The work outlives ctx, until it is stopped.
func (e *Env) start(ctx context.Context, slots chan struct{}, work func(context.Context) error) *background {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	group, _ := connect.NewGroup(ctx)
	b := &background{cancel: cancel, done: make(chan struct{}), group: group}
	group.Go(func() error {
		defer close(b.done)
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			return work(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if e.Synchronous {
		<-b.done
	}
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

// stop ends the work if it is running, and returns its error.
func (b *background) stop() error {
	b.cancel()
	return b.group.Wait()
}
