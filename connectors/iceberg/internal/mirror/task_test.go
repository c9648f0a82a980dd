package mirror

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

const (
	insert, remove = debezium.OpCreate, debezium.OpDelete
	// soon is enough for what does not wait for the commit interval, and later for what does.
	soon, later = 10 * time.Second, testInterval + soon
)

var id, a, b = tabletest.Column(0, "id", "int"), tabletest.Column(1, "a", "int"), tabletest.Column(2, "b", "int")

func (w *world) createWithRow(name string) *tabletest.Table {
	created := w.create(name, id, a, b)
	w.write(created, insert, 1, 10, 100)
	return created
}

func (w *world) summary(name, entry string) string {
	return w.open(name).Metadata().Head().Summary.Get("millrace." + entry)
}

func TestARecordWaitsForTheSwapThatPrecedesIt(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.createWithRow("orders")
		w.run(soon + 100*time.Millisecond)
		w.change(func() { orders.Alter(id, tabletest.Column(2, "a", "int"), tabletest.Column(1, "b", "int")) })
		w.write(orders, insert, 2, 200, 20)
		w.run(soon)
		w.expect("orders", "id=1 a=100 b=10", "id=2 a=200 b=20")
	})
}

func TestAStopEndsTheWaitForASource(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.createWithRow("orders")
		w.run(later)
		w.change(func() { w.sourceHangs = true })
		w.write(orders, insert, 2, 20, 200)
		time.AfterFunc(time.Second, func() { close(w.stopping) })
		w.run(time.Second)
		if w.stalled != time.Second {
			t.Errorf("the task waited for %s, and was asked to stop after a second", w.stalled)
		}
		w.change(func() { w.sourceHangs = false })
		w.stopping = nil
		w.start()
		w.run(later)
		w.expect("orders", "id=1 a=10 b=100", "id=2 a=20 b=200")
	})
}

func TestEachFailedRequestOnlyDelays(t *testing.T) {
	for failing, isReached := int32(1), true; isReached; failing++ {
		fault := []icebergtest.Fault{icebergtest.LostRequest, icebergtest.LostReply}[failing%2]
		inWorld(t, func(w *world) {
			var requests atomic.Int32
			w.fault = func(icebergtest.Request) icebergtest.Fault {
				if n := requests.Add(1); failing <= n && n < failing+3 {
					return fault
				}
				return icebergtest.None
			}
			orders := w.createWithRow("orders")
			w.run(soon)
			filled := tabletest.Column(3, "c", "int")
			filled.Backfill = connect.Int32(7)
			w.change(func() { orders.Alter(id, filled) })
			w.write(orders, insert, 2, 8)
			w.run(soon)
			isReached = requests.Load() >= failing
			w.run(later)
			w.expect("orders", "id=1 c=7", "id=2 c=8")
		})
	}
}

func TestOneTableThatFailsStopsNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		good, bad := w.createWithRow("good"), w.createWithRow("bad")
		w.run(soon)
		w.change(func() {
			w.fault = func(r icebergtest.Request) icebergtest.Fault {
				return map[bool]icebergtest.Fault{true: icebergtest.LostRequest}[r.Operation == "write" && strings.Contains(r.Target, "bad")]
			}
		})
		w.write(good, remove, 1)
		w.write(bad, remove, 1)
		w.run(3 * later)
		w.expect("good")
		if err := w.task.tables["bad"].trouble(time.Now()); !errors.Is(err, icebergtest.ErrFault) {
			t.Errorf("its trouble is %v", err)
		}
		if report := w.task.Report(); report.Tables != (connect.TableCounts{Total: 2, Suspect: 1}) || report.Notices[0].Table != "shop.bad" || report.Notices[0].Passing {
			t.Errorf("the report is %+v", report)
		}
		w.change(func() { w.fault = nil })
		w.start()
		w.run(later)
		w.expect("bad")
	})
}

func TestRecordsWaitWhileTheirSourceCannotBeRead(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.createWithRow("orders")
		for i := range int32(2) {
			w.change(func() { w.sourceErr = errors.New("it is down") })
			w.write(orders, insert, 1, i, i)
			w.run(soon)
			w.change(func() { w.sourceErr = nil })
			w.run(soon + later)
			w.expect("orders", fmt.Sprintf("id=1 a=%d b=%d", i, i))
		}
	})
}

func TestSlowCommitsDoNotStallTheConsumer(t *testing.T) {
	inWorld(t, func(w *world) {
		var tables []*tabletest.Table
		for i := range maxSmallJobs + 2 {
			tables = append(tables, w.createWithRow(fmt.Sprint("table", i)))
		}
		w.run(soon)
		w.change(func() {
			w.fault = func(icebergtest.Request) icebergtest.Fault {
				time.Sleep(time.Second)
				return icebergtest.None
			}
		})
		for round := range int32(2) {
			for _, table := range tables {
				w.write(table, insert, 1, round, round)
			}
			w.run(later)
		}
		w.run(later)
		w.expect("table17", "id=1 a=1 b=1")
		if w.stalled > 100*time.Millisecond {
			t.Errorf("the consumer has waited for %v", w.stalled)
		}
	})
}

