package state

import (
	"log/slog"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/internal/kafka"
)

func TestAGapIsShownOnceForEachOffset(t *testing.T) {
	s := newStatusStore(slog.New(slog.DiscardHandler))
	put := func(first, last int64, acknowledged bool) {
		t.Helper()
		for _, m := range s.gapMessages("a:connector-b", []Gap{{Topic: "t", Cause: GapRetention, First: first, Last: last, Acknowledged: acknowledged}}) {
			if err := s.applyRecord(string(m.Key), m.Value); err != nil {
				t.Fatal(err)
			}
		}
	}
	for i, step := range []struct {
		first, last  int64
		acknowledged bool
		shown        int64
		kept         int
	}{
		{10, 15, true, 0, 1},
		{10, 15, false, 0, 1}, // found again, since the sink has committed nothing
		{10, 19, false, 4, 2},
		{10, 29, false, 14, 2},
		{40, 49, false, 24, 2},
	} {
		put(step.first, step.last, step.acknowledged)
		var shown int64
		for _, gap := range s.Gaps("a:connector-b") {
			shown += gap.Offsets()
		}
		if kept := len(s.gaps["a:connector-b"]); shown != step.shown || kept != step.kept {
			t.Errorf("step %d shows %d offsets and keeps %d gaps, want %d and %d", i, shown, kept, step.shown, step.kept)
		}
	}
}

func TestAGapStaysTheSameLossWhenAcknowledgingDeletesIt(t *testing.T) {
	s := newStatusStore(slog.New(slog.DiscardHandler))
	apply := func(messages ...*kafka.Message) {
		t.Helper()
		for _, m := range messages {
			if err := s.applyRecord(string(m.Key), m.Value); err != nil {
				t.Fatal(err)
			}
		}
	}
	gap := Gap{Topic: "t", Cause: GapRecreation, First: 7, Last: 7, FoundMs: 1000}
	apply(s.gapMessages("sink", []Gap{gap})...)
	before := s.Losses("sink")
	apply(s.lossesOfDeleted("sink", s.Gaps("sink"))...)
	apply(s.message(gap.key("sink"), nil))
	if after := s.Losses("sink"); len(before) != 1 || len(s.Gaps("sink")) > 0 || !slices.Equal(before, after) {
		t.Errorf("the losses were %v, and are %v", before, after)
	}
}
