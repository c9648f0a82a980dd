package appender

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/config"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
)

// upkeep expires a task's tables, in a goroutine beside the writing.
type upkeep struct {
	env      *connect.TaskEnv
	interval time.Duration
	next     time.Time
	rounds   chan []*table
	cancel   func()
	done     chan struct{}
}

func newUpkeep(taskCtx context.Context, env *connect.TaskEnv, settings *config.Config, _ *spool.Pool) *upkeep {
	ctx, cancel := context.WithCancel(taskCtx)
	u := &upkeep{env: env, interval: min(settings.CommitInterval, time.Minute), rounds: make(chan []*table), cancel: cancel, done: make(chan struct{})}
	env.Go(func() {
		defer close(u.done)
		for {
			select {
			case <-ctx.Done():
				return
			case tables := <-u.rounds:
				u.round(ctx, tables)
			}
		}
	})
	return u
}

// tick starts a round if one is due and the last has ended.
func (u *upkeep) tick(tables []*table) {
	if time.Now().Before(u.next) {
		return
	}
	select {
	case u.rounds <- tables:
		u.next = time.Now().Add(u.interval)
	default:
	}
}

func (u *upkeep) round(ctx context.Context, tables []*table) {
	for _, t := range tables {
		err := t.handle.Upkeep(ctx)
		if err != nil && ctx.Err() == nil {
			u.env.Logger.Warn("the upkeep of a table has failed, and will be tried again", "table", t.handle.Name().String(), "error", err)
		}
	}
}

func (u *upkeep) stop() {
	u.cancel()
	<-u.done
}
