package transforms

import (
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/testkit/randomdata"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

// events adds one change event for each operation, a tombstone, and records that are no events.
func (g *generator) events(row *connect.Schema, drawRow func() connect.Value, headers ...connect.Field) {
	g.suffix, g.subject = "$Value", row
	envelope, key := smttest.EnvelopeSchema(row), g.Struct(0)
	key.Name, key.Optional = "east.shop.orders_0.Key", false
	start := func() smttest.RecordFixture {
		r := smttest.RecordFixture{Topic: g.topic()}
		if !g.OneIn(6) {
			r.Key = g.datum(key, g.Present(key), true)
		}
		for _, header := range headers {
			r.Headers = append(r.Headers, g.header(header.Name, header.Schema))
		}
		return r
	}
	for _, op := range []string{"c", "r", "u", "u", "d", "t"} {
		before, after := smt.NullUnless(op == "u" || op == "d", drawRow()), smt.NullUnless(op != "d" && op != "t", drawRow())
		for i := range row.Fields {
			if op == "u" && g.OneIn(2) {
				after.Struct().Values[i] = before.Struct().Values[i]
			}
		}
		millis := g.nearClockChange()
		source := smttest.StructOf(smttest.SourceSchema, connect.Int64(millis), connect.Int64(millis*1e3+7), connect.Int64(millis*1e6+7),
			connect.String("shop"), connect.String(g.pick("orders", "users")), connect.Int32(g.Int32N(5)))
		r := start()
		r.Value = g.datum(envelope, smttest.StructOf(envelope, before, after, source, connect.String(op), connect.Int64(millis+5)), true)
		g.add(r)
	}
	g.add(start())
	other, r := g.Struct(0), start()
	r.Value = g.datum(other, g.Present(other), g.OneIn(2))
	g.add(r)
}

func (g *generator) anyEvents(headers ...connect.Field) {
	row := g.Struct(1)
	g.events(row, func() connect.Value { return g.Present(row) }, headers...)
}

// nearClockChange favours the hours around the changes to and from summer time in 2024.
func (g *generator) nearClockChange() int64 {
	day, _ := time.Parse(time.DateOnly, g.pick("2024-03-10", "2024-03-31", "2024-10-27", "2024-11-03", "1988-04-17", "2001-01-01"))
	return day.UnixMilli() + g.Int64N(10*3_600_000) - 3_600_000
}

func (g *generator) unwrap() {
	g.anyEvents()
	dropsFields := g.OneIn(3)
	if dropsFields {
		g.step(debeziumPackage+"ExtractChangedRecordState", "header.unchanged.name", "same")
		g.ask.Plugins[0].Predicate, g.ask.Plugins[0].Negate = nil, false
		g.step(debeziumPackage+"ExtractNewRecordState", "drop.fields.header.name", "same", "delete.tombstone.handling.mode", g.pick("drop", "rewrite"),
			smt.ReplaceNullsKey, g.flag(), "drop.fields.from.key", g.flag(), "drop.fields.keep.schema.compatible", g.flag())
		return
	}
	g.step(debeziumPackage+"ExtractNewRecordState", smt.ReplaceNullsKey, g.flag(),
		"delete.tombstone.handling.mode", g.pick(unset, "drop", "tombstone", "delete-to-tombstone", "rewrite", "rewrite-with-tombstone"),
		"add.fields", g.pick(unset, g.list("op", "table", "source.ts_ms", "ts_ms:when", "nothing")), "add.fields.prefix", g.pick(unset, "", "x_"),
		"add.headers", g.pick(unset, g.list("op", "db", "source.row:n")), "add.headers.prefix", g.pick(unset, "h."))
}

func (g *generator) logicalRouter() {
	g.anyEvents()
	keyRegex := g.pick(unset, `.*_(\d)`)
	g.step(debeziumPackage+g.pick("ByLogicalTableRouter", "ToLogicalTopicRouter"), "topic.regex", `(.*)\.orders_\d+`,
		"topic.replacement", g.pick("$1.orders", "1-all"), "key.enforce.uniqueness", g.flag(), "key.field.name", g.pick(unset, "shard"),
		"key.field.regex", keyRegex, "key.field.replacement", strings.Replace(keyRegex, `.*_(\d)`, "n$1", 1),
		"schema.name.adjustment.mode", g.pick(unset, "avro", "avro_unicode"))
}

func (g *generator) changedFields() {
	g.anyEvents(smttest.Field("h1", connect.TypeString, true))
	g.step(debeziumPackage+"ExtractChangedRecordState", "header.changed.name", g.pick(unset, "changed", "h1"), "header.unchanged.name", g.pick(unset, "same"))
}

func (g *generator) headerToValue() {
	g.anyEvents(connect.Field{Name: "h2", Schema: g.Schema(1)}, connect.Field{Name: "h1", Schema: g.Primitive()}, smttest.Field("h3", connect.TypeString, true))
	fields := g.some("plain", "other", "source.origin", "after.added", "meta.one", "meta.two")
	g.step(debeziumPackage+"HeaderToValue", "fields", strings.Join(fields, ","), "operation", g.pick("move", "copy"),
		"headers", strings.Join([]string{"h1", "h2", g.pick("h3", "none")}[:len(fields)], ","))
}

func (g *generator) partitionRouting() {
	row := g.Struct(0)
	row.Fields = append(row.Fields,
		connect.Field{Name: "list", Schema: &connect.Schema{Type: connect.TypeArray, Values: &connect.Schema{Type: connect.TypeInt32, Optional: true}}})
	for _, column := range row.Fields {
		if column.Schema.Name == "" && column.Schema.Type == connect.TypeBytes {
			column.Schema.Default = connect.Value{} // the oracle makes no buffer of a default
		}
	}
	g.events(row, func() connect.Value { return g.Present(row) })
	paths := []string{"source.table", "op", "ts_ms", "nothing.id", "op.id"}
	for _, name := range g.fields() {
		paths = append(paths, "change."+name, g.pick("before.", "after.")+name)
	}
	g.step(debeziumPackage+"partitions.PartitionRouting", "partition.payload.fields", g.list(paths...),
		"partition.topic.num", g.pick("1", "12", "1000003"), "partition.hash.function", g.pick(unset, "java", "murmur", "MURMUR", "other"))
}

func (g *generator) timezone() {
	row := smttest.StructSchema("", smttest.Field("id", connect.TypeInt64, false))
	types := []string{debezium.Timestamp, debezium.MicroTimestamp, debezium.NanoTimestamp, connect.LogicalTimestamp, debezium.MicroTime}
	for i, name := range types {
		row.Fields = append(row.Fields, connect.Field{Name: randomdata.FieldNames[i+1], Schema: &connect.Schema{Type: connect.TypeInt64, Optional: true, Name: name}})
	}
	row.Fields = append(row.Fields, connect.Field{Name: "at", Schema: &connect.Schema{Type: connect.TypeString, Optional: true, Name: debezium.ZonedTimestamp}})
	zone := g.pick("Asia/Shanghai", "America/New_York", "Europe/London", "Australia/Lord_Howe", "+05:45", "-03:00:30", "UTC")
	if strings.ContainsAny(zone, "+-") { // a zone's present offset would date the recording
		row.Fields = append(row.Fields, connect.Field{Name: "clock", Schema: &connect.Schema{Type: connect.TypeString, Name: debezium.ZonedTime}})
	}
	g.events(row, func() connect.Value {
		values := []connect.Value{connect.Int64(g.nearClockChange())}
		for _, name := range types {
			ticks := max(connect.TimestampTicks(name)/1000, 1)
			values = append(values, smt.NullUnless(!g.OneIn(5), connect.Int64(g.nearClockChange()*ticks+g.Int64N(ticks))))
		}
		at := time.UnixMilli(g.nearClockChange()).In(time.FixedZone("", randomdata.Pick(g.Source, 0, 0, 3600)))
		values = append(values, connect.String(at.Format(g.pick(time.RFC3339, "2006-01-02T15:04:05.000000Z07:00"))), connect.String(at.Format("15:04:05.00Z07:00")))
		return smttest.StructOf(row, values[:len(row.Fields)]...)
	})
	first := g.pick("source:orders", "source:orders:aa", "topic:east.shop.users:after.at", "users:bb", "source:users:source.ts_ms", "topic:east.shop.orders_0")
	list := strings.Join(append([]string{first}, g.some("orders:at", "users:before.cc", "orders:source.ts_us", "east.shop.orders_1", "orders:dd")...), ",")
	g.step(debeziumPackage+"TimezoneConverter", "converted.timezone", zone, g.pick("include.list", "exclude.list"), g.pick(unset, first, list, list))
}

func (g *generator) eventFilters() {
	g.anyEvents()
	table := smttest.StructSchema("io.debezium.connector.schema.Change", smttest.Field("type", connect.TypeString, false))
	change := smttest.StructSchema("io.debezium.connector.mysql.SchemaChangeValue",
		connect.Field{Name: "tableChanges", Schema: &connect.Schema{Type: connect.TypeArray, Optional: true, Values: table}})
	g.Texts = []string{"CREATE", "ALTER", "DROP"}
	for range 6 {
		var tables []connect.Value
		for range g.IntN(3) {
			tables = append(tables, smttest.StructOf(table, connect.String(g.pick(g.Texts...))))
		}
		g.add(smttest.RecordFixture{Topic: "east", Value: g.datum(change, smttest.StructOf(change, smt.NullUnless(!g.OneIn(8), connect.Array(tables))), true)})
	}
	if g.OneIn(2) {
		g.step("io.debezium.connector.mysql.transforms.ReadToInsertEvent")
	} else {
		g.step(debeziumPackage+"SchemaChangeEventFilter", "schema.change.event.exclude.list", g.list("CREATE", " ALTER", "DROP", "TRUNCATE", "DATABASE"))
	}
}

var outboxPayloads = []string{
	"", " \n", "plain text", `[1,2]`, `{"broken":`, ` {"a":1}`, `{}`,
	`{"id":1,"big":5000000000,"price":12.30,"ok":true,"name":"订单","none":null,"list":[]}`,
	`{"order":{"lines":[{"sku":"a","n":1},{"sku":"b","n":2}],"empty":{}},"a":1,"a":"again"}`,
	`{"tags":["a",null],"grid":[[1],[],[2,3]],"deep":[[{"x":1e3}]]}`, `{"nulls":[null]}`, `{"grid":[[],[1]]}`,
	`{"mixed":[1,"a"]}`, `{"widths":[1,5000000000]}`, `{"vast":123456789012345678901234567890}`, `{"rows":[{"a":1},null]}`, `{"":1}`,
}

func (g *generator) outbox() {
	stamp := &connect.Schema{Type: connect.TypeInt64, Optional: true, Name: g.pick(debezium.Timestamp, debezium.MicroTimestamp, debezium.NanoTimestamp, "")}
	row := smttest.StructSchema("", connect.Field{Name: "id", Schema: g.Primitive()}, connect.Field{Name: "aggregateid", Schema: g.Schema(0)},
		connect.Field{Name: "extra", Schema: g.Schema(0)}, smttest.Field("aggregatetype", connect.TypeString, true), smttest.Field("payload", connect.TypeString, true),
		connect.Field{Name: "at", Schema: stamp}, smttest.Field("n", connect.TypeInt32, true))
	places := g.some("extra:header", "n:header:number", "extra:envelope:more", "id:envelope", "n:partition", "missing:header")
	// Java names every wrapped payload after its first route, and gives one version one schema.
	wraps := slices.ContainsFunc(places, func(place string) bool { return strings.Contains(place, "envelope") })
	routes, version, payloads := []string{"Order", "Customer"}, g.pick(unset, "n"), outboxPayloads
	if wraps {
		routes = routes[:1]
	}
	if wraps && version != unset {
		payloads = []string{g.pick(payloads...)}
	}
	g.events(row, func() connect.Value {
		v := g.Present(row)
		copy(v.Struct().Values[3:], []connect.Value{
			connect.String(g.pick(routes...)), smt.NullUnless(len(payloads) == 1 || !g.OneIn(8), connect.String(g.pick(payloads...))),
			smt.NullUnless(!g.OneIn(4), connect.Int64(g.nearClockChange())), smt.NullUnless(!g.OneIn(4), connect.Int32(1+g.Int32N(3))),
		})
		return v
	}, smttest.Field("h1", connect.TypeString, true))
	g.step(debeziumPackage+"outbox.EventRouter", placementKey, g.pick(unset, strings.Join(places, ","), strings.Join(places, ", ")),
		"table.field.additional.missing", g.pick(unset, "ignore", "ignore"), "table.field.event.schema.version", version,
		"table.field.event.timestamp", g.pick(unset, "at"), "table.field.event.key", g.pick(unset, "id"), "table.field.event.id", g.pick(unset, "extra"),
		"table.op.invalid.behavior", g.pick(unset, "error", "fatal"), "route.tombstone.on.empty.payload", g.flag(),
		"route.topic.regex", g.pick(unset, "(?<routedByValue>O.*)r"), "route.topic.replacement", g.pick(unset, "$1.events"),
		"table.expand.json.payload", g.pick(unset, "true", "true"), "table.json.payload.null.behavior", g.pick(unset, "ignore", "optional_bytes"),
		"table.json.payload.empty.array.behavior", g.pick(unset, "ignore", "optional_string"))
}
