// Package snapshot reads the tables' definitions and rows as of one binlog position.
package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Snapshot is an open read view.
type Snapshot struct {
	// Position is where the binlog takes over from it.
	Position position.Position

	task *capture.Task
	conn *server.Conn
	// readers have views of their own, if tables are read in ranges.
	readers []*server.Conn
	// lock is the session that keeps writes out, or nil.
	lock        *server.Conn
	keepsDDLOut bool
	// seconds is the server's time just before the view. Changes that follow it
	// must not look older than its rows.
	seconds, micros int64
	notify          capture.Notifier
	later           laterChanges
	ranks           map[tabledef.TableID]int64
	definitions
}

// Begin opens the view and reads the definitions. The caller closes it.
func Begin(ctx context.Context, t *capture.Task) (*Snapshot, error) {
	s, err := connectTo(ctx, t)
	if err != nil {
		return nil, err
	}
	t.Report.SnapshotRunning.Set(1)
	t.Report.SnapshotCompleted.Set(0)
	t.Report.SnapshotAborted.Set(0)
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func connectTo(ctx context.Context, t *capture.Task) (s *Snapshot, err error) {
	s = &Snapshot{task: t}
	s.conn, err = s.dial(ctx)
	return s, err
}

func (s *Snapshot) dial(ctx context.Context, statements ...string) (*server.Conn, error) {
	return s.task.Server.Dial(ctx, append(statements,
		column.SnapshotSession, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", s.lockTimeout())...)
}

// readsRows reports whether the rows come from this snapshot's view.
func (s *Snapshot) readsRows() bool {
	settings := &s.task.Config.Snapshot
	return settings.Mode != config.NoData && !settings.Resumable
}

// Tables returns the tables whose rows are wanted.
func (s *Snapshot) Tables() []tabledef.TableID {
	if s.task.Config.Snapshot.Mode == config.NoData {
		return nil
	}
	tables := slices.DeleteFunc(slices.Clone(s.captured), func(id tabledef.TableID) bool { return !s.task.Config.Filter.Snapshots(id) })
	slices.SortStableFunc(tables, func(a, b tabledef.TableID) int { return cmp.Compare(s.ranks[a], s.ranks[b]) })
	return tables
}

// rankTables orders the tables by their estimated rows, if the settings ask for that.
func (s *Snapshot) rankTables() error {
	order := s.task.Config.Snapshot.Order
	if order == config.Unordered {
		return nil
	}
	s.ranks = map[tabledef.TableID]int64{}
	for _, id := range s.captured {
		rows, err := s.conn.EstimateRows(id)
		if err != nil {
			return s.explain(id, err)
		}
		s.ranks[id] = rows
		if order == config.Descending {
			s.ranks[id] = -rows
		}
	}
	return nil
}

func (s *Snapshot) open(ctx context.Context) error {
	now, err := s.conn.Now()
	if err != nil {
		return err
	}
	s.seconds, s.micros = now.Unix(), now.UnixMicro()
	s.task.Report.Reached(0)
	if err := s.dialReaders(ctx); err != nil {
		return err
	}
	if err := s.lockOutWrites(ctx); err != nil {
		return err
	}
	// The position comes first. Without a lock, a change is then read twice rather than never.
	s.Position, err = s.task.Server.Head(s.conn)
	if err != nil {
		return err
	}
	s.task.Report.Log.Info("read the snapshot's position", "position", s.Position.String())
	if err := s.awaitCommits(ctx); err != nil {
		return err
	}
	if err := s.onAll("START TRANSACTION WITH CONSISTENT SNAPSHOT"); err != nil {
		return err
	}
	if err := s.readDefinitions(); err != nil {
		return err
	}
	if err := s.releaseLock(); err != nil {
		return err
	}
	if err := s.rankTables(); err != nil {
		return err
	}
	return s.checkNoDDL(ctx)
}

// Next returns where to read the binlog after the snapshot.
func (s *Snapshot) Next() *resume.Start {
	return &resume.Start{Position: s.Position, ByGTID: len(s.Position.GTIDs) > 0}
}

// Close ends the view, and releases any lock.
func (s *Snapshot) Close() {
	s.unlock()
	for _, reader := range s.readers {
		reader.Close()
	}
	s.readers = nil
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
	s.task.Report.SnapshotRunning.Set(0)
}

// Emit delivers the snapshot, closes it and commits its offset.
func (s *Snapshot) Emit(ctx context.Context) error {
	t := s.task
	t.Report.Log.Info("taking a snapshot", "position", s.Position.String(), "tables", len(s.captured))
	s.notify = capture.Notifier{Task: t, Tables: s.captured}
	endsHere := !t.Config.Snapshot.Resumable || len(s.Tables()) == 0
	if endsHere {
		s.notify.Started()
	}
	if err := s.emitDefinitions(ctx); err != nil {
		return err
	}
	if s.readsRows() {
		// If the snapshot is cut short, the next attempt must know where this one lay.
		unfinished := s.offset()
		position.MarkSnapshot(unfinished)
		if err := t.Out.Commit(ctx, unfinished); err != nil {
			return err
		}
		if err := s.emitRows(ctx); err != nil {
			return err
		}
	}
	s.Close()
	s.publishHeld(record.Last)
	if t.Config.Stream.Heartbeat > 0 {
		t.Out.Write((*record.Writer).Heartbeat)
	}
	if err := t.Out.Commit(ctx, s.offset()); err != nil {
		return err
	}
	if !endsHere {
		return nil
	}
	t.Report.SnapshotCompleted.Set(1)
	t.Report.Log.Info("snapshot finished")
	s.notify.Completed()
	if t.Out.IsEmpty() {
		return nil
	}
	return t.Out.Commit(ctx, nil)
}

// RebuildHistory stores today's definitions as those of an earlier position.
func RebuildHistory(ctx context.Context, t *capture.Task, at position.Position) error {
	t.Report.Log.Warn("storing today's table definitions as those at the offset; this is wrong if DDL has run since", "position", at.String())
	s, err := Begin(ctx, t)
	if err != nil {
		return err
	}
	s.Close()
	s.Position = position.Position{File: at.File, Pos: at.Pos, GTIDs: at.GTIDs}
	if err := s.emitDefinitions(ctx); err != nil {
		return err
	}
	s.publishHeld(record.Last)
	return nil
}

func (s *Snapshot) offset() connect.SourceOffset {
	offset := s.Position.OffsetWithChecksum(s.task.Server.ID)
	offset["ts_sec"] = s.seconds
	return offset
}

func (s *Snapshot) origin() record.Origin {
	return record.Origin{
		Micros: s.seconds * int64(time.Second/time.Microsecond), File: s.Position.File, Pos: s.Position.Pos,
		Thread: binlog.NoThread, Marker: record.InSnapshot, Order: position.OrderOfRead(s.task.Epoch, s.Position, s.micros),
	}
}

func (s *Snapshot) lockTimeout() string {
	const longest = 365 * 24 * time.Hour
	return fmt.Sprintf("SET SESSION lock_wait_timeout=%d", min(max(s.task.Config.Snapshot.LockTimeout, time.Second), longest)/time.Second)
}
