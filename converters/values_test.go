package converters

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
	"github.com/millrace-cdc/millrace/internal/testkit/randomdata"
)

const (
	stringClass     = "org.apache.kafka.connect.storage.StringConverter"
	headerClass     = "org.apache.kafka.connect.storage.SimpleHeaderConverter"
	binaryDataClass = "io.debezium.converters.BinaryDataConverter"
	avroClass       = "io.confluent.connect.avro.AvroConverter"
)

func newConverter(t *testing.T, class string, config connect.Props) connect.Converter {
	t.Helper()
	c, err := javatest.Plugin{Class: class, Config: config}.Instance(t, Plugins())
	check(t, err)
	return c.(connect.Converter)
}

func TestANullIsReplacedOnlyOnRequest(t *testing.T) {
	url := startRegistry(t).URL()
	for _, c := range []struct {
		class         string
		config, lossy connect.Props
	}{
		{jsonClass, connect.Props{"schemas.enable": "false"}, connect.Props{replaceNullsKey: "true"}},
		{jsonClass, nil, connect.Props{replaceNullsKey: "true"}},
		{avroClass, connect.Props{"schema.registry.url": url}, connect.Props{"ignore.default.for.nullables": "false"}},
		{stringClass, nil, nil},
		{headerClass, nil, nil},
	} {
		roundTrip := func(config connect.Props) string {
			converter := newConverter(t, c.class, config)
			data, _, err := converter.Encode(nil, "t", orderSchema, order(connect.Value{}))
			check(t, err)
			_, v, err := converter.Decode(&connect.Arena{}, "t", data)
			check(t, err)
			return v.String()
		}
		if got := roundTrip(c.config); strings.Contains(got, "n/a") {
			t.Errorf("%s %v gave %s", c.class, c.config, got)
		}
		if got := roundTrip(c.config.With(c.lossy)); c.lossy != nil && !strings.Contains(got, "n/a") {
			t.Errorf("%s %v gave %s", c.class, c.lossy, got)
		}
	}
}

func TestAnUnsignedNumberKeepsItsDigitsOrStops(t *testing.T) {
	large := connect.Uint64(math.MaxUint64 - 1)
	column := &connect.Schema{Type: connect.TypeInt64, Optional: true, Default: connect.Uint64(math.MaxUint64)}
	schema := &connect.Schema{Type: connect.TypeStruct, Name: "Row", Fields: []connect.Field{{Name: "n", Schema: column}}}
	row := func(v connect.Value) connect.Value {
		return (&connect.Struct{Schema: schema, Values: []connect.Value{v}}).Value()
	}
	for class, config := range map[string]connect.Props{jsonClass: {"schemas.enable": "false"}, stringClass: nil, headerClass: nil} {
		for _, in := range []connect.Header{{Schema: schema, Value: row(large)}, {Schema: column, Value: large}, {Value: large}} {
			data, _, err := newConverter(t, class, config).Encode(nil, "t", in.Schema, in.Value)
			check(t, err)
			wantText(t, string(data), "18446744073709551614")
		}
	}
	for class, config := range map[string]connect.Props{jsonClass: nil, avroClass: {"schema.registry.url": startRegistry(t).URL()}} {
		c := newConverter(t, class, config)
		if _, _, err := c.Encode(nil, "t", schema, row(large)); !errors.Is(err, connect.ErrUint64) || !strings.Contains(err.Error(), `field "n"`) {
			t.Errorf("%s: got %v", class, err)
		}
		data, _, err := c.Encode(nil, "t", schema, row(connect.Int64(5)))
		check(t, err)
		if read, v, err := c.Decode(&connect.Arena{}, "t", data); err != nil || !read.Fields[0].Schema.Default.IsNull() || v.Struct().Values[0].Int() != 5 {
			t.Errorf("%s: got %v, %v, want 5 in a field with no default", class, v, err)
		}
	}
	long := newConverter(t, "org.apache.kafka.connect.converters.LongConverter", nil)
	if _, _, err := long.Encode(nil, "t", column, large); !errors.Is(err, connect.ErrUint64) {
		t.Errorf("LongConverter: got %v", err)
	}
}

