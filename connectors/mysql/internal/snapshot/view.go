package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// view is a set of connections whose transactions see the server as of one binlog position.
type view struct {
	source capture.Source
	conn   *server.Conn
	// readers read key ranges in parallel, if snapshot.max.threads is above 1.
	readers []*server.Conn
	lock    writeLock

	position position.Position
	// time is the server's, just before the view opened.
	time        time.Time
	definitions *definitions
	// ranks orders the tables for snapshot.tables.order.by.row.count.
	ranks map[tabledef.TableID]int64
	later laterChanges
}

func openView(ctx context.Context, source capture.Source) (*view, error) {
	conn, err := dial(ctx, source)
	if err != nil {
		return nil, err
	}
	source.Report.SnapshotRunning.Set(1)
	source.Report.SnapshotCompleted.Set(0)
	source.Report.SnapshotAborted.Set(0)
	v := &view{source: source, conn: conn, lock: writeLock{source: source}}
	if err := v.open(ctx); err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

func dial(ctx context.Context, source capture.Source, statements ...string) (*server.Conn, error) {
	return source.Server.Dial(ctx, append(statements,
		column.SnapshotSession, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", setLockTimeout(source.Config))...)
}

func (v *view) open(ctx context.Context) (err error) {
	v.time, err = v.conn.Now()
	if err != nil {
		return err
	}
	v.source.Report.Reached(0)
	if err := v.dialReaders(ctx); err != nil {
		return err
	}
	if err := v.lock.acquire(ctx, v.conn); err != nil {
		return err
	}
	// The position is read before the transactions start. Without a lock, a change in between is then read twice rather than never.
	v.position, err = v.source.Server.Head(v.conn)
	if err != nil {
		return err
	}
	v.source.Report.Log.Info("read the snapshot's position", "position", v.position.String())
	v.later = laterChanges{server: v.source.Server, next: binlog.Request{File: v.position.File, Pos: v.position.Pos}}
	if err := v.awaitCommits(ctx); err != nil {
		return err
	}
	if err := v.execOnAll("START TRANSACTION WITH CONSISTENT SNAPSHOT"); err != nil {
		return err
	}
	v.definitions, err = readDefinitions(v.source, v.conn)
	if err != nil {
		return err
	}
	if err := v.lock.releaseUnlessExtended(); err != nil {
		return err
	}
	if err := v.rankTables(); err != nil {
		return err
	}
	return v.checkNoDDL(ctx)
}

// dialReaders connects before the lock is taken, so that writes are blocked for less time.
func (v *view) dialReaders(ctx context.Context) error {
	threads := v.source.Config.Snapshot.Threads
	if threads <= 1 || !readsRows(v.source.Config) {
		return nil
	}
	for range threads {
		reader, err := dial(ctx, v.source, keyset.Session)
		if err != nil {
			return err
		}
		v.readers = append(v.readers, reader)
	}
	return nil
}

func (v *view) execOnAll(statement string) error {
	for _, conn := range append([]*server.Conn{v.conn}, v.readers...) {
		if err := conn.Exec(statement); err != nil {
			return err
		}
	}
	return nil
}

// awaitCommits waits until every transaction before the position is visible to queries. A read lock
// has waited for that already, but a backup lock has not.
func (v *view) awaitCommits(ctx context.Context) error {
	settings := &v.source.Config.Snapshot
	hasReadLock := settings.Locking != config.LockNone && !settings.Locking.IsPercona()
	if hasReadLock || !readsRows(v.source.Config) {
		return nil
	}
	waitCtx := ctx
	if v.lock.conn != nil { // On a replica, a transaction may itself be waiting for the backup lock.
		var cancel context.CancelFunc
		waitCtx, cancel = context.WithTimeout(ctx, max(settings.LockTimeout, time.Second))
		defer cancel()
	}
	err := v.source.Server.AwaitVisible(waitCtx, v.conn, v.position, func() (int64, error) {
		err := v.later.read(ctx)
		if server.IsDenied(err) { // A snapshot without streaming needs no grant to read the binlog.
			return 0, nil
		}
		return v.later.transactions, err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return connect.Retriable(errors.New("the server's commits took longer than snapshot.lock.timeout.ms"))
	}
	return err
}

func (v *view) rankTables() error {
	order := v.source.Config.Snapshot.Order
	if order == config.Unordered {
		return nil
	}
	v.ranks = map[tabledef.TableID]int64{}
	for _, id := range v.definitions.captured {
		rows, err := v.conn.EstimateRows(id)
		if err != nil {
			return tableError(v.source.Server, id, err)
		}
		v.ranks[id] = rows
		if order == config.Descending {
			v.ranks[id] = -rows
		}
	}
	return nil
}

// checkNoDDL makes sure that the definitions are those at the position. If DDL ran in between,
// the stream would apply a statement whose effect they already show.
func (v *view) checkNoDDL(ctx context.Context) error {
	if v.lock.wasGlobal || !v.source.Config.Streams() {
		return nil
	}
	altered, err := v.source.AlteredSince(ctx, v.definitions.parse(v.source), v.streamStart().Request())
	if err == nil && len(altered) > 0 {
		return connect.Retriable(fmt.Errorf("cannot snapshot %s: %w", altered[0], errAltered))
	}
	return err
}

func (v *view) streamStart() resume.Start {
	return resume.Start{Position: v.position, ByGTID: len(v.position.GTIDs) > 0}
}

func (v *view) close() {
	v.lock.close()
	for _, reader := range v.readers {
		reader.Close()
	}
	v.readers = nil
	if v.conn != nil {
		v.conn.Close()
		v.conn = nil
	}
	v.source.Report.SnapshotRunning.Set(0)
}
