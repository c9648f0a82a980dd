package register

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/success"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/table"
)

func TestViewsComeAfterTablesAndPartitions(t *testing.T) {
	f := newFixture(t, models(t, "orders")...)
	for _, key := range []string{"dt=1/a.json", "dt=2/_SUCCESS", "dt=/a.json", "dt=3/", "dt=4/deeper/a.json", "stray.json"} {
		f.bucket.objects["ods/orders/"+key] = object{}
	}
	f.check(f.round(nil))
	f.expectPartitions("orders_files", "1", "2", "__HIVE_DEFAULT_PARTITION__")
	if got := f.catalog.partitions["orders_files"]["1"]; got != "s3a://b/ods/orders/dt=1" {
		t.Errorf("the partition lies in %s", got)
	}
	if floors := f.catalog.tables["orders_floors"]; floors == nil || floors.Location != "s3a://b/ods/_millrace/floors/orders" {
		t.Errorf("the floors are in %+v", floors)
	}
	changes := f.takeChanges()
	if !slices.Equal(changes[len(changes)-2:], []string{"create orders_changes", "create orders_latest"}) {
		t.Errorf("the changes are %q", changes)
	}
	f.expectShown("")
}

func TestDDLAltersInPlace(t *testing.T) {
	f := newFixture(t, models(t, "orders")...)
	f.land(0, "orders/dt=1")
	f.check(f.round(nil))
	f.takeChanges()
	listings := f.bucket.listings
	f.registrar.SetTables([]*table.Table{model(t, "orders", []connect.Column{id}, []connect.Column{id, note})})
	f.check(f.round(nil))
	if changes := f.takeChanges(); !slices.Equal(changes, []string{"alter orders_files", "alter orders_changes", "alter orders_latest"}) {
		t.Errorf("the changes are %q", changes)
	}
	if columns := f.catalog.tables["orders_files"].Columns; columns[len(columns)-1].Name != "note" || f.bucket.listings != listings {
		t.Errorf("the columns are %v, after %d more listings", columns, f.bucket.listings-listings)
	}
}

func TestAViewThatCannotBeKeptIsDropped(t *testing.T) {
	f := newFixture(t, models(t, "orders", "users")...)
	f.check(f.round(nil))
	f.catalog.tables["users_latest"] = &catalog.Table{Name: "users_latest", Query: "SELECT 1"}
	withoutDeletes := models(t, "orders", "users")
	for _, model := range withoutDeletes {
		model.Metadata.Delete.Field = ""
	}
	f.registrar.SetTables(withoutDeletes)
	f.check(f.round(nil))
	if f.catalog.tables["orders_latest"] != nil || f.catalog.tables["users_latest"] == nil {
		t.Errorf("the changes are %q", f.takeChanges())
	}
}

func TestAViewThatCannotBeAlteredIsDroppedUntilItCan(t *testing.T) {
	f := newFixture(t, models(t, "orders", "users")...)
	f.check(f.round(nil))
	tooLong := errors.New("too long")
	f.catalog.fail = func(call string) error {
		return map[string]error{"alter orders_changes": tooLong, "create orders_changes": tooLong}[call]
	}
	f.registrar.SetTables([]*table.Table{model(t, "orders", []connect.Column{id}, []connect.Column{id, note})})
	f.check(f.round(nil))
	f.expectShown("orders: too long")
	if tables := f.catalog.tables; tables["orders_changes"] != nil || tables["orders_latest"] != nil || tables["orders_files"] == nil || tables["users_latest"] == nil {
		t.Errorf("the changes are %q", f.takeChanges())
	}
	f.catalog.fail = nil
	f.settle()
	if f.catalog.tables["orders_latest"] == nil {
		t.Errorf("the changes are %q", f.takeChanges())
	}
}

func TestTheViewsOfATableThatHiveCannotHaveAreDropped(t *testing.T) {
	f := newFixture(t, models(t, "orders")...)
	f.check(f.round(nil))
	renamed := id
	renamed.Name = "a;b"
	f.registrar.SetTables([]*table.Table{model(t, "orders", []connect.Column{id}, []connect.Column{renamed})})
	f.check(f.round(nil))
	f.expectShown("a;b")
	if f.catalog.tables["orders_changes"] != nil || f.catalog.tables["orders_latest"] != nil {
		t.Errorf("the changes are %q", f.takeChanges())
	}
}

