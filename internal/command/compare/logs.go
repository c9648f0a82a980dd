package compare

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
)

// privateLogs opens topics that a task can read, and appends to only in memory. It creates none.
type privateLogs struct{ kafka connect.LogOpener }

func (p privateLogs) OpenLog(ctx context.Context, config connect.LogConfig) (connect.Log, error) {
	config.Create = nil
	log, err := p.kafka.OpenLog(ctx, config)
	if err != nil {
		return nil, err
	}
	return &privateLog{stored: log}, nil
}

// privateLog is a topic up to where it ended at the first reading, followed by the task's own records.
// What the live connector appends later is left out, since the task comes to the same DDL itself.
type privateLog struct {
	mu     sync.Mutex
	stored connect.Log
	// end is valid if hasEnd.
	end      int64
	hasEnd   bool
	appended []connect.LogRecord
}

func (l *privateLog) Read(ctx context.Context, from int64, visit func(connect.LogRecord) error) (next int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.hasEnd || from < l.end {
		next, err = l.stored.Read(ctx, from, func(r connect.LogRecord) error {
			if l.hasEnd && r.Offset >= l.end {
				return nil
			}
			return visit(r)
		})
		if err != nil {
			return from, err
		}
		if !l.hasEnd {
			l.end, l.hasEnd = next, true
		}
	}
	for next = max(from, l.end); next-l.end < int64(len(l.appended)); next++ {
		r := l.appended[next-l.end]
		r.Offset = next
		if err := visit(r); err != nil {
			return next, err
		}
	}
	return next, nil
}

func (l *privateLog) Append(_ context.Context, records ...connect.LogRecord) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.appended = append(l.appended, records...)
	return nil
}

func (l *privateLog) Close() error { return l.stored.Close() }
