package partition

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

func configure(t *testing.T, overrides connect.Props) *Config {
	t.Helper()
	config := &Config{}
	if err := connect.Parse(config, connect.Props{
		"partitioner.class": "TimeBasedPartitioner", "path.format": "'dt'=YYYY-MM-dd/'hour'=HH",
		"partition.duration.ms": "3600000", "locale": "zh-CN", "timezone": "Asia/Shanghai", "timestamp.extractor": "Record",
	}.With(overrides)); err != nil {
		t.Fatal(err)
	}
	return config
}

func TestKeys(t *testing.T) {
	r := &connect.Record{Topic: "routed", Partition: 5, Offset: 42, Timestamp: 1700000000000}
	for want, props := range map[string]connect.Props{
		"topics/routed/dt=2023-11-15/hour=06/read+3+0000000042.json":             nil,
		"topics/routed/dt=2023-11-15/hour=00/read+3+0000000042.json":             {"partition.duration.ms": "86400000"},
		"topics/routed/dt=1970-01-01/hour=08/read+3+0000000042.json":             {"timestamp.extractor": "Wallclock"},
		"topics/routed/2023/read+3+0000000042.json":                              {"path.format": "YYYY/"},
		"topics/routed/partition=5/read+3+0000000042.json":                       {"partitioner.class": ""},
		"topics/routed/year=2023/month=11/day=15/hour=06/read+3+0000000042.json": {"partitioner.class": "HourlyPartitioner"},
		"routed_year=2023_month=11_day=15_read-3-42.json": {
			"partitioner.class": "DailyPartitioner", "topics.dir": " ", "directory.delim": "_",
			"file.delim": "-", "filename.offset.zero.pad.width": "1",
		},
	} {
		config := configure(t, props)
		place, err := config.New().Place(r, 0)
		key, _ := config.Names.Key(r, connect.TopicPartition{Topic: "read", Partition: 3}, place.Path, ".json")
		if err != nil || key != want {
			t.Errorf("got %s, %v; want %s", key, err, want)
		}
	}
}

func TestRoutedTopicCannotLeaveItsDirectory(t *testing.T) {
	names := configure(t, nil).Names
	for _, topic := range []string{"..", ".", "a/../../b", `..\b`, "a\x00", "a\xff", strings.Repeat("a", 1024)} {
		if key, err := names.Key(&connect.Record{Topic: topic}, connect.TopicPartition{Topic: "t"}, "p", ""); err == nil {
			t.Errorf("accepted %.40q", key)
		}
	}
}

func TestSchemalessTimeFieldRawOrDecoded(t *testing.T) {
	p := configure(t, connect.Props{"timestamp.extractor": "RecordField", "timestamp.field": "source.ts"}).New()
	for _, c := range []struct {
		source  string
		want    int64
		problem string
	}{
		{`{"ts":1700000000000}`, 1700000000000, ""},
		{`{"ts":1.7e12}`, 1700000000000, ""},
		{`{"ts":"-5"}`, -5, ""},
		{`{"ts":"2023-11-15T06:13:20+08:00"}`, 1700000000000, ""},
		{`{"ts":"2023-11-15 06:13:20"}`, 0, "not a time"},
		{`{"ts":""}`, 0, "not a time"},
		{`{"ts":"9999999999999999999"}`, 0, "not a time"},
		{`{"ts":18446744073709551615}`, 0, "out of range"},
		{`{"ts":9223372036854775807}`, 0, "out of range"},
		{`{"ts":1e300}`, 0, "out of range"},
		{`{"ts":null}`, 0, "is null"},
		{`{"ts":true}`, 0, "neither"},
		{`{"ts":{}}`, 0, "neither"},
		{`{}`, 0, "is not in"},
		{`7`, 0, "is not in"},
	} {
		text := []byte(`{"source":` + c.source + `}`)
		decoded, err := jsoncodec.NewDecoder(jsoncodec.Options{}).Decode(&connect.Arena{}, nil, text)
		if err != nil {
			t.Fatal(err)
		}
		for _, v := range []connect.Value{connect.RawJSON(text), decoded} {
			place, err := p.Place(&connect.Record{Value: v}, 0)
			if place.Time != c.want || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
				t.Errorf("%s as %s gave %d, %v", text, v.Type(), place.Time, err)
			}
		}
	}
}

