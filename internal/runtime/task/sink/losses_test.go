package sink

import (
	"context"
	"errors"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

func TestSkipsAreStoredOnceBeforeTheCommitThatPassesThem(t *testing.T) {
	var writes int
	var failure error
	s := &skips{store: func(_ context.Context, causes map[string]string) error {
		writes += len(causes)
		return failure
	}}
	first, second := connect.TopicPartition{Topic: "t"}, connect.TopicPartition{Topic: "t", Partition: 1}
	for offset := range int64(1000) {
		s.add(first, 10+offset)
		s.add(second, 10+offset)
	}
	for i, step := range []struct {
		commit  int64
		failure error
		writes  int
	}{{10, nil, 0}, {11, errors.New("down"), 1}, {11, nil, 2}, {2000, nil, 2}} {
		failure = step.failure
		err := s.storeBefore(t.Context(), kafka.Commits{first: {Offset: step.commit}, second: {Offset: step.commit}})
		if writes != step.writes || (err != nil) != (failure != nil) {
			t.Errorf("step %d: %d writes, %v", i, writes, err)
		}
	}
}

func TestAFirstStartAfterTheOldestRecordsIsALoss(t *testing.T) {
	const none = connect.NoOffset
	for _, c := range []struct {
		start, committed, remembered int64
		late                         bool
	}{{0, none, none, false}, {50, none, none, true}, {50, none, 50, false}, {50, 60, none, false}} {
		now := kafka.PartitionState{
			Oldest: c.start, Reset: c.start, End: 400, Committed: connect.Commit{Offset: c.committed}, CommitEpoch: kafka.NoEpoch, EpochEnd: none,
		}
		if r, err := resume(now, state.Progress{Offset: c.remembered}); err != nil || r.startsLate != c.late {
			t.Errorf("%+v: startsLate is %v, %v", c, r.startsLate, err)
		}
	}
}

func TestRemovedRecordsAreSettledOnlyOnceATaskHasNoticed(t *testing.T) {
	extent := connect.Extent{Committed: 10, Oldest: 50, End: 90}
	for _, c := range []struct {
		remembered state.Progress
		want       int64
	}{
		{state.Progress{TopicID: "A", Offset: 5}, 10},
		{state.Progress{TopicID: "A", Offset: 50}, 50},
		{state.Progress{TopicID: "former", Offset: 50}, connect.NoOffset},
	} {
		if got := settledOffset(extent, "A", c.remembered); got != c.want {
			t.Errorf("with %+v: got %d, want %d", c.remembered, got, c.want)
		}
	}
}
