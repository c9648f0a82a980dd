package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

var errNoView = errors.New("it has changed since the snapshot began, and has neither a key nor an engine with transactions, so " +
	"rows would be delivered twice; set snapshot.locking.mode=extended, which holds all writes until the snapshot ends, or give it a primary key")

// laterChanges is what the binlog holds after the snapshot's position, as far as it has been read.
type laterChanges struct {
	next         binlog.Request
	transactions int64
	tables       []tabledef.TableID
}

// readLaterChanges goes on from where it last ended, up to the binlog's present end.
func (s *Snapshot) readLaterChanges(ctx context.Context) error {
	later := &s.later
	if later.next.File == "" {
		later.next = binlog.Request{File: s.Position.File, Pos: s.Position.Pos}
	}
	return binlog.ScanToEnd(ctx, s.task.Server, later.next, func(e *binlog.Event, step binlog.Step, _ *binlog.Transaction) (bool, error) {
		switch {
		case step == binlog.Ends:
			later.next.File, later.next.Pos = e.File, e.End
			later.transactions++
		case e.Type == binlog.TypeTableMap:
			mapped, err := e.TableMap()
			if id := (tabledef.TableID{Database: mapped.Database, Name: mapped.Table}); !slices.Contains(later.tables, id) {
				later.tables = append(later.tables, id)
			}
			return true, err
		}
		return true, nil
	})
}

// awaitCommits makes sure that the view will hold all that lies before the position, where no lock has waited for that.
func (s *Snapshot) awaitCommits(ctx context.Context) error {
	settings := &s.task.Config.Snapshot
	if settings.Locking != config.LockNone && !settings.Locking.IsPercona() || !s.readsRows() {
		return nil
	}
	waiting := ctx
	if s.lock != nil { // A replica's transaction may in turn be waiting for the backup lock.
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, max(settings.LockTimeout, time.Second))
		defer cancel()
	}
	err := s.task.Server.AwaitVisible(waiting, s.conn, s.Position, func() (int64, error) {
		if err := s.readLaterChanges(ctx); !server.IsDenied(err) { // A snapshot alone needs no right to the binlog.
			return s.later.transactions, err
		}
		return 0, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return connect.Retriable(errors.New("the server's commits took longer than snapshot.lock.timeout.ms"))
	}
	return err
}

// needsUnchanged reports whether a table is read as it is then and not as of the position, with
// no key by which the binlog's changes would replace its rows. The user has not chosen that.
func (s *Snapshot) needsUnchanged(id tabledef.TableID, keyed bool) (bool, error) {
	if mode := s.task.Config.Snapshot.Locking; keyed || mode == config.LockExtended || mode == config.LockNone || !s.task.Config.Streams() {
		return false, nil
	}
	found, err := s.conn.Number(fmt.Sprintf("SELECT COUNT(*) FROM information_schema.tables JOIN information_schema.engines USING (engine) "+
		"WHERE table_schema = _utf8 X'%x' AND table_name = _utf8 X'%x' AND transactions = 'NO'", id.Database, id.Name))
	return found > 0, err
}

// checkUnchanged is called once such a table's query has begun, and so has fixed what it will see.
func (s *Snapshot) checkUnchanged(ctx context.Context, id tabledef.TableID) error {
	if err := s.readLaterChanges(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(s.later.tables, func(other tabledef.TableID) bool { return s.task.Schema.Same(id, other) }) {
		return errNoView
	}
	return nil
}