func TestTimeFieldOfAStruct(t *testing.T) {
	p := configure(t, connect.Props{"timestamp.extractor": "RecordField"}).New()
	for _, c := range []struct {
		schema connect.Schema
		value  connect.Value
		ok     bool
	}{
		{connect.Schema{Type: connect.TypeInt32}, connect.Int32(7), true},
		{connect.Schema{Type: connect.TypeInt64, Name: connect.LogicalTimestamp}, connect.Int64(7), true},
		{connect.Schema{Type: connect.TypeString}, connect.String("7"), true},
		{connect.Schema{Type: connect.TypeInt32, Name: connect.LogicalDate}, connect.Int32(7), false},
		{connect.Schema{Type: connect.TypeFloat64}, connect.Float64(7), false},
		{connect.Schema{Type: connect.TypeInt64, Optional: true, Default: connect.Int64(7)}, connect.Value{}, false},
	} {
		schema := &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{{Name: "timestamp", Schema: &c.schema}}}
		row := &connect.Struct{Schema: schema, Values: []connect.Value{c.value}}
		place, err := p.Place(&connect.Record{ValueSchema: schema, Value: row.Value()}, 0)
		if (err == nil) != c.ok || c.ok && place.Time != 7 {
			t.Errorf("%v gave %d, %v", c.value, place.Time, err)
		}
	}
}

func TestFieldsRawOrDecoded(t *testing.T) {
	p := configure(t, connect.Props{"partitioner.class": "FieldPartitioner", "partition.field.name": "a, b.c"}).New()
	for value, want := range map[string]string{
		`"x y=订单 50%"`: "x y=订单 50%", `-7`: "-7", `18446744073709551615`: "18446744073709551615", `true`: "true", `null`: "null",
		`""`: emptyValue, `"x:[a*?]{}"`: "x%3A%5Ba%2A%3F%5D%7B%7D", `"../..\\x\n"`: "..%2F..%5Cx%0A", `"%2F"`: "%252F",
		`1.5`: "!FLOAT64", `[]`: "!an array", `"` + strings.Repeat("a", 1025) + `"`: "!1024 bytes",
	} {
		text := []byte(`{"a":1,"b":{"c":` + value + `}}`)
		decoded, err := jsoncodec.NewDecoder(jsoncodec.Options{}).Decode(&connect.Arena{}, nil, text)
		if err != nil {
			t.Fatal(err)
		}
		for _, v := range []connect.Value{connect.RawJSON(text), decoded} {
			place, err := p.Place(&connect.Record{Value: v}, 0)
			if problem, bad := strings.CutPrefix(want, "!"); bad && (err == nil || !strings.Contains(err.Error(), problem)) ||
				!bad && place.Path != "a=1/b.c="+want {
				t.Errorf("%.40s as %s gave %q, %v", value, v.Type(), place.Path, err)
			}
		}
	}
	if _, err := p.Place(&connect.Record{Value: connect.RawJSON([]byte(`{"a":1}`))}, 0); err == nil {
		t.Error("a missing field was placed")
	}
}

