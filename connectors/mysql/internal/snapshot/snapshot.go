// Package snapshot takes the initial snapshot: it reads the tables' definitions and rows as of
// one binlog position, before the stream begins.
package snapshot

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Params is what a snapshot works with. It owns Schema and Out while one of its functions runs.
type Params struct {
	Source capture.Source
	Schema *capture.Schema
	Out    *capture.Output
	// Epoch is the first part of source.order.
	Epoch uint32
}

// Snapshot is a consistent view of the server that has yet to be emitted.
type Snapshot struct {
	source capture.Source
	schema *capture.Schema
	out    *capture.Output
	epoch  uint32
	view   *view
}

// Begin opens the view and reads the definitions. The caller closes the snapshot.
func Begin(ctx context.Context, p Params) (*Snapshot, error) {
	v, err := openView(ctx, p.Source)
	if err != nil {
		return nil, err
	}
	return &Snapshot{source: p.Source, schema: p.Schema, out: p.Out, epoch: p.Epoch, view: v}, nil
}

// Close ends the view, and releases any lock. It may be called twice.
func (s *Snapshot) Close() { s.view.close() }

// StreamStart returns where the binlog takes over from the snapshot.
func (s *Snapshot) StreamStart() resume.Start { return s.view.streamStart() }

// Captured returns the tables whose changes are wanted.
func (s *Snapshot) Captured() []tabledef.TableID { return s.view.definitions.captured }

// Tables returns the tables whose rows are wanted, in the order in which to read them.
func (s *Snapshot) Tables() []tabledef.TableID {
	cfg := s.source.Config
	if cfg.Snapshot.Mode == config.NoData {
		return nil
	}
	tables := slices.DeleteFunc(slices.Clone(s.view.definitions.captured), func(id tabledef.TableID) bool { return !cfg.Filter.Snapshots(id) })
	slices.SortStableFunc(tables, func(a, b tabledef.TableID) int { return cmp.Compare(s.view.ranks[a], s.view.ranks[b]) })
	return tables
}

// Emit delivers the snapshot, closes it and commits its offset.
func (s *Snapshot) Emit(ctx context.Context) (err error) {
	cfg, reporter, captured := s.source.Config, s.source.Report, s.view.definitions.captured
	reporter.Log.Info("taking a snapshot", "position", s.view.position.String(), "tables", len(captured))
	notify := capture.Notifier{Source: s.source, Out: s.out, Tables: captured}
	// A resumable snapshot's rows are read in chunks beside the stream, and are announced there.
	rowsFollowLater := cfg.Snapshot.Resumable && len(s.Tables()) > 0
	if !rowsFollowLater {
		notify.Started()
	}
	schemas := s.schemaWriter(s.view.position)
	if err := schemas.write(ctx, s.view.definitions); err != nil {
		return err
	}
	began := gaps.PlaceAt(schemas.origin.Order, schemas.origin.File, schemas.origin.Pos)
	var readWhole []connect.TableName
	if readsRows(cfg) {
		// If the snapshot is interrupted, the next attempt must know this one's position.
		unfinished := s.offset()
		position.MarkSnapshot(unfinished)
		if err := s.out.Commit(ctx, unfinished); err != nil {
			return err
		}
		readWhole, err = s.beginReads(ctx, began)
		if err != nil {
			return err
		}
		rows := rowReader{
			source: s.source, schema: s.schema, out: s.out, view: s.view, schemas: schemas, notify: notify,
			origin: schemas.origin, throttle: capture.Throttle{Rate: cfg.Snapshot.RowsPerSecond},
		}
		if err := rows.readTables(ctx, s.Tables()); err != nil {
			return err
		}
	}
	s.Close()
	schemas.publishPending(record.Last)
	if err := s.raiseFloors(ctx, began, readWhole); err != nil {
		return err
	}
	if cfg.Stream.Heartbeat > 0 {
		s.out.Write((*record.Writer).Heartbeat)
	}
	if err := s.out.Commit(ctx, s.offset()); err != nil {
		return err
	}
	if rowsFollowLater {
		return nil
	}
	reporter.SnapshotCompleted.Set(1)
	reporter.Log.Info("snapshot finished")
	notify.Completed()
	if s.out.IsEmpty() {
		return nil
	}
	return s.out.Commit(ctx, nil)
}

// RebuildHistory stores the server's current definitions as those at an earlier position.
func RebuildHistory(ctx context.Context, p Params, at position.Position) error {
	p.Source.Report.Log.Warn("storing today's table definitions as those at the offset; this is wrong if DDL has run since", "position", at.String())
	s, err := Begin(ctx, p)
	if err != nil {
		return err
	}
	s.Close()
	schemas := s.schemaWriter(position.Position{File: at.File, Pos: at.Pos, GTIDs: at.GTIDs})
	if err := schemas.write(ctx, s.view.definitions); err != nil {
		return err
	}
	schemas.publishPending(record.Last)
	return nil
}

// CurrentDefinitions reads the server's tables as they are now, without a lock.
func CurrentDefinitions(ctx context.Context, source capture.Source) (*tabledef.Catalog, error) {
	conn, err := dial(ctx, source)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	found, err := readDefinitions(source, conn)
	if err != nil {
		return nil, err
	}
	return found.parse(source), nil
}

// readsRows reports whether rows come from the snapshot's view.
func readsRows(cfg *config.Config) bool {
	return cfg.Snapshot.Mode != config.NoData && !cfg.Snapshot.Resumable
}

func (s *Snapshot) offset() connect.SourceOffset {
	offset := s.view.position.OffsetWithChecksum(s.source.Server.ID)
	offset["ts_sec"] = s.view.time.Unix()
	return offset
}

func (s *Snapshot) schemaWriter(at position.Position) *schemaWriter {
	seconds := s.view.time.Unix()
	historyPosition := at.Offset()
	historyPosition["ts_sec"] = seconds
	position.MarkSnapshot(historyPosition)
	return &schemaWriter{source: s.source, schema: s.schema, out: s.out, historyPosition: historyPosition, origin: record.Origin{
		// Later changes may be dated in whole seconds, and must not look older than the snapshot's rows.
		Micros: time.Unix(seconds, 0).UnixMicro(),
		File:   at.File, Pos: at.Pos, Thread: binlog.NoThread, Marker: record.InSnapshot,
		Order: position.OrderOfRead(s.epoch, at, s.view.time.UnixMicro()),
	}}
}
