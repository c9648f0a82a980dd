package resume

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/internal/backoff"
)

// commitLag is how long a transaction that is in the binlog gets to count as executed.
const commitLag = time.Second

// byGTID checks that the server has every transaction of p, and still holds all others.
func (f *Finder) byGTID(ctx context.Context, p position.Position) (Start, error) {
	wanted := f.config.Filter.CapturesSource
	head, err := f.server.Head(f.conn)
	if err == nil && len(p.GTIDs.From(wanted).Minus(head.GTIDs)) > 0 {
		if err = backoff.Sleep(ctx, commitLag); err == nil {
			head, err = f.server.Head(f.conn)
		}
	}
	if err != nil {
		return Start{}, err
	}
	if missing := p.GTIDs.From(wanted).Minus(head.GTIDs); len(missing) > 0 {
		return Start{}, f.lacks(missing)
	}
	purged, err := f.server.Purged(f.conn, f.files[0])
	if err != nil {
		return Start{}, err
	}
	if lost := purged.From(wanted).Minus(p.GTIDs); len(lost) > 0 {
		return Start{}, fmt.Errorf(`%w: %s has purged the transactions %s, which were not read; raise binlog_expire_logs_seconds. `+
			`If they changed no captured table, add them to the offset's "gtids"`, ErrUnavailable, f.server.Addr, lost)
	}
	// A source that is filtered out is not read from its beginning.
	untracked := head.GTIDs.From(func(origin string) bool {
		return !wanted(origin) && len(p.GTIDs.From(func(known string) bool { return known == origin })) == 0
	})
	p.GTIDs = p.GTIDs.Union(purged).Union(untracked)
	return Start{Position: p, ByGTID: true}, f.config.Filter.Err()
}

func (f *Finder) lacks(missing position.GTIDSet) error {
	if len(missing.From(f.server.IsOrigin)) > 0 {
		return fmt.Errorf("%w: %s no longer knows its own transactions %s, so it was reset or restored", ErrUnavailable, f.server.Addr, missing)
	}
	return connect.Retriable(fmt.Errorf(`%w: %s has not executed the transactions %s, which were read from another server. `+
		`If it is a replica, it has only to catch up. If a failover lost them, take them out of the offset's "gtids"`,
		ErrUnavailable, f.server.Addr, missing))
}
