// Package stream reads the binlog, keeps track of the offset, and hands the captured
// changes to the task's output.
//
// One goroutine reads the events and owns all of the stream's state. The goroutines of
// incremental snapshots reach that state only through a [Lock], between two transactions.
package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Params is what a stream works with. It owns Schema and Out until it returns.
type Params struct {
	Source capture.Source
	Schema *capture.Schema
	Out    *capture.Output
	From   resume.Start
	// Epoch is the first part of source.order.
	Epoch uint32
	// Watermark is that of the stored offset, in epoch milliseconds, or 0.
	Watermark int64
	// UndecidedXA is the stored offset's [position.KeyXA], or "".
	UndecidedXA string
}

// Follow reads the binlog until ctx ends or something fails. It runs loadChunks beside
// the stream, and shows observer what the stream reads.
func Follow(ctx context.Context, p Params, observer Observer, loadChunks func(context.Context, *Lock) error) error {
	p.Source.Report.Log.Info("reading the binlog", "position", p.From.String(), "by_gtid", p.From.ByGTID)
	s := newStream(p, observer)
	s.tables.signalTable = p.Source.Config.Signals.Table
	group, ctx := connect.NewGroup(ctx)
	if p.Source.Config.Stream.Watermark {
		sampler := &sampler{env: p.Source.Env, server: p.Source.Server, feed: s.watermark.feed}
		group.Go(func() error { return sampler.run(ctx) })
	}
	lock := s.lock
	group.Go(func() error { return loadChunks(ctx, lock) })
	group.Go(func() error { return s.run(ctx, p.From) })
	return group.Wait()
}

// Shadow is Follow without signals and incremental snapshots.
func Shadow(ctx context.Context, p Params) error { return newStream(p, noObserver{}).run(ctx, p.From) }

// CatchUp reads the binlog from the position of an unfinished snapshot up to that of its next attempt.
func CatchUp(ctx context.Context, p Params, until position.Position) error {
	p.Source.Report.Log.Info("reading the changes since the unfinished snapshot", "position", p.From.String(), "until", until.String())
	s := newStream(p, noObserver{})
	s.until = &until
	s.batches.inSnapshot = true
	return s.run(ctx, p.From)
}

// stream reads the events of one binlog connection, and passes each to the part that handles it.
type stream struct {
	source capture.Source
	out    *capture.Output
	// until is where to stop, or nil to follow the binlog.
	until *position.Position

	dump        *readAhead
	frame       *binlog.Frame
	progress    *progress
	transaction *transaction
	rollbacks   *rollbackFinder
	xa          *xaBuffer
	tables      *tableMaps
	gaps        *gapRecorder
	rows        *rowHandler
	statements  *statementHandler
	watermark   *watermark
	batches     *batcher
	lock        *Lock
}

func newStream(p Params, observer Observer) *stream {
	source, cfg := p.Source, p.Source.Config
	s := &stream{
		source:   source,
		out:      p.Out,
		dump:     &readAhead{},
		frame:    new(binlog.NewFrame(source.Server)),
		progress: newProgress(p.From, source.Server.GTIDs),
		xa:       newXABuffer(p.UndecidedXA),
		tables:   newTableMaps(source, p.Schema),
	}
	s.transaction = &transaction{config: cfg, epoch: p.Epoch, frame: s.frame}
	s.rollbacks = &rollbackFinder{server: source.Server, dump: s.dump, frame: s.frame}
	s.watermark = newWatermark(source, p.Watermark)
	s.gaps = &gapRecorder{source: source, schema: p.Schema, transaction: s.transaction}
	s.rows = &rowHandler{
		settings: &cfg.Records, report: source.Report, schema: p.Schema, out: p.Out, observer: observer, gaps: s.gaps,
		tables: s.tables, progress: s.progress, transaction: s.transaction, rollbacks: s.rollbacks, watermark: s.watermark,
	}
	s.statements = &statementHandler{
		config: cfg, report: source.Report, schema: p.Schema, out: p.Out,
		ddl:  &ddlRecorder{config: cfg, schema: p.Schema, progress: s.progress, observer: observer},
		rows: s.rows, gaps: s.gaps, progress: s.progress, transaction: s.transaction,
	}
	s.batches = &batcher{
		source: source, out: p.Out, observer: observer, progress: s.progress, watermark: s.watermark, xa: s.xa,
		heartbeat: heartbeat{source: source, out: p.Out},
	}
	s.lock = newLock(Boundary{progress: s.progress, batches: s.batches, tables: s.tables, watermark: s.watermark})
	return s
}

