package stream

import (
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

type holdingObserver struct{ noObserver }

func (holdingObserver) HoldsWatermark() bool { return true }

func TestWatermarkAdvances(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*batcher)
		want    int64
	}{
		"to the last sample that the stream has reached": {func(*batcher) {}, 3000},
		"not to a sample ahead of the stream":            {func(b *batcher) { b.progress.boundary.Pos = 99 }, 1000},
		"not backwards":                                  {func(b *batcher) { b.progress.boundary.Pos = 400 }, 4000},
		"not while the position is unknown":              {func(b *batcher) { b.progress.phase = seeking }, 1000},
		"not during a first load":                        {func(b *batcher) { b.observer = holdingObserver{} }, 1000},
		"only up to a prepared XA transaction":           {func(b *batcher) { b.xa.prepared["x"] = &xaTransaction{micros: 2_500_000} }, 2500},
		"not back to an older XA transaction":            {func(b *batcher) { b.xa.prepared["x"] = &xaTransaction{micros: 500_000} }, 1000},
		"past an XA transaction of unknown age":          {func(b *batcher) { b.xa.prepared["x"] = &xaTransaction{} }, 3000},
	} {
		feed := &sampleFeed{samples: make(chan sample, 4)}
		for i, millis := range []int64{2000, 3000, 4000, 3500} { // A replica's delay may grow between two samples.
			feed.samples <- sample{time.UnixMilli(millis), position.Position{File: testFile, Pos: int64(i+1) * 100}}
		}
		b := &batcher{observer: noObserver{}, progress: newProgress(startAt(200), true), xa: newXABuffer(""), watermark: &watermark{feed: feed, millis: 1000}}
		c.arrange(b)
		b.advanceWatermark()
		if b.watermark.millis != c.want || b.progress.dirty != (c.want > 1000) {
			t.Errorf("%s: the watermark is %d and dirty is %v, want %d", name, b.watermark.millis, b.progress.dirty, c.want)
		}
	}
}

func TestLateChanges(t *testing.T) {
	for _, c := range []struct {
		name                                string
		micros                              int64
		xa, datesByCommit, coversOpen, want bool
	}{
		{name: "open transaction that the samples cannot see", micros: 999_999, want: true},
		{name: "at the watermark", micros: 1_000_000},
		{name: "the samples see open transactions", micros: 5, coversOpen: true},
		{name: "dated by its commit", micros: 5, datesByCommit: true},
		{name: "XA, which is dated when it is prepared", micros: 5, xa: true, datesByCommit: true, coversOpen: true, want: true},
	} {
		w := watermark{enabled: true, datesByCommit: c.datesByCommit, feed: &sampleFeed{}, millis: 1000}
		w.feed.coversOpenTransactions.Store(c.coversOpen)
		tx := &binlog.Transaction{Micros: c.micros}
		tx.XA = c.xa
		if got := w.isLate(tx); got != c.want {
			t.Errorf("%s: isLate is %v", c.name, got)
		}
	}
}
