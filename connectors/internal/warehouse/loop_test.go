package warehouse

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

// expectSuspects takes "SOURCE_TABLE KIND" for each.
func expectSuspects(t *testing.T, r *report, want ...string) {
	t.Helper()
	var got []string
	for _, s := range r.suspects {
		got = append(got, strings.TrimSpace(s.SourceTable+" "+string(s.Kind)))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the suspects are %+v, want %q", r.suspects, want)
	}
}

func expectFloorOfOrders(t *testing.T, w *world, want connect.Floor) {
	t.Helper()
	want.Recorded = time.Time{}
	if got := w.storedFloor("orders"); got != want {
		t.Errorf("the floor is %+v, want %+v", got, want)
	}
}

// countRequests returns the number of requests by method from here on. Those of the failing methods fail.
func countRequests(w *world, failing ...string) map[string]int {
	counts := map[string]int{}
	w.request = func(method string) error {
		counts[method]++
		if slices.Contains(failing, method) {
			return errDown
		}
		return nil
	}
	return counts
}

func TestAStaleTableIsMendedAndItsFloorWaitsForItsOwnRows(t *testing.T) {
	w := newWorld(t, nil, nil, "orders", "slow")
	k := w.start(t)
	for _, name := range []string{"orders", "slow"} {
		w.write(name, 1)
		w.dropPartition(name, 2)
	}
	expectSuspects(t, k.round(), "shop.orders mending", "shop.slow mending")
	reply := httptest.NewRecorder()
	k.loop.server.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	const want = `{"table":"orders","source":"east","source_table":"shop.orders","kind":"mending","cause":"a partition was dropped; `
	if !strings.Contains(reply.Body.String(), want) || !w.tables["orders"].gaps.MendRequested {
		t.Errorf("the route says %s, and the gaps are %+v", reply.Body, w.tables["orders"].gaps)
	}
	w.reload("orders")
	w.reload("slow")
	expectSuspects(t, k.round(), "shop.orders landing", "shop.slow landing")
	expectFloorOfOrders(t, w, connect.Floor{})

	w.land("orders", 2)
	w.write("orders", 3) // A busy topic's end keeps moving.
	r := k.round()
	expectSuspects(t, r, "shop.slow landing")
	expectFloorOfOrders(t, w, w.tables["orders"].gaps.Reloaded)
	reloaded := w.tables["slow"].gaps.Reloaded.Recorded
	if before, after := r.checkFloors(w.now, reloaded.Add(-time.Second)), r.checkFloors(w.now, reloaded); before != nil || after == nil {
		t.Errorf("markers before the reload wait for %v, and those after it for %v", before, after)
	}
}

func TestAnIdleRoundOnlyReadsTheGaps(t *testing.T) {
	w := newWorld(t, nil, nil, "orders")
	k := w.start(t)
	w.reload("orders")
	k.round()
	counts := countRequests(w)
	k.round()
	if len(counts) != 1 || counts["Gaps"] == 0 {
		t.Errorf("the requests are %v", counts)
	}
	counts = countRequests(w)
	w.start(t).round()
	if counts["Store"] > 0 {
		t.Error("the next task writes the same file again")
	}
}

func TestTheDestinationGetsNewAndChangedTables(t *testing.T) {
	w := newWorld(t, nil, nil, "orders_0", "items")
	k := w.start(t)
	k.round()
	w.create("orders_1")
	k.round()
	w.tables["items"].definition.Alter(tabletest.Column(1, "id", "bigint"))
	k.round()
	k.round()
	if want := []string{"items", "orders", "orders", "items"}; !slices.Equal(w.handedOver, want) || len(w.files) != 2 {
		t.Errorf("it got %v, want %v; the floor files are %v", w.handedOver, want, w.files)
	}
}

func TestADroppedTableStillGetsItsFloor(t *testing.T) {
	w := newWorld(t, nil, nil, "orders")
	w.truncate("orders")
	w.tables["orders"].definition.Dropped = true
	expectSuspects(t, w.start(t).round())
	expectFloorOfOrders(t, w, w.tables["orders"].gaps.Emptied)
}

func TestASourceThatIsDownKeepsItsFloorsAndDelaysOnlyItsOwnTables(t *testing.T) {
	w := newWorld(t, nil, connect.Props{table.SourcesSetting: "east,west"}, "orders", "items")
	west := table.StoredFloor{Server: "west", Database: "shop", Table: "orders_9", Order: "7"}
	w.files["orders"], w.strayTopic = []table.StoredFloor{west}, "orders"
	w.truncate("orders")
	r := w.start(t).round()
	expectSuspects(t, r, "unknown")
	if lines := w.files["orders"]; len(lines) != 2 || lines[1] != west || !slices.Equal(w.handedOver, []string{"items"}) {
		t.Errorf("the floors are %v, and the destination has %v", lines, w.handedOver)
	}
	if err := r.checkFloors(w.now, w.now); err == nil || !strings.Contains(err.Error(), "west") {
		t.Errorf("markers wait for %v", err)
	}
}

