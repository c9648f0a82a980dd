package converters

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

var orderSchema = &connect.Schema{Type: connect.TypeStruct, Name: "shop.Order", Version: 1, Fields: []connect.Field{
	{Name: "id", Schema: &connect.Schema{Type: connect.TypeInt32}},
	{Name: "note", Schema: &connect.Schema{Type: connect.TypeString, Optional: true, Default: connect.String("n/a")}},
}}

func order(note connect.Value) connect.Value {
	return (&connect.Struct{Schema: orderSchema, Values: []connect.Value{connect.Int32(1), note}}).Value()
}

func startRegistry(t testing.TB) *srfake.Registry {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	return registry
}

func newAvro(t testing.TB, url string, props connect.Props) *avroConverter {
	t.Helper()
	c := &avroConverter{}
	check(t, connect.Parse(c, connect.Props{"schema.registry.url": url, "retries.wait.ms": "1"}.With(props)))
	return c
}

// encodeHex returns the bytes in hexadecimal, or the error.
func encodeHex(c *avroConverter, topic string, schema *connect.Schema, v connect.Value) string {
	data, _, err := c.Encode(nil, topic, schema, v)
	if err != nil {
		return err.Error()
	}
	return hex.EncodeToString(data)
}

// decodeJSON returns the value as JSON, or the error.
func decodeJSON(c *avroConverter, topic string, data []byte) string {
	schema, v, err := c.Decode(&connect.Arena{}, topic, data)
	if err == nil {
		data, err = jsoncodec.NewEncoder(jsoncodec.Options{NumericDecimals: true}).Append(nil, schema, v)
	}
	if err != nil {
		return err.Error()
	}
	return string(data)
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestAvroWireFormat(t *testing.T) {
	encoded, err := connecttest.CheckConverter(plugin[avroConverter]("Avro", "Avro."), connect.Props{"schema.registry.url": startRegistry(t).URL()},
		connect.Record{Topic: "a", ValueSchema: orderSchema, Value: order(connect.String("hi"))},
		connect.Record{Topic: "b", ValueSchema: &connect.Schema{Type: connect.TypeBytes, Version: 1}, Value: connect.Bytes([]byte("raw"))},
		connect.Record{Topic: "c", ValueSchema: &connect.Schema{Type: connect.TypeString, Optional: true}, Value: connect.String("x")},
		connect.Record{Topic: "d", ValueSchema: &connect.Schema{Type: connect.TypeString, Optional: true}})
	check(t, err)
	for i, want := range []string{"\x02\x00\x04hi", "raw", "\x02\x02x"} {
		if got := encoded[i]; string(got[:4]) != "\x00\x00\x00\x00" || got[4] == 0 || string(got[frameSize:]) != want {
			t.Errorf("got %q, want a frame and %q", got, want)
		}
	}
	if encoded[3] != nil {
		t.Errorf("a null became %q", encoded[3])
	}
}

func TestAvroSubjects(t *testing.T) {
	for subject, props := range map[string]connect.Props{
		"orders-value":      {"key.subject.name.strategy": string(byRecord)},
		"orders-key":        {connect.ConverterTypeKey: "key"},
		"shop.Order":        {"value.subject.name.strategy": " " + string(byRecord) + "\r"},
		"orders-shop.Order": {connect.ConverterTypeKey: "key", "key.subject.name.strategy": string(byTopicAndRecord)},
	} {
		registry := startRegistry(t)
		got := encodeHex(newAvro(t, registry.URL(), props), "orders", orderSchema, order(connect.String("")))
		if !registry.SubjectExists(subject) {
			t.Errorf("%s is missing after %s", subject, got)
		}
	}
	c := newAvro(t, startRegistry(t).URL(), connect.Props{"value.subject.name.strategy": string(byRecord)})
	wantText(t, encodeHex(c, "t", &connect.Schema{Type: connect.TypeInt32}, connect.Int32(1)), "RecordNameStrategy needs a struct")
}

func TestAvroWithoutRegistering(t *testing.T) {
	registry := startRegistry(t)
	const wider = `{"type":"record","name":"Order","fields":[{"name":"note","type":["null","string"]},{"name":"id","type":"long"},{"name":"n","type":"int","default":3}]}`
	registry.SeedSchema("old-value", 1, 7, sr.Schema{Schema: `{"type":"record","name":"Order","fields":[{"name":"id","type":"int"}]}`})
	registry.SeedSchema("new-value", 1, 8, sr.Schema{Schema: wider})
	encode := func(topic string, props connect.Props) string {
		return encodeHex(newAvro(t, registry.URL(), props.With(connect.Props{"auto.register.schemas": "false"})), topic, orderSchema, order(connect.String("a")))
	}
	wantText(t, encode("new", nil), "register it, or set auto.register.schemas")
	wantText(t, encode("new", connect.Props{"use.latest.version": "true"}), "00"+"00000008"+"020261"+"02"+"06")
	wantText(t, encode("old", connect.Props{"use.schema.id": "8"}), "00"+"00000008"+"020261"+"02"+"06")
	wantText(t, encode("old", connect.Props{"use.latest.version": "true"}), `no field "note", whose values would be lost`)
	registered := encodeHex(newAvro(t, registry.URL(), nil), "t", orderSchema, order(connect.String("a")))
	wantText(t, encode("t", nil), registered)
}

func TestAvroReadsOthersSchemas(t *testing.T) {
	registry := startRegistry(t)
	registry.SeedSchema("money", 1, 1, sr.Schema{Schema: `{"type":"enum","name":"Currency","namespace":"x","symbols":["EUR","CNY"]}`})
	registry.SeedSchema("t-value", 4, 2, sr.Schema{
		Schema:     `{"type":"record","name":"Price","fields":[{"name":"in","type":"x.Currency"}]}`,
		References: []sr.SchemaReference{{Name: "x.Currency", Subject: "money", Version: 1}},
	})
	registry.SeedSchema("p-value", 1, 3, sr.Schema{Schema: `syntax = "proto3";`, Type: sr.TypeProtobuf})
	registry.SeedSchema("secret-value", 1, 4, sr.Schema{Schema: `"string"`, SchemaRuleSet: &sr.SchemaRuleSet{DomainRules: []sr.SchemaRule{{Name: "encrypt"}}}})
	c := newAvro(t, registry.URL(), nil)
	for topic, version := range map[string]int32{"t": 4, "copied": 0} {
		if schema, _, err := c.Decode(&connect.Arena{}, topic, []byte("\x00\x00\x00\x00\x02\x02")); err != nil || schema.Version != version {
			t.Errorf("%s: got %+v, %v, want version %d", topic, schema, err, version)
		}
	}
	for data, want := range map[string]string{
		"\x00\x00\x00\x00\x02\x02": `{"in":"CNY"}`, "\x00\x00\x00\x00\x02\x02\x00": "1 bytes follow", `{"id":1}`: "set value.converter to",
		"\x00\x00\x00\x00\x09": "the registry that the topic was written with", "\x00\x00\x00\x00\x03": "only Avro", "\x00\x00\x00\x00\x04": "field encryption",
	} {
		wantText(t, decodeJSON(c, "t", []byte(data)), want)
	}
}

func TestAvroAllocatesNothingPerRecord(t *testing.T) {
	c, v, arena := newAvro(t, startRegistry(t).URL(), nil), order(connect.String("")), &connect.Arena{}
	var data []byte
	if allocations := testing.AllocsPerRun(1000, func() {
		arena.Reset()
		data, _, _ = c.Encode(data[:0], "t", orderSchema, v)
		if _, _, err := c.Decode(arena, "t", data); err != nil {
			t.Fatal(err)
		}
	}); allocations > 0 {
		t.Errorf("%v allocations for each record", allocations)
	}
}