func TestNestedPartitioners(t *testing.T) {
	schema := &connect.Schema{Type: connect.TypeStruct, Name: "shop/Order", Fields: []connect.Field{
		{Name: "city", Schema: &connect.Schema{Type: connect.TypeString}},
	}}
	row := &connect.Struct{Schema: schema, Values: []connect.Value{connect.String("Bonn")}}
	r := &connect.Record{ValueSchema: schema, Value: row.Value(), Timestamp: 1700000000000}
	for affix, want := range map[string]string{
		"none":   "city=Bonn/dt=2023-11-15/hour=06",
		"prefix": "schema_name=shop%2FOrder/city=Bonn/dt=2023-11-15/hour=06",
		"suffix": "city=Bonn/dt=2023-11-15/hour=06/schema_name=shop%2FOrder",
	} {
		for extractor, clockPath := range map[string]string{"Record": "", "Wallclock": "dt=2023-11-15/hour=06"} {
			p := configure(t, connect.Props{
				"partitioner.class": "millrace.FieldAndTimePartitioner", "partition.field.name": "city",
				"s3.schema.partition.affix.type": affix, "timestamp.extractor": extractor,
			}).New()
			if place, err := p.Place(r, r.Timestamp); err != nil || place != (Place{want, r.Timestamp}) || p.ClockPath(r.Timestamp) != clockPath {
				t.Errorf("%s, %s: got %v, %v", affix, extractor, place, err)
			}
		}
	}
}

func TestSummerTime(t *testing.T) {
	for _, c := range []struct{ zone, duration, instant, want string }{
		{"Europe/Berlin", "3600000", "2024-03-31T00:59:59Z", "dt=2024-03-31/hour=01"},
		{"Europe/Berlin", "3600000", "2024-03-31T01:00:00Z", "dt=2024-03-31/hour=03"},
		{"Europe/Berlin", "3600000", "2024-10-27T00:30:00Z", "dt=2024-10-27/hour=02"},
		{"Europe/Berlin", "3600000", "2024-10-27T01:30:00Z", "dt=2024-10-27/hour=02"},
		{"Europe/Berlin", "86400000", "2024-10-27T22:59:59Z", "dt=2024-10-27/hour=00"},
		{"America/Sao_Paulo", "86400000", "2018-11-04T12:00:00Z", "dt=2018-11-04/hour=01"}, // no midnight that day
		{"Asia/Kathmandu", "3600000", "2024-01-01T18:15:00Z", "dt=2024-01-02/hour=00"},
	} {
		instant, _ := time.Parse(time.RFC3339, c.instant)
		p := configure(t, connect.Props{"timezone": c.zone, "partition.duration.ms": c.duration}).New()
		if place, err := p.Place(&connect.Record{Timestamp: instant.UnixMilli()}, 0); err != nil || place.Path != c.want {
			t.Errorf("%v gave %v, %v", c, place, err)
		}
	}
}

func TestOriginUndoesKey(t *testing.T) {
	for _, delimiter := range []string{"+", "-", ".", "_", "x"} {
		names := configure(t, connect.Props{"file.delim": delimiter}).Names
		for _, topic := range []string{"t", "t-1", "t.1.2", "t_1", "tx1"} {
			for _, extension := range []string{"", ".json.gz", ".keys.lz4raw.parquet"} {
				want := connect.TopicPartition{Topic: topic, Partition: 3}
				key, _ := names.Key(&connect.Record{Topic: "routed", Offset: 42}, want, "p=1", extension)
				if tp, offset, ok := names.Origin(key); !ok || tp != want || offset != 42 {
					t.Errorf("%s gave %v, %d, %v", key, tp, offset, ok)
				}
			}
		}
	}
	for _, key := range []string{"topics2/t/p/t+0+1.json", "topics/t+0+1.json", "topics/t/p/_SUCCESS", "topics/t/p/t+0+99999999999999999999"} {
		if _, _, ok := configure(t, nil).Names.Origin(key); ok {
			t.Errorf("%s passed for the sink's", key)
		}
	}
}

func TestRecordWithoutKafkaTimestamp(t *testing.T) {
	if place, err := configure(t, nil).New().Place(&connect.Record{Timestamp: connect.NoTimestamp}, 0); err == nil {
		t.Errorf("got %v", place)
	}
}
