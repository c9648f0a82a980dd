package incremental

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mend"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
)

// pacer keeps a mend within its server's budget. The zero pacer, which any other job has, does nothing.
type pacer struct {
	budget       *mend.Budget
	shared       guardedState
	target       *target
	queueChanged <-chan struct{}
}

func (p pacer) spendSince(start time.Time) {
	if p.budget != nil {
		p.budget.Spend(start, time.Now())
	}
}

// wait returns when the budget allows a query, or with errTryAgain as soon as another table is to be read first.
func (p pacer) wait(ctx context.Context) error {
	for p.budget != nil {
		wait := p.budget.Wait(time.Now())
		if wait == 0 {
			break
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		case <-p.queueChanged:
			err := p.shared.atAnyBoundary(ctx, func(_ *stream.Boundary, st *state) error {
				if !st.scheduler.queue.isCurrent(p.target) {
					return errTryAgain
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
