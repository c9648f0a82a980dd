package incremental

import (
	"context"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
)

// mark is a place in the stream.
type mark struct {
	at position.Position
	// gtids are those of at that the filter lets through.
	gtids position.GTIDSet
	// passed counts the transactions before it.
	passed int64
}

func (r *reader) mark(turn stream.Turn) mark {
	at := turn.At()
	return mark{at, at.GTIDs.From(r.Config.Filter.CapturesSource), r.host.Passed()}
}

// awaitVisible returns once a query sees every transaction before a mark.
func (r *reader) awaitVisible(ctx context.Context, m mark) error {
	if r.Server.MariaDB || !r.Server.GTIDs {
		return r.Server.AwaitVisible(ctx, r.conns[0], m.at, func() (int64, error) { return r.host.Passed() - m.passed, nil })
	}
	// The stream knows which GTIDs matter, so a replica's long transaction need not be waited for.
	return r.Server.AwaitCommits(ctx, func() (bool, error) {
		head, err := r.Server.Head(r.conns[0])
		return len(m.gtids.Minus(head.GTIDs)) == 0, err
	})
}
