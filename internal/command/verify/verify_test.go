package verify

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

const differ, incomplete = "differ from MySQL", "not all rows of orders were compared"

func TestDifferencesAreFoundAcrossDDLInEveryShape(t *testing.T) {
	column := tabletest.Column
	renamed := connect.Props{"transforms": "merge,rename", "transforms.rename.type": "ReplaceField$Value", "transforms.rename.renames": "id:key"}
	for key, f := range map[string]*fixture{"key": newFixture(t, tabletest.Unwrap, renamed), "id": newFixture(t, nil, nil)} {
		orders := f.create("orders_0", "id", "a", "b")
		for id := range int32(5) {
			orders.Land(debezium.OpCreate, ints(id, 10, 20)...)
		}
		added := column(3, "c", "int")
		added.Backfill = connect.Int32(7)
		orders.Alter(column(0, "id", "int"), column(1, "b", "int"), column(2, "a", "int"))
		orders.Land(debezium.OpCreate, ints(1, 11, 21)...)
		orders.Alter(column(0, "id", "int"), column(1, "b", "int"), column(2, "a", "int"), added)
		orders.Land(debezium.OpDelete, ints(2, 10, 20, 7)...)
		orders.Stored = [][]connect.Value{ints(0, 10, 20, 7), ints(1, 11, 21, 7), ints(3, 10, 99, 7), ints(5, 10, 20, 7)}
		f.expect(differ, "missing   east shop.orders_0 "+key+"=5", "stale     east shop.orders_0 "+key+"=3 (a)", "undeleted east shop.orders_0 "+key+"=4",
			"orders: 4 rows in MySQL, 7 objects; 1 missing, 1 stale, 1 undeleted")
	}
}

func TestAMaskedValueIsNamedButIsNoDifference(t *testing.T) {
	f := newFixture(t, tabletest.Unwrap.With(connect.Props{
		"transforms": "unwrap,mask", "transforms.mask.type": "MaskField$Value", "transforms.mask.fields": "phone",
	}), nil)
	insert(f.Create("orders", tabletest.Column(0, "id", "int"), tabletest.Column(1, "phone", "varchar")), connect.Int32(1), connect.String("555"))
	f.expect("", "altered   east shop.orders: phone by a transform, in 1 rows such as id=1", "orders: 1 rows in MySQL, 1 objects; 0 missing, 0 stale, 0 undeleted")
}

func TestADroppedShardDiffersUntilAFloorHidesIt(t *testing.T) {
	f := newFixture(t, tabletest.Unwrap, nil)
	insert(f.create("orders_0", "id"), ints(1)...)
	dropped := f.create("orders_1", "id")
	insert(dropped, ints(2)...)
	dropped.Dropped = true
	f.options.repair = true
	f.expect("1 keys cannot be repaired, such as east shop.orders_1 id=2, since its table does not exist",
		"undeleted east shop.orders_1 id=2", "orders: 1 rows in MySQL, 2 objects; 0 missing, 0 stale, 1 undeleted")
	f.empty(dropped)
	f.expect("", "orders: 1 rows in MySQL, 2 objects; 0 missing, 0 stale, 0 undeleted")
}

func TestARowThatAFloorHidesIsMissing(t *testing.T) {
	f := newFixture(t, tabletest.Unwrap, nil)
	orders := f.create("orders", "id")
	insert(orders, ints(1)...)
	f.empty(orders)
	orders.Stored = [][]connect.Value{ints(1)}
	f.expect(differ, "missing   east shop.orders id=1", "orders: 1 rows in MySQL, 1 objects; 1 missing, 0 stale, 0 undeleted")
}

func TestATruncateMeanwhileIsNoDifference(t *testing.T) {
	f := newFixture(t, tabletest.Unwrap, nil)
	orders := f.create("orders", "id")
	truncates := 0
	f.meanwhile = func() {
		if truncates > 0 {
			truncates--
			f.empty(orders)
			insert(orders, ints(int32(truncates))...)
		}
	}
	insert(orders, ints(9)...)
	truncates = maxRounds - 1
	f.expect("", "orders: 1 rows in MySQL, 3 objects; 0 missing, 0 stale, 0 undeleted")
	truncates = maxRounds
	f.expect(incomplete, "orders: not compared, since it was truncated, altered or reloaded during each of 3 tries…")
}

