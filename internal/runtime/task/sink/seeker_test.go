package sink

import (
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

func TestACheckpointHoldsItsTopicAndEpoch(t *testing.T) {
	tp := connect.TopicPartition{Topic: "t"}
	for log, want := range map[string]kafka.Position{
		"x-Y_1:0": {Offset: 7, Epoch: 0, TopicID: "x-Y_1"},
		":-1":     {Offset: 7, Epoch: kafka.NoEpoch}, // an old broker has neither
	} {
		s := newSeeker()
		s.opened(tp, kafka.Position{TopicID: want.TopicID, Epoch: kafka.NoEpoch})
		s.setEpoch(tp, want.Epoch)
		checkpoint := s.Checkpoint(tp, 7)
		if got, err := positionOf(checkpoint); got != want || err != nil || checkpoint.Log != log {
			t.Errorf("%v became %v, and then %v, %v", want, checkpoint, got, err)
		}
	}
	for _, bad := range []connect.Checkpoint{{Offset: -2}, {Log: "a topic id alone"}} {
		if got, err := positionOf(bad); err == nil {
			t.Errorf("%v is read as %v", bad, got)
		}
	}
}

func TestOnlyOpenPartitionsAreReopened(t *testing.T) {
	kept, revoked, later := connect.TopicPartition{Topic: "a"}, connect.TopicPartition{Topic: "b"}, connect.TopicPartition{Topic: "c"}
	s := newSeeker()
	s.opened(kept, kafka.Position{})
	s.opened(revoked, kafka.Position{})
	s.Reopen(kept, revoked, later)
	s.closing(revoked)
	s.opened(later, kafka.Position{})
	if got := s.toReopen([]connect.TopicPartition{kept, revoked, later}); !slices.Equal(got, []connect.TopicPartition{kept}) || len(s.requested) != 1 {
		t.Errorf("%v are to be reopened, after %d signals", got, len(s.requested))
	}
}
