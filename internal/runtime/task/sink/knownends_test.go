package sink

import (
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/kafka"
)

func TestABacklogHasTheTimeOfThePollThatShowedItsEnd(t *testing.T) {
	ends := knownEnds{}
	for second, poll := range []struct{ next, end, want int64 }{{10, 30, 0}, {20, 35, 0}, {30, 40, 0}, {31, 40, 3}, {40, 40, 3}, {41, 41, 5}} {
		got := ends.inKafkaBy(kafka.Fetched{Next: poll.next, End: poll.end}, time.Unix(int64(second), 0))
		if got.Unix() != poll.want {
			t.Errorf("poll %d: got second %d, want %d", second, got.Unix(), poll.want)
		}
	}
}
