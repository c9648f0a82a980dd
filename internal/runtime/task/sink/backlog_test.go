package sink

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

func TestTheBacklogNeverUnderstatesAndEndsAtZero(t *testing.T) {
	tp := connect.TopicPartition{Topic: "t"}
	rapid.Check(t, func(t *rapid.T) {
		var (
			b               Backlog
			next, committed int64
		)
		b.begin(false)
		b.claimed(nil, []connect.Claim{{TopicPartition: tp}}, new(task.Metrics).Open(state.WorkID{}))
		t.Repeat(map[string]func(*rapid.T){
			"fetch": func(t *rapid.T) { // Record N has the time N.
				for range rapid.IntRange(1, 100).Draw(t, "replies") {
					records := []*kafka.Record{{Offset: next, Timestamp: time.UnixMilli(next)}, {Offset: next + 1, Timestamp: time.UnixMilli(next + 1)}}
					next += 2
					b.fetched([]kafka.Fetched{{TopicPartition: tp, Records: records, Next: next}})
				}
			},
			"commit": func(t *rapid.T) {
				committed = rapid.Int64Range(committed, next).Draw(t, "offset")
				b.committed(kafka.Commits{tp: {Offset: committed}})
			},
			"": func(t *rapid.T) {
				oldest, _ := b.age(time.UnixMilli(next))
				age := oldest.Milliseconds()
				lag, _ := b.lag(time.UnixMilli(next))
				if behind := next - committed; lag != behind || age < behind || behind == 0 && age != 0 || len(b.partitions[tp].runs) > maxRuns {
					t.Fatalf("%d behind: the lag is %v and the age %d", behind, lag, age)
				}
			},
		})
	})
}
