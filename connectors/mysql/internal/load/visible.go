package load

import (
	"context"
	"strconv"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/internal/backoff"
)

// mark is a place in the stream.
type mark struct {
	gtids position.GTIDSet
	// passed counts the transactions before it.
	passed int64
}

func (r *reader) mark(turn stream.Turn) mark {
	return mark{turn.At().GTIDs.From(r.Config.Filter.CapturesSource), r.host.Passed()}
}

// awaitVisible returns once a query sees every transaction before a mark. The server
// writes one to the binlog first, and may then wait long for a disk or a replica.
func (r *reader) awaitVisible(ctx context.Context, m mark) error {
	isVisible := func() (bool, error) { return r.hasCommitted(m) }
	switch {
	case r.Server.MariaDB:
		head, err := r.Server.Head(r.conns[0])
		if err != nil {
			return err
		}
		isVisible = func() (bool, error) { return r.hasReached(head) }
	case r.Server.GTIDs:
		isVisible = func() (bool, error) {
			head, err := r.Server.Head(r.conns[0])
			return len(m.gtids.Minus(head.GTIDs)) == 0, err
		}
	}
	for pauses := (backoff.Backoff{Min: time.Millisecond, Max: 100 * time.Millisecond}); ; {
		if visible, err := isVisible(); visible || err != nil {
			return err
		}
		if err := pauses.Wait(ctx); err != nil {
			return err
		}
	}
}

// hasReached asks MariaDB for the place of its latest commit.
func (r *reader) hasReached(head position.Position) (bool, error) {
	rows, err := r.conns[0].Query("SHOW STATUS LIKE 'Binlog_snapshot_%'")
	var committed position.Position
	for _, row := range rows {
		switch row[0] {
		case "Binlog_snapshot_file":
			committed.File = row[1]
		case "Binlog_snapshot_position":
			committed.Pos, err = strconv.ParseInt(row[1], 10, 64)
		}
	}
	return !committed.Precedes(head.File, head.Pos), err
}

// hasCommitted serves MySQL without GTIDs, which counts the transactions that are in the
// binlog and not yet committed. They commit in order, so those are the latest ones.
func (r *reader) hasCommitted(m mark) (bool, error) {
	var later int64
	if r.Server.CommitsInOrder() {
		later = r.host.Passed() - m.passed
	}
	pending, err := r.conns[0].Number("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'")
	return pending <= later, err
}