func TestGlueGetsOneTable(t *testing.T) {
	f := newFixture(t, models(t, "orders")...)
	f.options.Config.glue = true
	f.land(1, "orders/dt=1")
	f.check(f.round(nil))
	if len(f.catalog.tables) != 1 || f.catalog.partitions["orders_files"]["1"] != "s3://b/ods/orders/dt=1" {
		t.Errorf("the changes are %q, the partitions %v", f.takeChanges(), f.catalog.partitions)
	}
}

func TestTheCostOfRounds(t *testing.T) {
	f := newFixture(t, models(t, "orders", "users")...)
	f.check(f.round(nil))
	f.bucket.listings, f.bucket.requests, f.catalog.calls = 0, 0, 0
	const rounds = 50
	for range rounds {
		f.check(f.round(nil))
	}
	if f.catalog.calls != 0 || f.bucket.requests != rounds*(1+len(f.reporters)) {
		t.Errorf("%d idle rounds made %d calls and %d requests", rounds, f.catalog.calls, f.bucket.requests)
	}
	f.land(0, "orders/dt=1")
	f.land(1, "orders/dt=2")
	f.check(f.round(nil))
	f.expectPartitions("orders_files", "1", "2")
	if f.bucket.listings != 0 {
		t.Errorf("new partitions took %d listings", f.bucket.listings)
	}
}

func TestABurstIsFoundByAListing(t *testing.T) {
	for _, burst := range []int{maxPending + 1, reportLength + 1} {
		f := newFixture(t, models(t, "orders")...)
		f.check(f.round(nil))
		for i := range burst {
			f.land(1, fmt.Sprint("orders/dt=", i))
		}
		f.check(f.round(nil))
		if got := len(f.catalog.partitions["orders_files"]); got != burst {
			t.Errorf("%d of %d partitions were added", got, burst)
		}
	}
}

func TestAnOutageHoldsMarkers(t *testing.T) {
	f := newFixture(t, models(t, "orders")...)
	f.check(f.round(nil))
	f.catalog.fail = func(string) error { return errDown }
	f.land(1, "orders/dt=1")
	toMark := map[string][]string{"ods/orders/": {"dt=2"}, "ods/heartbeats/": {"dt=2"}}
	if err := f.round(toMark); !errors.Is(err, errDown) {
		t.Errorf("the markers are told %v", err)
	}
	f.expectShown("no metastore answers")
	f.expectMetric("delayed", 1)
	f.catalog.fail = nil
	f.check(f.round(toMark))
	f.expectPartitions("orders_files", "1", "2")
	f.expectShown("")
	f.expectMetric("delayed", 0)
}

func TestARefusalHoldsMarkersButNoOtherTable(t *testing.T) {
	f := newFixture(t, models(t, "orders", "users")...)
	denied := errors.New("denied")
	f.catalog.fail = func(call string) error { return map[string]error{"add orders_files": denied}[call] }
	f.land(0, "users/dt=1")
	if err := f.round(map[string][]string{"ods/orders/": {"dt=1"}}); !errors.Is(err, denied) {
		t.Errorf("the markers are told %v", err)
	}
	f.expectPartitions("users_files", "1")
	f.expectShown("orders: denied")
	listings := f.bucket.listings
	f.settle()
	if f.bucket.listings != listings {
		t.Errorf("the retries took %d listings", f.bucket.listings-listings)
	}
}

