package state

import (
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

func TestOffsetsSurviveTheirJSON(t *testing.T) {
	value := rapid.OneOf(rapid.String().AsAny(), rapid.Int64().AsAny(), rapid.Bool().AsAny(), rapid.Float64Range(-1e300, 1e300).AsAny())
	rapid.Check(t, func(t *rapid.T) {
		name, members := rapid.String().Draw(t, "name"), rapid.MapOf(rapid.String(), value).Draw(t, "members")
		key, err := offsetKey(name, members)
		if err != nil {
			t.Fatal(err)
		}
		if gotName, got, err := parseOffsetKey([]byte(key)); err != nil || gotName != name || !reflect.DeepEqual(map[string]any(got), members) {
			t.Fatalf("%s reads as %q, %#v, %v", key, gotName, got, err)
		}
	})
}

func TestAnEditThatIsMisplacedIsNeverIgnored(t *testing.T) {
	const key, correct = `["inv",{"server":"db1"}]`, 14
	type edit struct {
		partition  int32
		key, value string
	}
	original := edit{correct, key, `{"pos":1}`}
	for name, c := range map[string]struct {
		edits []edit
		want  string
	}{
		"in its place":                    {[]edit{original, {correct, key, `{"pos":2}`}}, "map[pos:2]"},
		"a tombstone":                     {[]edit{original, {correct, key, ""}}, "map[] <nil>"},
		"in another partition":            {[]edit{original, {3, key, `{"pos":2}`}}, "is in partition 3, and belongs in partition 14"},
		"spelled differently":             {[]edit{original, {correct, `["inv", {"server": "db1"}]`, `{"pos":2}`}}, "spelled differently"},
		"written again":                   {[]edit{original, {3, key, `{"pos":2}`}, {correct, key, `{"pos":3}`}}, "map[pos:3]"},
		"withdrawn":                       {[]edit{original, {3, key, `{"pos":2}`}, {3, key, ""}}, "map[pos:1]"},
		"the topic has gained partitions": {[]edit{{3, key, `{"pos":2}`}}, "map[pos:2]"},
		"it has gained partitions twice":  {[]edit{{3, key, `{"pos":2}`}, {7, key, `{"pos":3}`}}, "map[pos:3]"},
		"moved back to an earlier place":  {[]edit{{correct, key, ""}, {3, key, `{"pos":2}`}}, "map[pos:2]"},
		"not JSON":                        {[]edit{{correct, key, `{pos:2}`}}, "is unreadable"},
	} {
		s := newOffsetStore(slog.New(slog.DiscardHandler))
		s.partitions = make([]connect.TopicPartition, 25)
		for i, e := range c.edits {
			record := &kafka.Record{Key: []byte(e.key), Timestamp: time.UnixMilli(int64(i))}
			if e.value != "" {
				record.Value = []byte(e.value)
			}
			s.apply(kafka.Fetched{TopicPartition: connect.TopicPartition{Partition: e.partition}, Records: []*kafka.Record{record}})
		}
		if got := fmt.Sprint(s.lookup("inv", key)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
