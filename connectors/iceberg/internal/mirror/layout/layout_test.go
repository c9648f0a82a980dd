package layout_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/layout"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

func column(id int, name, sqlType string) connect.Column {
	sqlType, notNull := strings.CutSuffix(sqlType, "!")
	c := tabletest.Column(id, name, sqlType)
	c.NotNull = notNull
	return c
}

var id = column(0, "id", "int!")

// planner plans one table again and again.
type planner struct {
	*tabletest.Pipeline
	t  *testing.T
	in layout.Input
}

func newPlanner(t *testing.T) *planner {
	return &planner{Pipeline: tabletest.New(t, tabletest.Unwrap, nil), t: t}
}

// expect takes each field as id:name:type, with ! if it is required and * if it is an identifier, and then what the change does.
func (p *planner) expect(want string) {
	p.t.Helper()
	p.in.Model = p.Table()
	p.in.Traits = make([]table.ShardTraits, len(p.in.Model.Shards))
	l, change, err := layout.Plan(p.in)
	if err != nil {
		p.t.Fatal(err)
	}
	var got []string
	mark := func(is bool, text string) string { return map[bool]string{true: text}[is] }
	schema := l.Stored.Schema
	for _, f := range schema.Fields {
		if f.Name != layout.OrderColumn {
			got = append(got, fmt.Sprintf("%d:%s:%s%s%s", f.ID, f.Name, f.Type, mark(f.Required, "!"), mark(slices.Contains(schema.Iceberg.IdentifierFieldIDs, f.ID), "*")))
		}
	}
	described := strings.Join(got, " ") + mark(change.Alters, " alters") + mark(change.Rewrite != nil, " rewrites") + mark(change.Missing != nil, " reloads")
	if described != want {
		p.t.Errorf("got  %s\nwant %s", described, want)
	}
	p.in.Previous, err = layout.ReadStored(schema.Iceberg, l.Stored.LastFieldID, map[string]string{layout.StateProperty: l.Stored.State.Encode()})
	if err != nil {
		p.t.Fatal(err)
	}
}

func TestOnlyNewValuesTakeARewrite(t *testing.T) {
	p := newPlanner(t)
	orders := p.Create("orders", id, column(1, "a", "int"), column(2, "b", "varchar!"))
	p.expect("1:id:int!* 2:a:int 3:b:string!")
	p.expect("1:id:int!* 2:a:int 3:b:string!")
	orders.Alter(id, column(2, "a", "varchar!"), column(1, "b", "bigint"), column(3, "c", "date"))
	p.expect("1:id:int!* 3:a:string! 2:b:long 5:c:date alters")
	orders.Alter(id, column(1, "b", "bigint"), column(4, "c", "date"))
	p.expect("1:id:int!* 2:b:long 6:c:date alters")
	filled := column(5, "d", "int!")
	filled.Backfill = connect.Int32(5)
	orders.Alter(id, column(1, "b", "bigint"), filled)
	p.expect("1:id:int!* 2:b:long 7:d:int! alters rewrites")
	orders.Alter(id, column(1, "b", "decimal"), filled)
	p.expect("1:id:int!* 8:b:decimal(10, 2) 7:d:int! alters rewrites")
}

func TestASecondShardAddsColumnsToTheKey(t *testing.T) {
	const shards = "4:__name:string!* 5:__db:string!* 6:__table:string!*"
	p := newPlanner(t)
	first := p.Create("orders_0", id, column(1, "a", "int!"))
	p.expect("1:id:int!* 2:a:int!")
	second := p.Create("orders_1", id, column(1, "a", "int!"))
	p.expect("1:id:int!* 2:a:int! " + shards + " alters rewrites")
	first.Alter(id, column(1, "b", "int!"), column(2, "c", "int"))
	p.expect("1:id:int!* 2:b:int! 7:c:int " + shards + " alters")
	second.Alter(id, column(1, "b", "int!"), column(2, "c", "int"))
	p.expect("1:id:int!* 2:b:int! 7:c:int " + shards)
	first.Alter(column(1, "b", "int!"), id, column(2, "c", "int"))
	p.expect("2:b:int! 1:id:int! 7:c:int " + shards + " 8:__key:binary!* alters rewrites")
	second.Alter(column(1, "b", "int!"), id, column(2, "c", "int"))
	p.expect("2:b:int!* 1:id:int! 7:c:int " + shards + " alters")
}

