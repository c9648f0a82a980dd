package stream

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

const (
	// quietInterval is the time between batches that only move the offset.
	quietInterval = 500 * time.Millisecond
	eventOverhead = 24
)

// pace decides when a batch is complete.
type pace struct {
	// size is the input read since the last batch, captured or not: all of it shares
	// memory with the batch's events.
	size, events int
	flushed      time.Time
	// split means that the last batch ended inside a transaction.
	split bool
	// idle means that the server has said it has nothing to send.
	idle bool
}

// count ends the batch if it is full, or if the next event has not arrived.
func (s *stream) count(ctx context.Context, e *binlog.Event, more bool) error {
	s.size += len(e.Body) + eventOverhead
	if e.IsRows() { // Each of its records repeats the statement.
		s.size += len(s.query)
	}
	s.events++
	if more && s.size < capture.BatchSize {
		return nil
	}
	now := time.Now()
	s.yields = true
	s.beat(ctx, now)
	s.passSamples()
	s.publishMetrics(now)
	if s.Out.IsEmpty() && (!s.moved || !s.split && now.Sub(s.flushed) < quietInterval) {
		s.size = 0
		return nil
	}
	s.flushed = now
	return s.flush(ctx)
}

// omissions are the events that give no record. They lie within transactions, where no guest uses the filter.
func (s *stream) omissions() binlog.Omissions {
	return binlog.Omissions{Queries: !s.Config.Records.Query, RowsOf: func(m binlog.TableMap) bool {
		return !s.Config.Filter.Captures(tabledef.TableID{Database: m.Database, Name: m.Table})
	}}
}

func (s *stream) flush(ctx context.Context) error {
	if s.Out.IsEmpty() && !s.moved {
		return nil
	}
	if err := s.Config.Filter.Err(); err != nil {
		return err
	}
	size := s.size
	s.size, s.moved, s.split = 0, false, s.inside.Pos != 0 && (s.split || !s.Out.IsEmpty())
	return s.Out.Flush(ctx, size, s.offset())
}

func (s *stream) publishMetrics(now time.Time) {
	switch {
	case s.idle:
		s.Report.Reached(0)
	case s.seconds > 0:
		s.Report.Reached(time.Duration(max(now.Unix()-s.seconds, 0)) * time.Second)
	}
	s.Report.Position.Set(float64(s.at.Pos))
	s.Report.Events.Add(float64(s.events))
	s.events = 0
}

type heartbeat struct {
	last time.Time
	// conn runs heartbeat.action.query, and is opened when needed.
	conn *server.Conn
}

func (s *stream) beat(ctx context.Context, now time.Time) {
	settings, h := &s.Config.Stream, &s.heartbeat
	if settings.Heartbeat == 0 || now.Sub(h.last) < settings.Heartbeat {
		return
	}
	h.last = now
	s.Out.Write((*record.Writer).Heartbeat)
	if settings.HeartbeatQuery == "" {
		return
	}
	var err error
	if h.conn == nil {
		h.conn, err = s.Server.DialForUser(ctx)
	}
	if err == nil {
		err = h.conn.Exec(settings.HeartbeatQuery, "COMMIT") // The query may have begun a transaction.
	}
	if err != nil {
		h.close()
	}
	if err != nil && ctx.Err() == nil {
		s.Env.WarnOnce("heartbeat.action.query failed: " + err.Error())
	}
}

func (h *heartbeat) close() {
	if h.conn != nil {
		h.conn.Close()
		h.conn = nil
	}
}
