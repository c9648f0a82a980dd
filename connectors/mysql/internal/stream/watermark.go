package stream

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

const (
	sampleInterval = time.Second
	// maxSamples wait for a stream that is behind. Further ones are left out.
	maxSamples = 1 << 12
)

// sample says that every change dated before a time lies before a place.
type sample struct {
	before time.Time
	head   position.Position
}

// watermarks are the samples that the stream has yet to pass.
type watermarks struct {
	samples chan sample
	next    *sample
	// silences belongs to the goroutine that takes samples.
	silences silences
	// seeOpen means that the samples wait for open transactions.
	seeOpen atomic.Bool
}

// takeSamples runs beside the stream, on a connection of its own.
func (s *stream) takeSamples(ctx context.Context) error {
	conn, err := s.Server.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	awaited, endWait := "", func() {}
	defer func() { endWait() }()
	for tick := time.Tick(sampleInterval); ; {
		before, unknown, err := s.settledTime(conn)
		if err != nil {
			return err
		}
		if unknown != awaited {
			endWait()
			awaited, endWait = unknown, func() {}
			if unknown != "" {
				endWait = s.Env.Waiting(unknown + ". Until then the watermark stands")
			}
		}
		head, err := s.Server.Head(conn)
		if err != nil {
			return err
		}
		if unknown == "" && len(s.watermarks.samples) < maxSamples {
			s.watermarks.samples <- sample{before, head}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

// settledTime returns a time that no change which has yet to reach the binlog will precede,
// or what must happen for one to be known.
func (s *stream) settledTime(conn *server.Conn) (settled time.Time, unknown string, err error) {
	now, err := conn.Now()
	if err != nil {
		return now, "", err
	}
	replication, err := s.Server.Replication(conn)
	var timeout time.Duration
	if err == nil && len(replication.Received) > 0 {
		timeout, err = conn.ReplicaTimeout()
	}
	delay := max(replication.Delay, s.watermarks.silences.longest(now, replication.Received, timeout+sampleInterval))
	now = now.Add(-delay)
	if err != nil || s.Server.DatesByCommit() {
		return now, replication.Unknown, err
	}
	// These records bear the second in which their statement began, however late it commits.
	age, err := conn.Number("SELECT COALESCE(MAX(TIMESTAMPDIFF(SECOND, trx_started, " +
		"CONVERT_TZ(NOW(), @@time_zone, 'SYSTEM'))), 0) + 1 FROM information_schema.innodb_trx WHERE trx_lock_structs > 0")
	s.watermarks.seeOpen.Store(err == nil)
	if err != nil && !connect.IsRetriable(err) {
		s.Env.WarnOnce("the watermark cannot wait for open transactions, whose rows are then dated later; run GRANT PROCESS ON *.* TO " + s.Server.Account)
		err = nil
	}
	return now.Add(-time.Duration(max(age, 1)) * time.Second).Truncate(time.Second), replication.Unknown, err
}

// passSamples moves the watermark as far as the stream has come.
func (s *stream) passSamples() {
	for w := &s.watermarks; s.placed; w.next = nil {
		if w.next == nil && len(w.samples) > 0 {
			w.next = new(<-w.samples)
		}
		if w.next == nil || s.at.Precedes(w.next.head.File, w.next.head.Pos) {
			return
		}
		millis := w.next.before.UnixMilli()
		for _, p := range s.xa.prepared { // Their rows are dated already, and come when they commit.
			if p.micros > 0 {
				millis = min(millis, p.micros/1000)
			}
		}
		if millis > s.Watermark && !s.guest.HoldsWatermark() {
			s.Watermark, s.moved = millis, true
		}
	}
}

// keepWatermark dates a change at the watermark if the samples could not wait for its transaction,
// which began before the watermark and commits after it. That is still a time within the transaction.
func (s *stream) keepWatermark(table string, tx *binlog.Transaction, origin *record.Origin) {
	earliest := s.Watermark * 1000
	if origin.Micros < earliest && s.Config.Stream.Watermark && (tx.XA || !s.Server.DatesByCommit() && !s.watermarks.seeOpen.Load()) {
		s.Report.Warn(report.LateChange, table, "a transaction began before the watermark, so its changes are dated at the watermark")
		origin.Micros = earliest
	}
}