func TestAColumnIsRequiredOnceAReloadHasFilledIt(t *testing.T) {
	p := newPlanner(t)
	orders := p.Create("orders", id)
	p.expect("1:id:int!*")
	orders.Alter(column(1, "serial", "bigint!"), id)
	p.in.Suspect = true
	p.expect("3:serial:long 1:id:int! alters")
	p.in.Suspect, p.in.Floors = false, map[table.ShardID]connect.Floor{p.in.Model.Shards[0].ID: p.Floor()}
	p.expect("3:serial:long!* 1:id:int! alters rewrites")
	p.in.HoldsNull = map[string]bool{"id": true}
	p.expect("3:serial:long!* 1:id:int alters")
	p.in.HoldsNull = nil
	p.expect("3:serial:long!* 1:id:int")
}

func TestAColumnThatATransformStopsDroppingIsReloaded(t *testing.T) {
	p := newPlanner(t)
	p.Pipeline = tabletest.New(t, tabletest.Unwrap, connect.Props{"transforms": "merge,drop", "transforms.drop.type": "ReplaceField$Value", "transforms.drop.exclude": "a"})
	p.Create("orders", id, column(1, "a", "int"))
	p.expect("1:id:int!*")
	p.Pipeline = tabletest.New(t, tabletest.Unwrap, nil)
	p.Create("orders", id, column(1, "a", "int"))
	p.expect("1:id:int!* 3:a:int alters reloads")
}

func TestColumnNamesStayApartAndStable(t *testing.T) {
	p := newPlanner(t)
	orders := p.Create("orders", id, column(1, "a.b", "int"), column(2, "_file", "int"), column(3, "金 额", "int"))
	p.expect("1:id:int!* 2:a_b:int 3:_file_2:int 4:金 额:int")
	orders.Alter(id, column(4, "A_B", "int"), column(5, "a:b", "int"), column(1, "a.b", "int"))
	p.expect("1:id:int!* 6:A_B_2:int 7:a_b_3:int 2:a_b:int alters")
	orders.Alter(id, column(5, "a:b", "int"))
	p.expect("1:id:int!* 7:a_b_3:int alters")
}

func TestEachTopicHasATableNameOfItsOwn(t *testing.T) {
	long := strings.Repeat("x", 200)
	seen := map[string]bool{}
	for _, topic := range []string{"shop_orders", "shop.orders", "shop-orders", "Shop_Orders", "订单", "用户", long, long + "y"} {
		names := layout.TableNames(topic)
		own := names[len(names)-1]
		if seen[own] || len(names[0]) > 128 || strings.Trim(names[0]+own, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
			t.Errorf("%s may be %q", topic, names)
		}
		seen[own] = true
	}
	// Tables are found by these names, so they must never change.
	if got := layout.TableNames("east.shop.Orders"); !slices.Equal(got, []string{"east_shop_orders", "east_shop_orders_9727a766"}) {
		t.Errorf("got %q", got)
	}
}

func TestWhatCannotBeMirroredNamesItsSetting(t *testing.T) {
	masked, document := id, column(0, "doc", "json")
	masked.Masked, document.CompactJSON = true, true
	with := func(key, value string) connect.Props {
		return tabletest.Unwrap.With(connect.Props{"transforms.unwrap." + key: value})
	}
	for _, c := range []struct {
		source  connect.Props
		key     connect.Column
		keyless bool
		want    string
	}{
		{tabletest.Unwrap, id, false, ""},
		{nil, id, true, ""},
		{nil, document, true, "millrace.uniform.values=true"},
		{tabletest.Unwrap, id, true, "message.key.columns"},
		{tabletest.Unwrap, masked, false, "masked"},
		{with("add.fields", "table,file,pos"), id, false, "add source.order to add.fields"},
		{with("add.fields", "source.order"), id, false, "add name, db and table to add.fields"},
		{with("delete.tombstone.handling.mode", "tombstone"), id, false, "delete.tombstone.handling.mode=rewrite"},
	} {
		p := tabletest.New(t, c.source, nil)
		for _, name := range []string{"orders_0", "orders_1"} {
			if created := p.Create(name, c.key); c.keyless {
				created.Versions[0].Key = nil
			}
		}
		if err := layout.Check(p.Table()); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
