package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/internal/backoff"
)

// confirmInterval is the least time between two looks at a history, however often a sink gets records.
const confirmInterval = 50 * time.Millisecond

// awaitRound confirms the definitions for whoever asks, until the delay has passed or they have changed.
func awaitRound(ctx context.Context, f *follower, delay time.Duration) error {
	due := time.Now().Add(delay)
	for time.Now().Before(due) && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(due)):
		case <-f.wanted:
			_ = backoff.Sleep(ctx, time.Until(f.view.Load().defined.Add(confirmInterval))) // An ended ctx is returned below.
			confirmCtx, cancel := context.WithTimeout(ctx, sourceTimeout)
			confirmed := f.confirm(confirmCtx, time.Now())
			cancel()
			if !confirmed {
				return ctx.Err()
			}
		}
	}
	return ctx.Err()
}

// confirm advances the view's defined with one look at the history. It reports false if that takes a round.
func (f *follower) confirm(ctx context.Context, now time.Time) bool {
	if f.definitions == nil || f.upstream.ConfigVersion(f.connector) != f.configVersion {
		return false
	}
	gaps, err := f.source.Database.Gaps(ctx)
	if err != nil || gaps.Definitions != *f.definitions {
		return false
	}
	next := *f.view.Load()
	next.defined, next.undefined = now, nil
	f.publish(&next)
	return true
}

// await is for one goroutine besides the follower's own. It returns nil once the view is defined beyond a time.
func (f *follower) await(ctx context.Context, since time.Time) error {
	for {
		switch view := f.view.Load(); {
		case view.defined.After(since):
			return nil
		case view.undefined != nil:
			return view.undefined
		}
		signal(f.wanted)
		select {
		case <-f.published:
		case <-ctx.Done():
			return fmt.Errorf("the tables of %s have not been read in time: %w", f.connector, ctx.Err())
		}
	}
}
