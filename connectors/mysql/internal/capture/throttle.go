package capture

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/internal/backoff"
)

// Throttle keeps a snapshot within its rows per second. One goroutine at a time may use it.
type Throttle struct {
	// Rate is 0 for no limit.
	Rate int
	due  time.Time
}

// Wait sleeps for as long as the rate allows for the rows that have just been read.
func (t *Throttle) Wait(ctx context.Context, rows int) error {
	if t.Rate == 0 {
		return nil
	}
	if earliest := time.Now().Add(-time.Second / 10); t.due.Before(earliest) { // A pause must not allow a burst afterwards.
		t.due = earliest
	}
	t.due = t.due.Add(time.Duration(rows) * time.Second / time.Duration(t.Rate))
	return backoff.Sleep(ctx, time.Until(t.due))
}