func TestByteBufferConverterIsBinaryDataConverter(t *testing.T) {
	c := newConverter(t, "io.debezium.converters.ByteBufferConverter", nil)
	if data, _, err := c.Encode(nil, "t", nil, connect.Bytes([]byte("raw"))); string(data) != "raw" {
		t.Errorf("got %q, %v", data, err)
	}
	problems := connect.Validate(c, connect.Props{delegateKey: "JsonConverter", delegateKey + ".schemas.enable": "perhaps"})
	if len(problems) != 1 || !strings.Contains(problems[0].Reason, "schemas.enable") {
		t.Errorf("got %v", problems)
	}
	registry, err := plugins.New(Plugins()...)
	check(t, err)
	if found, err := registry.Find("ByteArrayConverter"); err != nil || !strings.HasPrefix(found.Info().Class, "org.apache.kafka") {
		t.Errorf("the short name gives %v, %v", found, err)
	}
}

func TestAHeaderThatIsReadKeepsItsText(t *testing.T) {
	c, random := newConverter(t, headerClass, nil), randomdata.New(1)
	for range 20000 {
		var text string
		for range 1 + random.IntN(4) {
			text += randomdata.Pick(random, "0", "7", "12345678", "-", "+", ".", "e", "E", " ", "null", "true", "1000-01-01", "T", "00:00:00.000Z", "[", "]", `"\n"`)
		}
		if got := convert(c, c, []byte(text)); got != text {
			t.Fatalf("%q became %q", text, got)
		}
	}
}

func TestBytesThatAreNotTextAreNeverReplaced(t *testing.T) {
	for charset, data := range map[string]string{"UTF-8": "a\xffb", "GBK": "a\x81", "UTF-16BE": "\xd8\x00\x00a"} {
		config := connect.Props{"converter.encoding": charset}
		if _, v, err := newConverter(t, stringClass, config).Decode(&connect.Arena{}, "t", []byte(data)); err == nil {
			t.Errorf("%s: the value is %v", charset, v)
		}
		key := newConverter(t, stringClass, config.With(connect.Props{connect.ConverterTypeKey: "key"}))
		if _, v, err := key.Decode(&connect.Arena{}, "t", []byte(data)); err != nil || !v.Equal(connect.Bytes([]byte(data))) {
			t.Errorf("%s: the key is %v, %v", charset, v, err)
		}
	}
	utf16 := newConverter(t, stringClass, connect.Props{"converter.encoding": "UTF-16BE"})
	if _, v, err := utf16.Decode(&connect.Arena{}, "t", []byte("\xff\xfd")); err != nil || v.Text() != "\ufffd" {
		t.Errorf("U+FFFD itself gave %v, %v", v, err)
	}
}

func TestSchemalessDigitsAreNotRoundedIntoAvro(t *testing.T) {
	from, to := newConverter(t, jsonClass, connect.Props{"schemas.enable": "false"}), newAvro(t, startRegistry(t).URL(), nil)
	for number, fits := range map[string]bool{"12.30": true, "1.0E300": true, "1234567890123456.78": false, "18446744073709551614": false} {
		_, v, err := from.Decode(&connect.Arena{}, "t", []byte(`{"n":`+number+`}`))
		check(t, err)
		if _, _, err := to.Encode(nil, "t", nil, v); fits != (err == nil) || !fits && !strings.Contains(err.Error(), `field "n"`) {
			t.Errorf("%s: got %v", number, err)
		}
	}
}

func TestTheSnapshotMarkerOfAStreamedChangeIsFalse(t *testing.T) {
	marker := &connect.Schema{
		Type: connect.TypeString, Optional: true, Name: "io.debezium.data.Enum", Default: connect.String("false"),
		Parameters: []connect.Parameter{{Name: "allowed", Value: "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"}},
	}
	schema := &connect.Schema{Type: connect.TypeStruct, Name: "Source", Fields: []connect.Field{{Name: "snapshot", Schema: marker}}}
	source := (&connect.Struct{Schema: schema, Values: []connect.Value{{}}}).Value()
	for want, props := range map[string]connect.Props{
		`{"snapshot":"false"}`: {},
		`{"snapshot":null}`:    {"replace.null.with.default": "false", "ignore.default.for.nullables": "true"},
	} {
		text, avro := &jsonConverter{}, newAvro(t, startRegistry(t).URL(), props)
		check(t, connect.Parse(text, props.With(connect.Props{"schemas.enable": "false"})))
		data, _, err := text.Encode(nil, "t", schema, source)
		check(t, err)
		wantText(t, string(data), want)
		data, _, err = avro.Encode(nil, "t", schema, source)
		check(t, err)
		wantText(t, decodeJSON(avro, "t", data), want)
	}
}
