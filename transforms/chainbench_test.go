package transforms

import (
	"fmt"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

var (
	unwrapStep = smttest.Step(debeziumPackage+"ExtractNewRecordState", connect.Props{"delete.tombstone.handling.mode": "rewrite", "add.fields": "op,source.ts_ms"})

	unwrapRouteRename = []javatest.Plugin{
		unwrapStep,
		smttest.Step(debeziumPackage+"ByLogicalTableRouter", connect.Props{"topic.regex": `(.*)\.orders_[0-9]+`, "topic.replacement": "$1.orders"}),
		smttest.Step(kafkaPackage+"ReplaceField$Value", connect.Props{"renames": "c0:id,c1:created", "exclude": "c2"}),
	}
)

// wideUpdate returns a change event whose columns are integers, times, text and decimals in turn.
func wideUpdate(t testing.TB, columns int) connect.Record {
	kinds := []connect.Header{
		{Schema: &connect.Schema{Type: connect.TypeInt64}, Value: connect.Int64(1234567)},
		{Schema: &connect.Schema{Type: connect.TypeInt64, Name: debezium.Timestamp}, Value: connect.Int64(1700000000123)},
		{Schema: &connect.Schema{Type: connect.TypeString}, Value: connect.String("A kettle of brushed steel")},
		{Schema: &connect.Schema{Type: connect.TypeString, Name: debezium.ZonedTimestamp}, Value: connect.String("2024-06-01T07:00:00Z")},
		{Schema: connect.DecimalSchema(2), Value: connect.Bytes([]byte{4, 206})},
	}
	row := &connect.Struct{Schema: &connect.Schema{Type: connect.TypeStruct, Optional: true}}
	for i := range columns {
		kind := kinds[i%len(kinds)]
		row.Schema.Fields = append(row.Schema.Fields, connect.Field{Name: fmt.Sprint("c", i), Schema: kind.Schema})
		row.Values = append(row.Values, kind.Value)
	}
	r := smttest.LoadRecords(t)["update"]
	for i := range 2 {
		r.ValueSchema.Fields[i].Schema, r.Value.Struct().Values[i] = row.Schema, row.Value()
	}
	r.Timestamp = 1700000000000
	return r
}

// applier returns a function that passes one event through the chain.
func applier(t testing.TB, columns int, plugins []javatest.Plugin) func() *connect.Record {
	steps, err := smttest.NewChain(t, builtIn, plugins...)
	smttest.Check(t, err)
	event, arena, r := wideUpdate(t, columns), &connect.Arena{}, &connect.Record{}
	return func() *connect.Record {
		arena.Reset()
		*r = event
		if keep, err := steps.ApplyInPlace(arena, r); !keep {
			t.Fatal("the event was not kept: ", err)
		}
		return r
	}
}

func allocationsPerThousand(apply func() *connect.Record) float64 {
	return testing.AllocsPerRun(2, func() {
		for range 1000 {
			apply()
		}
	})
}

func TestUnwrapRouteRenameAllocatesNothing(t *testing.T) {
	for _, columns := range []int{10, 100} {
		apply := applier(t, columns, unwrapRouteRename)
		if r := apply(); r.Topic != "east.shop.orders" || r.Value.Struct().Get("id").Int() != 1234567 || len(r.Value.Struct().Values) != columns+2 {
			t.Fatalf("got %v in %s", r.Value, r.Topic)
		}
		if allocations := allocationsPerThousand(apply); allocations > 0 {
			t.Errorf("%v allocations for 1,000 records of %d columns", allocations, columns)
		}
	}
}

// These chains allocate only a slab now and then, for new text and headers.
func TestOtherChainsAllocateNothingPerRecord(t *testing.T) {
	for _, plugins := range [][]javatest.Plugin{
		{smttest.Step(ownPackage+"HiveText", connect.Props{"time.zone": "Asia/Shanghai"}), unwrapStep},
		{smttest.Step(ownPackage+"CanalJson", nil)},
		{smttest.Step(debeziumPackage+"TimezoneConverter", connect.Props{"converted.timezone": "Europe/London"})},
		{
			smttest.Step(debeziumPackage+"ExtractChangedRecordState", connect.Props{"header.unchanged.name": "same"}),
			smttest.Step(debeziumPackage+"partitions.PartitionRouting", connect.Props{"partition.payload.fields": "change.c0,change.c2", "partition.topic.num": "9"}),
			smttest.Step(debeziumPackage+"HeaderToValue", connect.Props{"headers": "same", "fields": "same", "operation": "move"}),
			smttest.Step(kafkaPackage+"Flatten$Value", nil),
		},
		{
			unwrapStep,
			smttest.Step(kafkaPackage+"Cast$Value", connect.Props{"spec": "c0:string,c4:float64"}),
			smttest.Step(kafkaPackage+"MaskField$Value", connect.Props{"fields": "c2"}),
			smttest.Step(kafkaPackage+"TimestampConverter$Value", connect.Props{"field": "c1", "target.type": "string", "format": "yyyy-MM-dd"}),
			smttest.Step(kafkaPackage+"InsertField$Value", connect.Props{"topic.field": "topic"}),
			smttest.Step(kafkaPackage+"ValueToKey", connect.Props{"fields": "c0"}),
			smttest.Step(kafkaPackage+"TimestampRouter", nil),
		},
	} {
		if allocations := allocationsPerThousand(applier(t, 20, plugins)); allocations > 40 {
			t.Errorf("%v: %v allocations for 1,000 records", plugins, allocations)
		}
	}
}

func BenchmarkUnwrapRouteRename(b *testing.B) {
	for _, columns := range []int{10, 40, 160} {
		b.Run(fmt.Sprint("columns=", columns), func(b *testing.B) {
			b.ReportAllocs()
			for apply := applier(b, columns, unwrapRouteRename); b.Loop(); {
				apply()
			}
		})
	}
}
