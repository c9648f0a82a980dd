package millracesmt

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/testkit/randomdata"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

func applyOwn(t *testing.T, name string, config connect.Props, records ...connect.Record) []connect.Record {
	t.Helper()
	kept, err := connecttest.CheckTransform(smttest.Find(t, Plugins(), ownPackage+name).(connect.TransformPlugin), config, records...)
	smttest.Check(t, err)
	return kept
}

func TestHiveText(t *testing.T) {
	for _, c := range [][3]string{
		{`"type":"int32","name":"io.debezium.time.Date"`, `-354285`, `"1000-01-01"`},
		{`"type":"int32","name":"io.debezium.time.Date"`, `-719528`, `"0000-01-01"`},
		{`"type":"int64","name":"io.debezium.time.Timestamp"`, `-62135596800000`, `"0001-01-01 00:00:00"`},
		{`"type":"int64","name":"io.debezium.time.MicroTimestamp"`, `-1`, `"1969-12-31 23:59:59.999999"`},
		{`"type":"int64","name":"io.debezium.time.NanoTimestamp"`, `1700000000120000000`, `"2023-11-14 22:13:20.12"`},
		{`"type":"int64","name":"io.debezium.time.MicroTime"`, `-500000`, `"-00:00:00.5"`},
		{`"type":"string","name":"io.debezium.time.ZonedTimestamp"`, `"2024-03-10T06:59:59Z"`, `"2024-03-10 01:59:59"`},
		{`"type":"string","name":"io.debezium.time.ZonedTimestamp"`, `"2024-03-10T08:00:00.250+01:00"`, `"2024-03-10 03:00:00.25"`},
		{`"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"10"}`, `"/w=="`, `"-0.0000000001"`},
		{
			`"type":"struct","name":"io.debezium.data.VariableScaleDecimal","fields":[{"type":"int32","field":"scale"},{"type":"bytes","field":"value"}]`,
			`{"scale":-2,"value":"BQ=="}`, `"500"`,
		},
		{`"type":"array","items":{"type":"int32","optional":true,"name":"io.debezium.time.Date"}`, `[0,null]`, `["1970-01-01",null]`},
		{`"type":"int32","name":"io.debezium.time.Year"`, `2024`, `2024`},
		{`"type":"int32","name":"io.debezium.time.Date","optional":true,"default":1`, `null`, `"optional":true,"default":"1970-01-02"},"payload":null`},
	} {
		r := connect.Record{Topic: "t"}
		var err error
		r.ValueSchema, r.Value, err = jsoncodec.NewDecoder(jsoncodec.Options{}).DecodeEnvelope(&connect.Arena{}, []byte(`{"schema":{`+c[0]+`},"payload":`+c[1]+`}`))
		smttest.Check(t, err)
		if got := (&smttest.Describer{}).Record(applyOwn(t, "HiveText", connect.Props{"time.zone": "America/New_York"}, r)[0]); !strings.HasSuffix(got, c[2]+"}") {
			t.Errorf("%s %s:\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}

func TestHiveTextLeavesNoLogicalType(t *testing.T) {
	for seed := range 200 {
		random := randomdata.New(seed)
		schema := random.Struct(2)
		r := applyOwn(t, "HiveText", nil, connect.Record{Topic: "t", ValueSchema: schema, Value: random.Value(schema)})[0]
		if text := (&smttest.Describer{}).Record(r); strings.Contains(text, "org.apache.kafka.connect.data") || !strings.Contains(text, "payload") {
			t.Errorf("seed %d: %s", seed, text)
		}
	}
}

func TestHiveTextLeavesOutADefaultThatIsNotATime(t *testing.T) {
	schema := &connect.Schema{Type: connect.TypeString, Name: debezium.ZonedTimestamp, Default: connect.String("never")}
	r := applyOwn(t, "HiveText", nil, connect.Record{Topic: "t", ValueSchema: schema, Value: connect.String("2024-01-02T03:04:05Z")})[0]
	if !r.ValueSchema.Default.IsNull() || r.Value.Text() != "2024-01-02 03:04:05" {
		t.Errorf("got %v with the default %v", r.Value, r.ValueSchema.Default)
	}
}

func TestOwnTransformsRefuseSchemalessData(t *testing.T) {
	for _, name := range []string{"HiveText", "CanalJson"} {
		steps, err := smttest.NewChain(t, Plugins(), smttest.Step(ownPackage+name, nil))
		smttest.Check(t, err)
		if got := smttest.Summary(t, steps, smttest.LoadRecords(t)["schemaless"]); !strings.Contains(got, "converter that has schemas") {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestCanalWithoutSourceTypes(t *testing.T) {
	records := smttest.LoadRecords(t)
	kept := applyOwn(t, "CanalJson", nil, records["update"], records["tombstone"], records["truncate"], records["heartbeat"])
	if len(kept) != 3 {
		t.Fatalf("%d records were kept, want all but the tombstone", len(kept))
	}
	for i, want := range []string{
		`{"data":[{"id":"1","note":"订单","price":"12.30","region":null,"qty":"2"}],"database":"shop","es":1700000000000,"gtid":"","id":0,"isDdl":false,` +
			`"mysqlType":{"id":"int","note":"varchar","price":"decimal(30,2)","region":"varchar","qty":"smallint"},"old":[{"note":null,"region":"north"}],` +
			`"pkNames":["id","region"],"sql":"","sqlType":{"id":4,"note":12,"price":3,"region":12,"qty":5},"table":"orders_0",`,
		"\"sql\":\"TRUNCATE TABLE `shop`.`orders_0`\"",
		`{"ts_ms":5}`,
	} {
		if got := smttest.Summary(t, nil, kept[i]); !strings.Contains(got, want) {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}
