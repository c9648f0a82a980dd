package incremental

import (
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func shopTables(names ...string) (ids []tabledef.TableID) {
	for _, name := range names {
		ids = append(ids, tabledef.TableID{Database: "shop", Name: name})
	}
	return ids
}

func TestRestartDropsFirstLoadsAndCursors(t *testing.T) {
	var q queue
	for _, k := range []kind{kindInitial, kindIncremental, kindAdded, kindBlocking} {
		q.Requests = append(q.Requests, &request{ID: "1", Kind: k, Tables: targetsOf(shopTables("a")), Cursor: cursor{Rows: 5}})
	}
	q.restart()
	const want = `{"requests":[{"id":"1","kind":"incremental","tables":[{"db":"shop","table":"a"}]},` +
		`{"id":"1","kind":"blocking","tables":[{"db":"shop","table":"a"}]}]}`
	if got := q.encode(); got != want {
		t.Errorf("got %s", got)
	}
}

func TestDamagedQueuesAreRefused(t *testing.T) {
	for _, text := range []string{
		`{`, `{"requests":[null]}`, `{"requests":[{"id":"1"}]}`, `{"requests":[{"tables":[null]}]}`,
		`{"requests":[{"list":{"left":-1},"tables":[{},{}]}]}`,
	} {
		if _, err := parseQueue(connect.SourceOffset{position.KeyQueue: text}); !errors.Is(err, errDamagedQueue) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

// TestQueueSurvivesARestart changes a request whose tables may be in an attachment, and reads it back from its offset.
func TestQueueSurvivesARestart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log, err := connecttest.NewEnv().Logs.OpenLog(t.Context(), connect.LogConfig{Topic: "history"})
		if err != nil {
			t.Fatal(err)
		}
		params := Params{Attachments: capture.NewAttachments(log, "shop")}
		r := &request{ID: "1", Kind: kindAdded}
		for i := range rapid.IntRange(10, 60).Draw(t, "tables") {
			r.Tables = append(r.Tables, &target{Database: "shop", Name: strconv.Itoa(i), Stale: true})
		}
		before := newScheduler(params, queue{Requests: []*request{r}})
		for step := range 8 {
			if err := before.attachIfLong(t.Context(), r); err != nil {
				t.Fatal(err)
			}
			switch stale := before.queue.staleTargets(); rapid.IntRange(0, 3).Draw(t, "change") {
			case 0:
				r.removeFirst()
			case 1:
				r.remove([]tabledef.TableID{rapid.SampledFrom(r.ids()).Draw(t, "stopped")})
			case 2:
				r.Tables = append(r.Tables, &target{Database: "renamed", Name: strconv.Itoa(step)})
			case 3:
				before.queue.markDefined(stale[0].id())
			}
			parsed, err := parseQueue(connect.SourceOffset{position.KeyQueue: before.queue.encode()})
			after := newScheduler(params, parsed)
			if err := errors.Join(err, after.loadAttachments(t.Context())); err != nil {
				t.Fatal(err)
			}
			if !reflect.DeepEqual(after.queue, before.queue) {
				t.Fatalf("%s reads back as another queue", before.queue.encode())
			}
		}
	})
}

func TestTargetsOfASignal(t *testing.T) {
	for text, want := range map[string]string{
		`{"data-collections":["shop.c","SHOP\\.[ac]"]}`:                   "c() a()",
		`{"data-collections":["\"shop\".\"b\""]}`:                         "b()",
		`{"data-collections":["shop.a"],"additional-condition":"n > 1;"}`: "a(n > 1)",
		`{"data-collections":[".*"],"additional-conditions":[{"data-collection":"shop.b","filter":"x"},{"data-collection":"shop.[bc]","filter":"y"}]}`: "a() b(x) c(y)",
		`{"data-collections":["shop.d"]}`: `its "data-collections", ["shop.d"], match no captured table; give regexes of database.table`,
		`{"data-collections":["shop.a"],"additional-conditions":[{"data-collection":"shop.b"}]}`: `its condition for "shop.b" matches none of its tables`,
	} {
		var data signalData
		if err := json.Unmarshal([]byte(text), &data); err != nil {
			t.Fatal(err)
		}
		targets, err := data.targets(shopTables("a", "b", "c"))
		var got []string
		for _, chosen := range targets {
			got = append(got, chosen.Name+"("+chosen.Condition+")")
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}