func TestAReloadsFloorWaitsForItsRows(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.createWithRow("orders")
		w.write(orders, insert, 2, 2, 2)
		w.run(soon)
		var floor connect.Floor
		w.change(func() { floor = w.pipeline.Floor() })
		w.write(orders, debezium.OpRead, 2, 2, 2)
		w.change(func() {
			w.gaps[connect.TableName{Database: "shop", Table: "orders"}] = connect.TableGaps{Reloaded: floor}
		})
		for range 10 { // The consumer lags.
			time.Sleep(time.Second)
			w.check(w.task.Tick(t.Context()))
		}
		w.expect("orders", "id=1 a=10 b=100", "id=2 a=2 b=2")
		w.run(soon)
		w.expect("orders", "id=2 a=2 b=2")
		var said []string
		for _, snapshot := range w.open("orders").Metadata().Snapshots {
			said = append(said, snapshot.Summary.Get("millrace.suspect"))
		}
		if got := strings.Join(slices.Compact(said), " "); got != "false true false" {
			t.Errorf("its snapshots say %s", got)
		}
	})
}

func TestAnIdleTableSaysOnceThatItIsComplete(t *testing.T) {
	inWorld(t, func(w *world) {
		w.createWithRow("orders")
		written := time.Now()
		for range 20 {
			w.run(testInterval / 2)
			w.change(func() { w.completeUntil = time.Now() })
		}
		until, err := time.Parse(time.RFC3339, w.summary("orders", "complete.until"))
		if snapshots := len(w.open("orders").Metadata().Snapshots); err != nil || !until.After(written) || snapshots != 2 {
			t.Errorf("after %d snapshots it is complete until %v: %v", snapshots, until, err)
		}
		got := w.task.ReportTables()[0]
		if time.Since(got.CompleteUntil) > testInterval || got.Shards[0] != (connect.Shard{Source: "east", Table: "shop.orders"}) {
			t.Errorf("the report is %+v", got)
		}
	})
}

func TestADroppedTableIsMadeAgainOrReloaded(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(w.createWithRow("orders"), insert, 2, 2, 2)
		w.run(soon)
		w.warehouse.Drop(iceberg.Name{Namespace: "shop", Table: "orders"})
		w.run(later + soon)
		w.expect("orders", "id=1 a=10 b=100", "id=2 a=2 b=2")

		w.oldest = 1
		w.warehouse.Drop(iceberg.Name{Namespace: "shop", Table: "orders"})
		w.start()
		w.run(soon)
		if cause := w.summary("orders", "suspect.cause"); len(w.losses) != 1 || !strings.Contains(cause, "from offset 0 to 0") {
			t.Errorf("it is suspect since %q, with the losses %v", cause, w.losses)
		}
	})
}

func TestOtherTopicsAreIgnoredUntilTheyHaveATable(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("empty", id)
		tp := connect.TopicPartition{Topic: "east.shop.late"}
		other := tabletest.New(t, tabletest.Unwrap, nil)
		w.topics[tp] = other.Files.Content[other.Create("late", id).Land(insert, connect.Int32(1))]
		w.run(later)
		w.expect("empty")
		if tables := w.warehouse.Tables(); len(tables) != 1 || w.committed[tp].Offset != 1 {
			t.Errorf("the catalog has %v, and the group %v", tables, w.committed[tp])
		}
		w.create("late", id)
		w.run(soon)
		w.expect("late", "id=1")
	})
}

func TestASinkWhoseTopicsMatchNoTableSaysSo(t *testing.T) {
	inWorld(t, func(w *world) {
		w.change(func() { w.pipeline.CreateIn("other", "orders", id) })
		w.run(later)
		if !w.task.sources.model.LandsNothing() {
			t.Error("it has nothing to say of a table in a topic that it does not read")
		}
		w.create("orders", id)
		w.run(later)
		if w.task.sources.model.LandsNothing() {
			t.Error("it says so although it has a table")
		}
	})
}

func TestABacklogWithoutOrdersIsOneLoss(t *testing.T) {
	inWorld(t, func(w *world) {
		w.createWithRow("orders")
		w.timestamp = time.Now().UnixMilli()
		tp := connect.TopicPartition{Topic: "east.shop.orders"}
		for i, want := range []int{1, 1, 2} {
			if i == 2 { // No reload covers a record that is newer than the loss.
				w.timestamp = time.Now().UnixMilli()
			}
			w.change(func() { w.topics[tp] = append(w.topics[tp], `{"id":2,"a":2,"b":2}`) })
			w.start()
			w.run(later)
			if got := len(w.Losses()); got != want {
				t.Errorf("after record %d there are %d losses", i, got)
			}
		}
	})
}
