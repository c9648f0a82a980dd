package avrodata

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/testkit/randomdata"
)

var lossless = Options{ConnectMetaData: true, Nulls: debezium.KeepNulls}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func envelope(t *testing.T, schema *connect.Schema, v connect.Value) string {
	t.Helper()
	text, err := jsoncodec.NewEncoder(jsoncodec.Options{}).AppendEnvelope(nil, schema, v)
	check(t, err)
	return string(text)
}

// eachDatum visits generated data with its encoding, and a decoder for its Avro schema.
func eachDatum(t *testing.T, visit func(random *randomdata.Source, schema *connect.Schema, v connect.Value, e *Encoder, d *Decoder, data []byte)) {
	visited := 0
	for seed := range 400 {
		random := randomdata.New(seed)
		schema := random.Struct(2)
		encoder, err := NewEncoder(schema, lossless)
		if err != nil && strings.Contains(err.Error(), "two different types are named "+mapEntryType) {
			continue
		}
		check(t, err)
		decoder, err := NewDecoder(Definition{Text: encoder.Schema()}, lossless)
		check(t, err)
		v := random.Value(schema)
		data, err := encoder.Append(nil, v)
		check(t, err)
		visit(random, schema, v, encoder, decoder, data)
		visited++
	}
	if visited < 350 {
		t.Errorf("only %d schemas could be written", visited)
	}
}

func TestSchemasAndValuesSurviveARoundTrip(t *testing.T) {
	eachDatum(t, func(_ *randomdata.Source, schema *connect.Schema, v connect.Value, e *Encoder, d *Decoder, data []byte) {
		read, err := d.Decode(&connect.Arena{}, data)
		check(t, err)
		if got, want := envelope(t, d.Schema(), read), envelope(t, schema, v); got != want {
			t.Fatalf("through %s\n got %s\nwant %s", e.Schema(), got, want)
		}
	})
}

func TestGoavroReadsWhatWeWrite(t *testing.T) {
	eachDatum(t, func(_ *randomdata.Source, _ *connect.Schema, _ connect.Value, e *Encoder, _ *Decoder, data []byte) {
		// goavro reads a default as a float64 and a logical type into a narrower range. Neither shapes the bytes.
		codec, err := goavro.NewCodec(strings.NewReplacer(`"logicalType"`, `"was"`, `"default"`, `"had"`).Replace(e.Schema()))
		if err != nil {
			t.Fatalf("%v: %s", err, e.Schema())
		}
		native, rest, err := codec.NativeFromBinary(data)
		check(t, err)
		if again, err := codec.BinaryFromNative(nil, native); err != nil || len(rest) > 0 || len(again) != len(data) {
			t.Fatalf("%s: we wrote %x and goavro %x: %v", e.Schema(), data, again, err)
		}
	})
}

func TestDamagedDataIsRefusedOrRead(t *testing.T) {
	eachDatum(t, func(random *randomdata.Source, _ *connect.Schema, _ connect.Value, e *Encoder, d *Decoder, data []byte) {
		if _, err := d.Decode(&connect.Arena{}, data[:len(data)-1]); err == nil {
			t.Errorf("%s: truncated data was read", e.Schema())
		}
		data[random.IntN(len(data))] = byte(random.Uint32())
		if v, err := d.Decode(&connect.Arena{}, data); err == nil {
			envelope(t, d.Schema(), v) // it must still fit its schema
		}
	})
}

func TestSchemaText(t *testing.T) {
	const in = `{"type":"struct","name":"east.shop.orders.Value","optional":true,"fields":[` +
		`{"type":"int16","field":"qty"},{"type":"string","optional":true,"default":"a","field":"note"},` +
		`{"type":"bytes","optional":true,"name":"org.apache.kafka.connect.data.Decimal","version":1,"parameters":{"scale":"2","connect.decimal.precision":"10"},"field":"price"}]}`
	const want = `["null",{"type":"record","name":"Value","namespace":"east.shop.orders","fields":[` +
		`{"name":"qty","type":{"type":"int","connect.type":"int16"}},` +
		`{"name":"note","type":[{"type":"string","connect.default":"a"},"null"],"default":"a"},` +
		`{"name":"price","type":["null",{"type":"bytes","scale":2,"precision":10,"connect.version":1,` +
		`"connect.parameters":{"scale":"2","connect.decimal.precision":"10"},"connect.name":"org.apache.kafka.connect.data.Decimal","logicalType":"decimal"}],"default":null}],` +
		`"connect.name":"east.shop.orders.Value"}]`
	schema, err := jsoncodec.ParseSchema(in, jsoncodec.Options{})
	check(t, err)
	encoder, err := NewEncoder(schema, lossless)
	check(t, err)
	if encoder.Schema() != want {
		t.Errorf("\n got %s\nwant %s", encoder.Schema(), want)
	}
}

