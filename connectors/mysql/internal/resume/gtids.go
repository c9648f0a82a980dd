package resume

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/internal/backoff"
)

// commitLag is how long to wait for a transaction that is in the binlog to appear in gtid_executed.
const commitLag = time.Second

// byGTID checks that the server has executed every transaction of p, and that its binlog still holds all others.
func (f *Finder) byGTID(ctx context.Context, p position.Position) (Start, error) {
	wanted := f.config.Filter.CapturesSource
	head, err := f.server.Head(f.conn)
	if err == nil && len(p.GTIDs.From(wanted).Minus(head.GTIDs)) > 0 {
		err = backoff.Sleep(ctx, commitLag)
		if err == nil {
			head, err = f.server.Head(f.conn)
		}
	}
	if err != nil {
		return Start{}, err
	}
	if missing := p.GTIDs.From(wanted).Minus(head.GTIDs); len(missing) > 0 {
		return Start{}, f.missingTransactionsError(missing)
	}
	p.GTIDs, err = f.withOtherServers(ctx, p.GTIDs, head.GTIDs)
	if err != nil {
		return Start{}, err
	}
	purged, err := f.purged(ctx)
	if err != nil {
		return Start{}, err
	}
	if lost := purged.From(wanted).Minus(p.GTIDs); len(lost) > 0 {
		return Start{}, fmt.Errorf(`%w: %s has purged the transactions %s, which were not read; raise binlog_expire_logs_seconds. `+
			`If they changed no captured table, add them to the offset's "gtids"`, ErrUnavailable, f.server.Addr, lost)
	}
	// A GTID source that is filtered out, and that the offset does not know, is skipped up to now.
	untracked := head.GTIDs.From(func(origin string) bool {
		return !wanted(origin) && len(p.GTIDs.From(func(known string) bool { return known == origin })) == 0
	})
	p.GTIDs = p.GTIDs.Union(purged).Union(untracked)
	return Start{Position: p, ByGTID: true}, f.config.Filter.Err()
}

// purged returns the transactions that the binlog no longer holds.
func (f *Finder) purged(ctx context.Context) (position.GTIDSet, error) {
	if f.server.MariaDB {
		return f.gtidsBefore(ctx, f.files[0].Name)
	}
	return f.server.Purged(f.conn)
}

// byOwnGTIDs takes an offset as Millrace wrote it, whose GTIDs may be from before gtid_mode was ON.
func (f *Finder) byOwnGTIDs(ctx context.Context, s position.Stored) (Start, error) {
	if f.server.MariaDB {
		return f.byGTID(ctx, s.Position)
	}
	head, err := f.server.Head(f.conn)
	if err != nil {
		return Start{}, err
	}
	isInThisBinlog := s.ServerID == f.server.ID && f.checkFile(s.Position) == nil
	if isInThisBinlog {
		if err := f.refuseAnonymous(ctx, s.Position); err != nil {
			return Start{}, err
		}
	}
	if isInThisBinlog && s.GTIDs.LacksBeginningOf(head.GTIDs) {
		switch found, err := f.locate(ctx, s); {
		case connect.IsRetriable(err):
			return Start{}, err
		case err == nil && s.GTIDs.IsEndOf(found.GTIDs):
			s.GTIDs = found.GTIDs
		}
	}
	s.GTIDs = s.GTIDs.WithBeginningsOf(head.GTIDs)
	return f.byGTID(ctx, s.Position)
}

// refuseAnonymous finds transactions from a time without GTIDs, which a dump by GTID would skip without an error.
func (f *Finder) refuseAnonymous(ctx context.Context, p position.Position) error {
	err := binlog.ScanToEnd(ctx, f.server, binlog.Request{File: p.File, Pos: p.Pos}, func(e *binlog.Event, _ binlog.Step, _ *binlog.Transaction) (bool, error) {
		return !e.IsGTID(), nil
	})
	switch {
	case connect.IsRetriable(err):
		return err
	case isAnonymousRefusal(err):
		return fmt.Errorf("%w: transactions without GTIDs follow %s:%d, and %s does not send those under gtid_mode=ON. "+
			"Set gtid_mode=ON_PERMISSIVE until the connector has caught up", ErrUnavailable, p.File, p.Pos, f.server.Addr)
	}
	return nil // Any other error may mean that the position is from another server with the same id.
}

func isAnonymousRefusal(err error) bool {
	return err != nil && strings.Contains(err.Error(), "anonymous transaction")
}

func (f *Finder) missingTransactionsError(missing position.GTIDSet) error {
	if len(missing.From(f.server.IsOrigin)) > 0 {
		return fmt.Errorf("%w: %s no longer knows its own transactions %s, so it was reset or restored", ErrUnavailable, f.server.Addr, missing)
	}
	return connect.Retriable(fmt.Errorf(`%w: %s has not executed the transactions %s, which were read from another server. `+
		`If it is a replica, it has only to catch up. If a failover lost them, take them out of the offset's "gtids"`,
		ErrUnavailable, f.server.Addr, missing))
}
