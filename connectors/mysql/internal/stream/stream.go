// Package stream reads the binlog, and queues its changes for decoding.
package stream

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
)

// stream is the state of one binlog connection.
type stream struct {
	*capture.Task
	dump  readAhead
	frame binlog.Frame
	progress
	pace
	heartbeat  heartbeat
	tables     map[uint64]*mappedTable
	xa         xaState
	watermarks watermarks
	host       *Host
	// guest is nil unless the stream follows the binlog for good.
	guest Guest
	// amid means that a transaction has begun and not ended, and yields that guests are due a chance.
	amid, yields bool
	// until, if set, is where the snapshot that is waiting for this stream lies.
	until *position.Position

	// These describe the transaction whose changes are being captured.
	query     string
	foreign   bool
	rollbacks rollbacks
	// lastRows is the file's latest captured rows event.
	lastRows record.RowsEvent
	// source is the last GTID source that the filter was asked about.
	source position.GTID
}

// Follow reads the binlog until ctx ends or something fails.
func Follow(ctx context.Context, t *capture.Task, from resume.Start, guest Guest) error {
	t.Report.Log.Info("reading the binlog", "position", from.String(), "by_gtid", from.ByGTID)
	s := newStream(t, from)
	group, ctx := connect.NewGroup(ctx)
	if t.Config.Stream.Watermark {
		s.watermarks.samples = make(chan sample, maxSamples)
		group.Go(func() error { return s.takeSamples(ctx) })
	}
	s.guest = guest
	group.Go(func() error { return s.watchCoverage(ctx) })
	group.Go(func() error { return guest.Run(ctx, s.host) })
	group.Go(func() error { return s.run(ctx, from) })
	return group.Wait()
}

// CatchUp reads the binlog from an unfinished snapshot up to its next attempt.
func CatchUp(ctx context.Context, t *capture.Task, from resume.Start, until position.Position) error {
	t.Report.Log.Info("reading the changes since the unfinished snapshot", "position", from.String(), "until", until.String())
	s := newStream(t, from)
	s.until = &until
	return s.run(ctx, from)
}

func newStream(t *capture.Task, from resume.Start) *stream {
	s := &stream{
		Task: t, frame: binlog.NewFrame(t.Server), progress: newProgress(from),
		tables: map[uint64]*mappedTable{}, xa: xaState{prepared: map[string]*prepared{}},
	}
	s.host = &Host{stream: s, taken: make(chan struct{}, 1)}
	s.host.regain()
	return s
}

func (s *stream) run(ctx context.Context, from resume.Start) error {
	reader, err := binlog.Open(ctx, s.Server, s.request(from))
	if err != nil {
		return err
	}
	defer reader.Close()
	defer s.heartbeat.close()
	s.Report.Connected.Set(1)
	defer s.Report.Connected.Set(0)
	s.dump.reader = reader
	err = s.read(ctx)
	if errors.Is(err, binlog.ErrEnded) {
		err = connect.Retriable(fmt.Errorf("lost the connection to MySQL at %s: %w", s.Server.Addr, err))
	}
	if connect.IsRetriable(err) {
		s.Report.Disconnects.Add(1)
	}
	// What came before a failure is sound, and is delivered.
	if flushErr := s.flush(ctx); err == nil {
		return flushErr
	}
	return err
}

func (s *stream) request(from resume.Start) binlog.Request {
	const firstGeneratedID, heartbeatsPerSilence = 1 << 30, 4
	settings := &s.Config.Stream
	req := from.Request()
	req.ReplicaID, req.Silence = uint32(settings.ReplicaID), settings.Silence
	req.Omit = s.omissions()
	req.Heartbeat = min(time.Second, settings.Silence/heartbeatsPerSilence)
	if req.ReplicaID == 0 {
		req.ReplicaID = firstGeneratedID + rand.Uint32N(firstGeneratedID)
	}
	return req
}

func (s *stream) read(ctx context.Context) error {
	for {
		e, err := s.next()
		if err != nil {
			return err
		}
		step, err := s.frame.Step(e)
		if err != nil {
			return fmt.Errorf("cannot read the event at %s:%d: %w", e.File, e.Start, err)
		}
		if s.until != nil && step != binlog.Between && isPast(&s.frame.Transaction, *s.until) {
			return nil
		}
		if err := s.take(ctx, e, step); err != nil {
			return err
		}
		if s.until != nil && s.at.File == s.until.File && s.at.Pos >= s.until.Pos && s.placed && s.inside.Pos == 0 {
			return nil
		}
		if err := s.count(ctx, e, s.dump.Ready()); err != nil {
			return err
		}
		s.host.serve()
	}
}

// next gives up the turn while it may have to wait, which is only after a batch has ended.
func (s *stream) next() (*binlog.Event, error) {
	if s.yields {
		s.yields = false
		s.host.release()
		defer s.host.regain()
	}
	return s.dump.Next()
}

// isPast reports whether a transaction is not finished at a position on this server.
func isPast(tx *binlog.Transaction, p position.Position) bool {
	if len(p.GTIDs) > 0 {
		return !p.GTIDs.Has(tx.GTID)
	}
	return p.Precedes(tx.File, max(tx.Start, tx.Begin)+1)
}

func (s *stream) take(ctx context.Context, e *binlog.Event, step binlog.Step) (err error) {
	tx := &s.frame.Transaction
	s.amid = s.frame.Open && step != binlog.Ends
	switch {
	case step == binlog.Between:
		return s.between(e)
	case e.Start == tx.Start && !e.Packed:
		if err := s.followGTIDs(ctx, tx); err != nil {
			return err
		}
		s.enter(tx)
	}
	if tx.XA {
		err = s.hold(ctx, e, step, tx)
	} else {
		err = s.apply(ctx, e, step, tx)
	}
	switch {
	case err != nil:
	case step == binlog.Ends:
		s.leave(e, tx)
		s.host.passed.Add(1)
	case tx.Begun && !tx.XA:
		s.advance(tx.Begin, tx.Events, e.Packed)
	}
	return err
}

func (s *stream) between(e *binlog.Event) error {
	switch e.Type {
	case binlog.TypeHeartbeat:
		s.idle = true
	case binlog.TypeRotate:
		s.lastRows = record.RowsEvent{}
	}
	switch {
	case e.IsRows():
		return s.Out.Fault(capture.Fault{At: placeOf(e, &s.frame.Transaction), Cause: errors.New("it has rows but is in no transaction")})
	case !e.IsKnown():
		return s.unknownEvent(e, &s.frame.Transaction)
	case !s.frame.Open:
		s.pass(e)
	}
	return nil
}