func TestABucketThatIsDownDelaysMarkersButNoMend(t *testing.T) {
	w := newWorld(t, nil, nil, "orders", "items")
	k := w.start(t)
	k.round()
	countRequests(w, "Load", "Store")
	w.truncate("orders")
	w.dropPartition("items", 1)
	r := k.round()
	expectSuspects(t, r, "shop.items mending", "shop.orders landing")
	if r.checkFloors(w.now, w.now) == nil || !w.tables["items"].gaps.MendRequested {
		t.Errorf("markers do not wait, or no mend is requested: %+v", w.tables["items"].gaps)
	}
	countRequests(w)
	if err := k.round().checkFloors(w.now, w.now); err != nil {
		t.Error(err)
	}
	expectFloorOfOrders(t, w, w.tables["orders"].gaps.Emptied)
}

func TestStoredFloorsHealAndFollowThePolicyAndTheLog(t *testing.T) {
	w := newWorld(t, nil, nil, "orders")
	k := w.start(t)
	w.truncate("orders")
	floor := w.tables["orders"].gaps.Emptied
	k.round()
	w.files["orders"] = nil // A former task's write arrives.
	for range minCheckDelay / interval {
		k.round()
	}
	expectFloorOfOrders(t, w, floor)

	w.logReplaced = true
	expectSuspects(t, k.round())
	expectFloorOfOrders(t, w, connect.Floor{Order: floor.Order})

	w.configure(t, connect.Props{table.KeepRowsSetting: `shop\.ord.*`})
	w.dropPartition("orders", 1)
	r := w.start(t).round()
	expectSuspects(t, r)
	expectFloorOfOrders(t, w, connect.Floor{})
	if w.tables["orders"].gaps.MendRequested || len(r.stale) != 1 {
		t.Errorf("the gaps are %+v, and the sink follows %v", w.tables["orders"].gaps, r.stale)
	}
}

func TestAFloodOfSkippedRecordsIsReportedSeldom(t *testing.T) {
	w := newWorld(t, nil, nil, "orders")
	k := w.start(t)
	for key := range 100 {
		w.write("orders", key)
		w.lose("orders", true)
		k.round()
	}
	if len(w.reported) != 1 {
		t.Errorf("%d losses are reported during the flood", len(w.reported))
	}
	w.now = w.now.Add(lossQuietTime)
	k.round()
	if len(w.reported) != 2 {
		t.Errorf("%d losses are reported after the flood", len(w.reported))
	}
}

func TestRowsWithoutAPlaceGetNoFloor(t *testing.T) {
	for _, fields := range []string{"name,db,table", "source.order"} {
		w := newWorld(t, connect.Props{"transforms.unwrap.add.fields": fields}, nil, "orders_0", "orders_1")
		w.truncate("orders_0")
		w.start(t).round()
		if lines, exists := w.files["orders"]; !exists || len(lines) > 0 {
			t.Errorf("with %s the floors are %v", fields, w.files)
		}
	}
}

func TestAReloadWaitsForANewTopicButNotForItsOldEnds(t *testing.T) {
	reload := &pendingReload{}
	for i, step := range []struct {
		progress table.Progress
		passed   bool
	}{{table.Progress{Settled: 5, End: 9}, false}, {table.Progress{Settled: connect.NoOffset, End: 0}, false}, {table.Progress{Settled: 0, End: 2}, true}} {
		if passed := reload.advance(map[int32]table.Progress{0: step.progress}); passed != step.passed {
			t.Errorf("step %d: passed is %v", i, passed)
		}
	}
}

func BenchmarkIdleRound(b *testing.B) {
	w := newWorld(b, nil, nil)
	for i := range 5000 {
		w.create(fmt.Sprint("table", i))
		w.truncate(fmt.Sprint("table", i))
	}
	k := w.start(b)
	k.round()
	w.frozen = true
	b.ReportAllocs()
	for b.Loop() {
		k.round()
	}
}

func TestASuspectTableNamesTheSourceThatCanReloadIt(t *testing.T) {
	for mends, want := range map[string][]connect.Remedy{
		"true": nil, "false": {{Action: connect.ActionReload, Connector: "east", Tables: []string{"shop.orders"}}},
	} {
		w := newWorld(t, nil, connect.Props{table.MendSetting: mends}, "orders", "sound")
		k := w.start(t)
		w.dropPartition("orders", 2)
		k.round()
		report, tables := k.loop.Reporter().Report(), k.loop.Reporter().ReportTables()
		notice := report.Notices[0]
		if report.Tables != (connect.TableCounts{Total: 2, Suspect: 1}) || !reflect.DeepEqual(notice.Remedies, want) || notice.Passing != (want == nil) {
			t.Errorf("with mends %s, the report is %+v", mends, report)
		}
		if len(tables[0].Notices) != 1 || tables[1].Notices != nil || tables[1].Topics[0] != topicOf("sound") {
			t.Errorf("with mends %s, the tables are %+v", mends, tables)
		}
	}
}
