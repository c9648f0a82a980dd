package sink

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

func TestASinkIsNeverShownAsCaughtUpUnlessThatIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Backlog
		tp := connect.TopicPartition{Topic: "t"}
		claim := func(start, end int64) {
			b.begin(false)
			b.claimed(nil, []connect.Claim{{TopicPartition: tp, Start: start, End: end}}, new(task.Metrics).Open(state.WorkID{}))
		}
		expect := func(when, seconds, records string) {
			t.Helper()
			summary, list := taskreport.Summary{At: time.Now()}, taskreport.Tables{At: time.Now()}
			b.AddToSummary(&summary)
			b.AddToTables(&list, task.NewTopicRouter(nil))
			got := [3]string{"unknown", "unknown", "unknown"}
			if lag := summary.Report.LagSeconds; lag != nil {
				got[0] = fmt.Sprint(*lag)
			}
			if until := list.Tables[0].LandedUntil; !until.IsZero() {
				got[1] = fmt.Sprint(time.Since(until).Seconds())
			}
			if summary.LagRecords != nil {
				got[2] = fmt.Sprint(*summary.LagRecords)
			}
			if want := [3]string{seconds, seconds, records}; got != want {
				t.Errorf("%s: the task's and the table's seconds, and the records, are %v; want %v", when, got, want)
			}
		}
		claim(0, 0)
		expect("idle", "0", "0")
		time.Sleep(time.Minute)
		expect("while Kafka does not answer", "unknown", "unknown")
		b.observed(kafka.Offsets{tp: 0}, time.Now())
		time.Sleep(10 * time.Second)
		b.observed(kafka.Offsets{tp: 5}, time.Now())
		expect("while records wait unfetched", "10", "5")
		b.fetched([]kafka.Fetched{{TopicPartition: tp, Records: []*kafka.Record{{Offset: 4, Timestamp: time.Now().Add(-4 * time.Second)}}, Next: 5, End: 5}})
		expect("with records in hand", "4", "5")
		b.end()
		time.Sleep(time.Minute)
		expect("failed with records in hand", "64", "unknown")
		claim(0, 5)
		expect("before the first fetch of a backlog", "unknown", "5")
		b.committed(kafka.Commits{tp: {Offset: 5}})
		expect("caught up", "0", "0")
		b.end()
		b.observed(kafka.Offsets{tp: 5}, time.Now())
		expect("failed when it was caught up", "unknown", "unknown")
	})
}

func TestMissingTopicsAreNamed(t *testing.T) {
	one := map[string]topicInfo{"a": {partitions: 1}}
	for _, c := range []struct {
		named string
		found map[string]topicInfo
		want  string
	}{
		{"", nil, "No topic matches topics.regex"}, {"", one, ""}, {"a", one, ""},
		{"a b", one, "do not exist: b."}, {"a b c d e f g", nil, "a, b, c, d, e, and 2 more."},
	} {
		var named []string
		if c.named != "" {
			named = strings.Fields(c.named)
		}
		if got := describeMissing(named, c.found); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%q with %v: got %q, want %q", c.named, c.found, got, c.want)
		}
	}
}