func (s *stream) run(ctx context.Context, from resume.Start) error {
	srv, metrics := s.source.Server, s.source.Report
	reader, err := binlog.Open(ctx, srv, dumpRequest(s.source.Config, from))
	if err != nil {
		return err
	}
	defer reader.Close()
	defer s.batches.heartbeat.close()
	metrics.Connected.Set(1)
	defer metrics.Connected.Set(0)
	s.dump.reader = reader
	err = s.read(ctx)
	if errors.Is(err, binlog.ErrEnded) {
		err = connect.Retriable(fmt.Errorf("lost the connection to MySQL at %s: %w", srv.Addr, err))
	}
	if connect.IsRetriable(err) {
		metrics.Disconnects.Add(1)
	}
	// The changes that were read before a failure are valid, so they are delivered.
	flushErr := s.batches.flush(ctx)
	return cmp.Or(err, flushErr)
}

func dumpRequest(cfg *config.Config, from resume.Start) binlog.Request {
	const firstGeneratedID, heartbeatsPerSilence = 1 << 30, 4
	req := from.Request()
	req.Omit = omissions(cfg)
	req.Silence = cfg.Stream.Silence
	req.Heartbeat = min(time.Second, cfg.Stream.Silence/heartbeatsPerSilence)
	req.ReplicaID = uint32(cfg.Stream.ReplicaID)
	if req.ReplicaID == 0 {
		req.ReplicaID = firstGeneratedID + rand.Uint32N(firstGeneratedID)
	}
	return req
}

// omissions names the events that give no record, so that the reader need not keep large ones in memory.
func omissions(cfg *config.Config) binlog.Omissions {
	return binlog.Omissions{Queries: !cfg.Records.Query, RowsOf: func(m binlog.TableMap) bool {
		return !cfg.Filter.Captures(tabledef.TableID{Database: m.Database, Name: m.Table})
	}}
}

func (s *stream) read(ctx context.Context) error {
	for {
		e, err := s.nextEvent()
		if err != nil {
			return err
		}
		step, err := s.frame.Step(e)
		if err != nil {
			return fmt.Errorf("cannot read the event at %s:%d: %w", e.File, e.Start, err)
		}
		if s.until != nil && step != binlog.Between && isAfter(&s.frame.Transaction, *s.until) {
			return nil
		}
		if err := s.handle(ctx, e, step); err != nil {
			return err
		}
		if s.until != nil && s.progress.hasReached(*s.until) {
			return nil
		}
		s.batches.add(e, s.transaction.query)
		if s.batches.isFull() || !s.dump.Ready() {
			if err := s.batches.end(ctx); err != nil {
				return err
			}
		}
		s.lock.serveWaiters()
	}
}

// nextEvent releases the lock while it may have to wait for the server, which is only after
// a batch has ended. So a busy stream pays for the lock once a batch, not once an event.
func (s *stream) nextEvent() (*binlog.Event, error) {
	if s.batches.justEnded {
		s.batches.justEnded = false
		s.lock.release()
		defer s.lock.acquire()
	}
	return s.dump.Next()
}

// isAfter reports whether a transaction is missing from what this server had executed at p.
func isAfter(tx *binlog.Transaction, p position.Position) bool {
	if len(p.GTIDs) > 0 {
		return !p.GTIDs.Has(tx.GTID)
	}
	return p.Precedes(tx.File, max(tx.Start, tx.Begin)+1)
}