func TestRemovedRowsThatAreKeptAreNeitherUndeletedNorDeleted(t *testing.T) {
	f := newFixture(t, tabletest.Unwrap, nil)
	kept, err := javaregex.CompileRegex(`shop\.orders`)
	if err != nil {
		t.Fatal(err)
	}
	f.policy.KeepRemovedRows, f.options.repair = append(f.policy.KeepRemovedRows, kept), true
	orders := f.create("orders", "id")
	insert(orders, ints(1)...)
	orders.Stored = [][]connect.Value{ints(2)}
	f.expect("", "missing   east shop.orders id=2", "orders: 1 rows in MySQL, 1 objects; 1 missing, 0 stale, 0 undeleted", "1 keys were sent again, and have landed.")
	if got, _ := json.Marshal(f.requests); string(got) != `[{"table":"shop.orders","keys":[{"id":"2"}],"no_deletes":true}]` {
		t.Errorf("the requests are %s", got)
	}
}

func TestRowsThatCannotBeComparedFailTheCommand(t *testing.T) {
	const clean = "orders: 1 rows in MySQL, 2 objects; 0 missing, 0 stale, 0 undeleted"
	for edit, want := range map[[2]string]string{
		{`"east"`, `"west"`}:   `they are from tables that the named sources do not capture, such as "west shop.orders"…`,
		{`"id":1`, `"id":"x"`}: `id is "x" in a row of east shop.orders…`,
		{`{`, `[`}:             "ods/orders/copy has a line that is no row…",
	} {
		f := newFixture(t, tabletest.Unwrap, nil)
		insert(f.create("orders", "id"), ints(1)...)
		keys, _ := f.Files.List(t.Context(), "orders")
		f.Files.Content["ods/orders/copy"] = []string{strings.Replace(f.Files.Content[keys[0]][0], edit[0], edit[1], 1)}
		f.expect(incomplete, clean, "orders: 1 rows were not compared, since "+want)
	}
	f := newFixture(t, tabletest.Unwrap.With(connect.Props{"transforms.unwrap.delete.tombstone.handling.mode": "drop"}), nil)
	f.create("orders", "id")
	f.expect(incomplete, "orders: not compared, since deletes do not land…")
}

func TestAValueThatCannotBeReadCountsOnlyInALiveRow(t *testing.T) {
	f := newFixture(t, tabletest.Unwrap, nil)
	orders := f.Create("orders", tabletest.Column(0, "id", "int"), tabletest.Column(1, "amount", "decimal"))
	row := func(id int32, amount string) []connect.Value {
		return []connect.Value{connect.Int32(id), connect.String(amount)}
	}
	orders.Land(debezium.OpDelete, row(1, "")...)
	orders.Land(debezium.OpCreate, row(2, "?")...)
	orders.Stored = [][]connect.Value{row(2, "1.50")}
	f.expect(differ, "stale     east shop.orders id=2 (amount)", "orders: 1 rows in MySQL, 2 objects; 0 missing, 1 stale, 0 undeleted")
	orders.Stored = [][]connect.Value{row(2, "?")}
	f.expect(incomplete, `orders: 1 rows were not compared, since amount lands as "?" in east shop.orders id=2…`,
		"orders: 1 rows in MySQL, 2 objects; 0 missing, 0 stale, 0 undeleted")
}

