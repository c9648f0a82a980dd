package stream

import (
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

// maxSamples bounds the samples that wait for a stream that is behind. Further ones are dropped.
const maxSamples = 1 << 12

// sample says that every change dated before a time lies before a binlog position.
type sample struct {
	before time.Time
	head   position.Position
}

// sampleFeed is all that the sampler's goroutine shares with the stream.
type sampleFeed struct {
	samples chan sample
	// coversOpenTransactions means that a sample's time is no later than the start of any open transaction.
	coversOpenTransactions atomic.Bool
}

// watermark is the time before which every change has been read.
type watermark struct {
	enabled bool
	// datesByCommit means that the server dates a change when it commits, not when its statement begins.
	datesByCommit bool
	feed          *sampleFeed

	// millis is in epoch milliseconds, or 0 if there is no watermark yet.
	millis int64
	// next has been taken from the feed, and the stream has not reached it.
	next *sample
}

func newWatermark(source capture.Source, millis int64) *watermark {
	w := &watermark{enabled: source.Config.Stream.Watermark, datesByCommit: source.Server.DatesByCommit(), feed: &sampleFeed{}, millis: millis}
	if w.enabled {
		w.feed.samples = make(chan sample, maxSamples)
	}
	return w
}

func (w *watermark) micros() int64 { return w.millis * 1000 }

// takeReached removes the samples at or before a position. It returns the latest of their times
// in epoch milliseconds, or 0.
func (w *watermark) takeReached(at position.Position) (millis int64) {
	for {
		if w.next == nil && len(w.feed.samples) > 0 {
			w.next = new(<-w.feed.samples)
		}
		if w.next == nil || at.Precedes(w.next.head.File, w.next.head.Pos) {
			return millis
		}
		millis = max(millis, w.next.before.UnixMilli())
		w.next = nil
	}
}

// isLate reports whether the latest event of tx is dated before the watermark because the samples
// could not see that tx was open. Its changes are then dated at the watermark, which is still a
// time within the transaction.
func (w *watermark) isLate(tx *binlog.Transaction) bool {
	if !w.enabled || tx.Micros >= w.micros() {
		return false
	}
	return tx.XA || !w.datesByCommit && !w.feed.coversOpenTransactions.Load()
}