func TestSchemalessDataSurvivesARoundTrip(t *testing.T) {
	const text = `{"schema":null,"payload":{"b":[1,2.5,null,"x"],"a":{"c":true}}}`
	_, v, err := jsoncodec.NewDecoder(jsoncodec.Options{}).DecodeEnvelope(&connect.Arena{}, []byte(text))
	check(t, err)
	encoder, err := NewEncoder(nil, lossless)
	check(t, err)
	data, err := encoder.Append(nil, v)
	check(t, err)
	decoder, err := NewDecoder(Definition{Text: encoder.Schema()}, lossless)
	check(t, err)
	if v, err = decoder.Decode(&connect.Arena{}, data); err != nil || envelope(t, decoder.Schema(), v) != text {
		t.Errorf("got %v, %v", v, err)
	}
}

func TestInvalidNames(t *testing.T) {
	schema := &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{{Name: "1 a-b", Schema: &connect.Schema{Type: connect.TypeInt32}}}}
	if _, err := NewEncoder(schema, Options{}); err == nil || !strings.Contains(err.Error(), "scrub.invalid.names") {
		t.Errorf("got %v", err)
	}
	encoder, err := NewEncoder(schema, Options{ScrubInvalidNames: true})
	check(t, err)
	if !strings.Contains(encoder.Schema(), `"x1_a_b"`) {
		t.Errorf("got %s", encoder.Schema())
	}
}

func TestOneNameIsOneType(t *testing.T) {
	named := func(inner *connect.Schema) *connect.Schema {
		return &connect.Schema{Type: connect.TypeStruct, Name: "Row", Fields: []connect.Field{{Name: "a", Schema: inner}}}
	}
	row := named(&connect.Schema{Type: connect.TypeInt32})
	if _, err := NewEncoder(named(row), lossless); err == nil || !strings.Contains(err.Error(), "two different types are named Row") {
		t.Errorf("got %v", err)
	}
	event, err := NewEncoder(&connect.Schema{Type: connect.TypeStruct, Name: "Event", Fields: []connect.Field{
		{Name: "before", Schema: row}, {Name: "after", Schema: row.Copy()},
	}}, lossless)
	check(t, err)
	if !strings.Contains(event.Schema(), `{"name":"after","type":"Row"}`) {
		t.Errorf("got %s", event.Schema())
	}
}

func TestATimeIsNotWrittenInAnotherUnit(t *testing.T) {
	timestamp := &connect.Schema{Type: connect.TypeInt64, Name: connect.LogicalTimestamp}
	for _, c := range []struct {
		schema  *connect.Schema
		logical string
		fits    bool
	}{
		{timestamp, "timestamp-millis", true},
		{timestamp, "local-timestamp-millis", true},
		{timestamp, "", true},
		{timestamp, "timestamp-micros", false},
		{&connect.Schema{Type: connect.TypeInt64, Name: "io.debezium.time.Timestamp"}, "timestamp-micros", false},
		{&connect.Schema{Type: connect.TypeInt64, Name: "io.debezium.time.MicroTimestamp"}, "timestamp-millis", false},
		{&connect.Schema{Type: connect.TypeInt64, Name: "io.debezium.time.MicroTimestamp"}, "timestamp-micros", true},
		{&connect.Schema{Type: connect.TypeInt32, Name: connect.LogicalTime}, "time-micros", false},
		{&connect.Schema{Type: connect.TypeInt32, Name: connect.LogicalDate}, "timestamp-millis", false},
		{&connect.Schema{Type: connect.TypeInt64}, "timestamp-micros", true},
	} {
		_, err := NewEncoderTo(Definition{Text: `{"type":"long","logicalType":"` + c.logical + `"}`}, c.schema, lossless)
		if (err == nil) != c.fits || err != nil && !strings.Contains(err.Error(), c.logical) {
			t.Errorf("%q as %q gave %v", c.schema.Name, c.logical, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"record","name":"List","fields":[{"name":"next","type":["null","List"]}]}`: "recursive",
		`{"type":"array","items":{"type":"record","name":"Empty","fields":[]}}`:             "too many empty values",
		`{"type":"array","items":"Unknown"}`:                                                "not defined",
	} {
		decoder, err := NewDecoder(Definition{Text: schema}, lossless)
		if err == nil {
			_, err = decoder.Decode(&connect.Arena{}, binary.AppendVarint(nil, 1<<50))
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", schema, err, want)
		}
	}
}