func TestATableWithoutAKeyIsComparedByCounts(t *testing.T) {
	f := newFixture(t, nil, nil)
	orders := f.create("orders", "a", "b")
	orders.Versions[0].Key = nil
	for _, a := range []int32{1, 1, 1, 2, 2, 3} {
		orders.Land(debezium.OpCreate, ints(a, 0)...)
	}
	orders.Land(debezium.OpDelete, ints(1, 0)...)
	keys, _ := f.Files.List(t.Context(), "orders")
	for _, key := range keys { // A replay lands everything again.
		f.Files.Content[key+".again"] = f.Files.Content[key]
	}
	orders.Stored = [][]connect.Value{ints(1, 0), ints(1, 0), ints(3, 0), ints(3, 0)}
	f.options.repair = true
	f.expect("since its table has no key; reload", "missing   east shop.orders a=3 b=0", "undeleted east shop.orders a=2 b=0 (2 rows)",
		"orders: 4 rows in MySQL, 14 objects; 1 missing, 0 stale, 2 undeleted")
}

func TestOnlyAFewKeysAreListedUnlessAllAreAskedFor(t *testing.T) {
	const rows = keysPerRequest + 5
	f := newFixture(t, tabletest.Unwrap, nil)
	orders := f.create("orders", "id")
	orders.Land(debezium.OpCreate, ints(-1)...)
	for id := range int32(rows) {
		orders.Stored = append(orders.Stored, ints(id))
	}
	f.options.repair = true
	out, err := f.run()
	if err != nil || strings.Count(out, "missing   ") != listedByDefault || !strings.Contains(out, "undeleted east") ||
		!strings.Contains(out, fmt.Sprintf("orders: %d more keys differ", rows-listedByDefault)) {
		t.Errorf("got %v after\n%s", err, out)
	}
	if len(f.requests) != 2 || len(f.requests[0].Keys)+len(f.requests[1].Keys) != rows+1 {
		t.Errorf("%d requests do not hold every key once", len(f.requests))
	}
	f.options = options{listAll: true}
	if out, _ := f.run(); strings.Count(out, "missing   ") != rows || strings.Contains(out, "more keys") {
		t.Errorf("--all-keys gives\n%s", out)
	}
}

func TestTheFormOfTheJSONReport(t *testing.T) {
	f := newFixture(t, tabletest.Unwrap, nil)
	orders := f.create("orders", "id", "price")
	orders.Land(debezium.OpCreate, ints(12, 1)...)
	orders.Stored, f.options.asJSON = [][]connect.Value{ints(12, 2)}, true
	out, _ := f.run()
	var got, want any
	err := json.Unmarshal([]byte(`{
		"differences": [{"kind": "stale", "table": "orders", "shard": {"server": "east", "database": "shop", "table": "orders"},
			"key": {"id": "12"}, "columns": ["price"], "rows": 1}],
		"tables": [{"table": "orders", "compared": true, "mysql_rows": 1, "objects": 1, "missing": 0, "stale": 1, "undeleted": 0,
			"unlisted": 0, "problems": [], "altered": [], "suspects": []}],
		"repaired": 0, "unrepaired": 0, "ok": false, "error": "the landed files differ from MySQL; --repair sends those keys again"}`), &want)
	if err != nil || json.Unmarshal([]byte(out), &got) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %s, %v", out, err)
	}
}

func TestColumnsNamedLikeThePipelinesFieldsAreCompared(t *testing.T) {
	for shape, source := range map[string]connect.Props{"envelopes": nil, "plain rows": tabletest.Unwrap} {
		t.Run(shape, func(t *testing.T) {
			f := newFixture(t, source, nil)
			orders := f.create("orders", "id", "__deleted", "__table", "__POS")
			for id := range int32(5) {
				orders.Land(debezium.OpCreate, ints(id, 1, 2, 3)...)
			}
			orders.Land(debezium.OpDelete, ints(4, 1, 2, 3)...)
			orders.Stored = [][]connect.Value{ints(0, 1, 2, 3), ints(1, 9, 2, 3), ints(2, 1, 9, 3), ints(3, 1, 2, 9)}
			f.expect(differ, "stale     east shop.orders id=1 (__deleted_2)", "stale     east shop.orders id=2 (__table_2)",
				"stale     east shop.orders id=3 (__POS_2)", "orders: 4 rows in MySQL, 6 objects; 0 missing, 3 stale, 0 undeleted")
		})
	}
}
