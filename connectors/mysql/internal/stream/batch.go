package stream

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

const (
	// offsetOnlyInterval is the least time between batches that have no records and only move the offset.
	offsetOnlyInterval = 500 * time.Millisecond
	eventOverhead      = 24
)

// batcher decides when the output's pending batch is emitted, and gives it its offset.
type batcher struct {
	source    capture.Source
	out       *capture.Output
	observer  Observer
	progress  *progress
	watermark *watermark
	xa        *xaBuffer
	heartbeat heartbeat
	// inSnapshot marks each offset as that of an unfinished snapshot.
	inSnapshot bool

	// size counts the bytes read since the last batch. Events that are not captured count
	// too, since they share their buffer with those that are.
	size int
	// events counts the events that the metrics do not show yet.
	events    int
	lastFlush time.Time
	// splitTransaction means that some records of a transaction have been emitted, and no
	// offset for its end. That offset is then not delayed.
	splitTransaction bool
	// justEnded tells the stream that it is time to release the lock.
	justEnded bool
}

// add counts an event. query is the statement that each record of a rows event repeats.
func (b *batcher) add(e *binlog.Event, query string) {
	b.size += len(e.Body) + eventOverhead
	if e.IsRows() {
		b.size += len(query)
	}
	b.events++
}

func (b *batcher) isFull() bool { return b.size >= capture.BatchSize }

// end does the periodic work, and emits the batch unless it has no records and its offset can wait.
func (b *batcher) end(ctx context.Context) error {
	now := time.Now()
	b.justEnded = true
	b.heartbeat.sendIfDue(ctx, now)
	b.advanceWatermark()
	b.publishMetrics(now)
	offsetIsDue := b.progress.dirty && (b.splitTransaction || now.Sub(b.lastFlush) >= offsetOnlyInterval)
	if b.out.IsEmpty() && !offsetIsDue {
		b.size = 0
		return nil
	}
	b.lastFlush = now
	return b.flush(ctx)
}

func (b *batcher) advanceWatermark() {
	if b.progress.phase == seeking {
		return
	}
	millis := b.watermark.takeReached(b.progress.boundary)
	if millis <= b.watermark.millis {
		return
	}
	// The rows of a prepared XA transaction are dated already, and are emitted only when it commits.
	millis = b.xa.earliestPrepared(millis)
	if millis > b.watermark.millis && !b.observer.HoldsWatermark() {
		b.watermark.millis = millis
		b.progress.dirty = true
	}
}

// flush emits the pending records and any progress.
func (b *batcher) flush(ctx context.Context) error {
	if b.out.IsEmpty() && !b.progress.dirty {
		return nil
	}
	if err := b.source.Config.Filter.Err(); err != nil {
		return err
	}
	if b.progress.inside.Pos == 0 {
		b.splitTransaction = false
	} else if !b.out.IsEmpty() {
		b.splitTransaction = true
	}
	size := b.size
	b.size = 0
	b.progress.dirty = false
	return b.out.Flush(ctx, size, b.offset())
}

func (b *batcher) offset() connect.SourceOffset {
	offset := b.progress.offset(b.source.Server.ID)
	b.xa.addUndecided(offset)
	switch {
	case offset == nil:
	case b.inSnapshot:
		position.MarkSnapshot(offset)
	case b.watermark.enabled && b.watermark.millis > 0:
		offset[debezium.OffsetWatermark] = b.watermark.millis
	}
	return offset
}

func (b *batcher) publishMetrics(now time.Time) {
	metrics := b.source.Report
	switch {
	case b.progress.serverIdle:
		metrics.Reached(0)
	case b.progress.eventSeconds > 0:
		metrics.Reached(time.Duration(max(now.Unix()-b.progress.eventSeconds, 0)) * time.Second)
	}
	metrics.Position.Set(float64(b.progress.boundary.Pos))
	metrics.Events.Add(float64(b.events))
	b.events = 0
}

// heartbeat writes heartbeat records, and runs heartbeat.action.query.
type heartbeat struct {
	source capture.Source
	out    *capture.Output
	last   time.Time
	// conn is opened when the query first needs it.
	conn *server.Conn
}

func (h *heartbeat) sendIfDue(ctx context.Context, now time.Time) {
	settings := &h.source.Config.Stream
	if settings.Heartbeat == 0 || now.Sub(h.last) < settings.Heartbeat {
		return
	}
	h.last = now
	h.out.Write((*record.Writer).Heartbeat)
	if settings.HeartbeatQuery == "" {
		return
	}
	if err := h.runQuery(ctx, settings.HeartbeatQuery); err != nil {
		h.close()
		if ctx.Err() == nil {
			h.source.Env.WarnOnce("heartbeat.action.query failed: " + err.Error())
		}
	}
}

func (h *heartbeat) runQuery(ctx context.Context, query string) (err error) {
	if h.conn == nil {
		h.conn, err = h.source.Server.DialForUser(ctx)
		if err != nil {
			return err
		}
	}
	return h.conn.Exec(query, "COMMIT") // The query may have begun a transaction.
}

func (h *heartbeat) close() {
	if h.conn != nil {
		h.conn.Close()
		h.conn = nil
	}
}
