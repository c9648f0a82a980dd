package incremental

import (
	"context"
	"errors"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// session is one goroutine's connections to the server, and its way to the shared state.
type session struct {
	source capture.Source
	shared guardedState
	epoch  uint32
	conns  []*server.Conn
}

// dial opens connections until there are count of them.
func (s *session) dial(ctx context.Context, count int) error {
	for len(s.conns) < count {
		conn, err := s.source.Server.Dial(ctx, column.SnapshotSession, keyset.Session, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY")
		if err != nil {
			return err
		}
		s.conns = append(s.conns, conn)
	}
	return nil
}

func (s *session) close() {
	for _, conn := range s.conns {
		conn.Close()
	}
	s.conns = nil
}

// whenCaughtUp runs act once the stream has read all that the binlog holds now.
func (s *session) whenCaughtUp(ctx context.Context, act lockedFunc) error {
	head, err := s.source.Server.Head(s.conns[0])
	if err != nil {
		return err
	}
	return s.shared.atBoundary(ctx, head, act)
}

// withTablePinned runs act while DDL on a table is blocked and the stream has read all earlier
// DDL. The server's definition of the table is then the one at the stream's position.
func (s *session) withTablePinned(ctx context.Context, id tabledef.TableID, act lockedFunc) error {
	conn := s.conns[0]
	// Catching up first keeps DDL from waiting for a stream that is far behind.
	err := s.whenCaughtUp(ctx, func(*stream.Boundary, *state) error { return nil })
	if err == nil {
		err = conn.Exec("BEGIN")
	}
	if err == nil {
		err = conn.Pin(id)
	}
	if err == nil {
		err = s.whenCaughtUp(ctx, act)
	}
	if err != nil && !errors.Is(err, errTryAgain) {
		s.close()
		return err
	}
	return errors.Join(conn.Exec("ROLLBACK"), err)
}

// streamPoint is a position that the stream has reached.
type streamPoint struct {
	position position.Position
	// transactions is how many the stream had read by then.
	transactions int64
}

func (s *session) pointAt(b *stream.Boundary) streamPoint {
	return streamPoint{position: b.Position(), transactions: s.shared.transactions()}
}

// awaitVisible returns once queries see every transaction before a point.
func (s *session) awaitVisible(ctx context.Context, p streamPoint) error {
	srv := s.source.Server
	if srv.MariaDB || !srv.GTIDs {
		return srv.AwaitVisible(ctx, s.conns[0], p.position, func() (int64, error) { return s.shared.transactions() - p.transactions, nil })
	}
	// The GTIDs say exactly which transactions matter, so a replica's long transaction need not be waited for.
	wanted := p.position.GTIDs.From(s.source.Config.Filter.CapturesSource)
	return srv.AwaitCommits(ctx, func() (bool, error) {
		head, err := srv.Head(s.conns[0])
		return len(wanted.Minus(head.GTIDs)) == 0, err
	})
}

// origin describes rows that were selected at some time, and are emitted at a boundary.
func (s *session) origin(b *stream.Boundary, selected time.Time, marker record.Marker) record.Origin {
	at := b.Position()
	return record.Origin{
		// Later changes may be dated in whole seconds, and must not look older than these rows.
		Micros: max(selected.Truncate(time.Second).UnixMicro(), b.Watermark()*1000),
		File:   at.File, Pos: at.Pos, Thread: binlog.NoThread, Marker: marker,
		Order: position.OrderOfRead(s.epoch, at, selected.UnixMicro()),
	}
}
