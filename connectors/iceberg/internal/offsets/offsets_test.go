package offsets

import (
	"maps"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

type log string

func (l log) Checkpoint(_ connect.TopicPartition, offset int64) connect.Checkpoint {
	return connect.Checkpoint{Offset: offset, Log: string(l)}
}

func (log) Reopen(...connect.TopicPartition) {}

var orders = connect.TopicPartition{Topic: "orders", Partition: 3}

func claimAt(commit connect.Commit) connect.Claim {
	return connect.Claim{TopicPartition: orders, Committed: commit, Start: max(commit.Offset, 0), End: 100, LogID: "id"}
}

func TestWhereReadingGoesOn(t *testing.T) {
	first := Open(claimAt(connect.Commit{Offset: 5}), log("id:1"))
	stored := Stored{orders: first.Entry(50)}
	rewound := Open(claimAt(connect.Commit{Offset: 10}), log("id:1"))
	for name, c := range map[string]struct {
		commit connect.Commit
		want   int64
	}{
		"the group lags behind the table":      {first.Commit(20), 50},
		"Kafka dropped the group's offset":     {connect.Commit{Offset: connect.NoOffset}, 50},
		"an operator deleted the offset":       {connect.Commit{Offset: connect.NoOffset, Metadata: connect.DeletedByOperator}, 0},
		"an operator set the offset":           {connect.Commit{Offset: 10}, 0},
		"a task died soon after such a rewind": {rewound.Commit(10), 0},
	} {
		checkpoint, ok := stored.Checkpoint(orders, c.commit)
		if landed := Open(claimAt(c.commit), log("id:1")).Landed(stored); landed != c.want || checkpoint.Offset != c.want || ok != (c.want > 0) {
			t.Errorf("%s: landed up to %d, checkpoint %v (%v), want %d", name, landed, checkpoint, ok, c.want)
		}
	}
}

func TestAnEntryCoversOnlyItsOwnLog(t *testing.T) {
	first := Open(claimAt(connect.Commit{Offset: connect.NoOffset}), log("id:1"))
	stored := Stored{orders: first.Entry(50)}
	truncated := claimAt(first.Commit(20))
	truncated.Unseen = 70
	if got := Open(truncated, log("id:2")).Landed(stored); got != 30 {
		t.Errorf("after a truncation at 30, landed up to %d", got)
	}
	recreated := claimAt(connect.Commit{Offset: connect.NoOffset})
	recreated.LogID = "other"
	if got := Open(recreated, log("other:0")).Landed(stored); got != 0 {
		t.Errorf("in a new topic, landed up to %d", got)
	}
}

func TestTheStoredFormat(t *testing.T) {
	const text = `{"version":1,"partitions":[{"topic":"orders","partition":3,"offset":7,"log":"id:1","log-id":"id","run":"R"}]}`
	want := Stored{orders: {7, "id:1", "id", "R"}}
	got, err := Read(map[string]string{"millrace.offsets.sink": text}, "sink")
	if err != nil || !maps.Equal(got, want) || want.Encode() != text {
		t.Errorf("read %v (%v), wrote %s", got, err, want.Encode())
	}
	for text, remedy := range map[string]string{`{"version":2,"partitions":{}}`: "upgrade", `{"version":1,`: "damaged"} {
		_, err := Read(map[string]string{"millrace.offsets.sink": text}, "sink")
		if err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
