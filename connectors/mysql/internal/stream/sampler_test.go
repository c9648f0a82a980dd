package stream

import (
	"testing"
	"time"
)

func TestSilenceOfAReplica(t *testing.T) {
	var s replicationChannels
	for _, step := range []struct {
		second   int64
		received []string
		want     float64
	}{
		{1000, []string{"east 4"}, 60}, // Nothing is known of the time before.
		{1001, []string{"east 9"}, 1},
		{1010, []string{"east 9"}, 10},
		{1011, []string{"east 9", "west 4"}, 11},
		{1100, []string{"east 9", "west 5"}, 60},
		{1101, nil, 0},
	} {
		if got := s.longestSilence(time.Unix(step.second, 0), step.received, time.Minute); got.Seconds() != step.want {
			t.Errorf("at %d the silence is %v, and not %v s", step.second, got, step.want)
		}
	}
}