func TestAForeignTableIsLeftAlone(t *testing.T) {
	for _, name := range []string{"orders_files", "orders_floors", "orders_changes", "orders_latest"} {
		f := newFixture(t, models(t, "orders", "users")...)
		foreign := &catalog.Table{Name: name, PartitionKeys: []catalog.Column{{Name: "dt", Type: "string"}}}
		f.catalog.tables[name] = foreign
		f.land(1, "orders/dt=1")
		f.check(f.round(map[string][]string{"ods/orders/": {"dt=2"}, "ods/users/": {"dt=2"}}))
		f.expectPartitions("users_files", "2")
		f.expectShown("the table " + name + " was not made by a sink")
		f.expectMetric("table_failed", 1)
		if changes := f.takeChanges(); slices.ContainsFunc(changes, func(c string) bool { return strings.HasSuffix(c, name) || c == "create orders_latest" }) {
			t.Errorf("beside a foreign %s, the changes are %q", name, changes)
		}

		delete(f.catalog.tables, name)
		f.settle()
		if !f.catalog.tables["orders_latest"].IsView() || f.catalog.partitions["orders_files"]["1"] == "" {
			t.Errorf("after %s was dropped, the changes are %q", name, f.takeChanges())
		}
		f.expectShown("")
		f.expectMetric("table_failed", 0)
	}
}

func TestADroppedDatabaseComesBack(t *testing.T) {
	f := newFixture(t, models(t, "orders")...)
	f.land(0, "orders/dt=1")
	f.check(f.round(nil))
	f.catalog.hasDatabase = false
	clear(f.catalog.tables)
	clear(f.catalog.partitions)
	f.now = f.now.Add(recheckInterval)
	f.settle()
	f.expectPartitions("orders_files", "1")
}

func TestRunServesMarkers(t *testing.T) {
	f := newFixture(t, models(t, "orders")...)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		f.registrar.Run(ctx)
	}()
	directories := []success.Complete{{Tables: []string{"ods/orders/"}, Path: "dt=1"}}
	f.check(f.registrar.AddPartitions(ctx, time.Time{}, directories))
	stop()
	<-stopped
	f.expectPartitions("orders_files", "1")
	if err := f.registrar.AddPartitions(ctx, time.Time{}, directories); err == nil {
		t.Error("a stopped registrar lets markers pass")
	}
}

func TestEveryDirectoryGetsItsPartition(t *testing.T) {
	names := []string{"orders", "users"}
	tables := models(t, names...)
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, tables[0])
		task, name, day := rapid.IntRange(0, 1), rapid.SampledFrom(names), rapid.SampledFrom(strings.Split("abcdef", ""))
		landed := map[string]map[string]bool{"orders": {}, "users": {}}
		addTable := func(*rapid.T) {
			f.tables = tables
			f.registrar.SetTables(tables[1:])
		}
		t.Repeat(map[string]func(*rapid.T){
			"land": func(t *rapid.T) {
				name, day := name.Draw(t, "table"), day.Draw(t, "day")
				landed[name][day] = true
				f.land(task.Draw(t, "task"), name+"/dt="+day)
			},
			"kill":      func(t *rapid.T) { f.startTask(task.Draw(t, "task")) },
			"new table": addTable,
			"round":     func(*rapid.T) { _ = f.round(nil) },
			"mark": func(t *rapid.T) {
				day := day.Draw(t, "day")
				if f.round(map[string][]string{"ods/orders/": {"dt=" + day}}) == nil && f.catalog.partitions["orders_files"][day] == "" {
					t.Fatalf("%s may be marked without a partition", day)
				}
			},
			"fail": func(t *rapid.T) {
				from, length := f.catalog.calls+rapid.IntRange(1, 12).Draw(t, "from"), rapid.IntRange(1, 4).Draw(t, "length")
				err := rapid.SampledFrom([]error{errDown, errors.New("refused")}).Draw(t, "error")
				f.catalog.fail = func(string) error {
					return map[bool]error{true: err}[f.catalog.calls >= from && f.catalog.calls < from+length]
				}
			},
		})
		f.catalog.fail = nil
		addTable(t)
		f.settle()
		for name, days := range landed {
			for _, day := range slices.Sorted(maps.Keys(days)) {
				if f.catalog.partitions[name+"_files"][day] == "" {
					t.Fatalf("%s lacks the partition %s", name, day)
				}
			}
			if f.catalog.tables[name+"_latest"] == nil {
				t.Fatalf("%s lacks its view", name)
			}
		}
	})
}
