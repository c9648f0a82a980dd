package cell

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"
	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/biginteger"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

func fieldOf(t testing.TB, c connect.Column, source connect.Props) *table.Field {
	p := tabletest.New(t, source, nil)
	p.Create("t", tabletest.Column(0, "id", "int"), c)
	return p.Table().Shards[0].Current().Fields[1]
}

func icebergField(t testing.TB, of table.Type) *datafile.Field {
	schema, err := datafile.NewSchema(iceberggo.NewSchema(0, iceberggo.NestedField{ID: 1, Name: "c", Type: IcebergType(of)}))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Fields[0]
}

func column(sqlType string, schema *connect.Schema) connect.Column {
	c := tabletest.Column(1, "c", sqlType)
	if schema != nil {
		c.Schema = schema
	}
	return c
}

func asJSON(text string) string { return string(jsoncodec.AppendString(nil, text)) }

func asBase64(b []byte) string { return asJSON(base64.StdEncoding.EncodeToString(b)) }

func integers(least, most int64) *rapid.Generator[string] {
	return rapid.Map(rapid.Int64Range(least, most), func(n int64) string { return strconv.FormatInt(n, 10) })
}

func instants(layout string) *rapid.Generator[string] {
	return rapid.Map(rapid.Int64Range(firstSecond*1e6, endSecond*1e6-1), func(n int64) string { return asJSON(time.UnixMicro(n).UTC().Format(layout)) })
}

func TestFastPathsGiveTheCanonicalValue(t *testing.T) {
	hiveText := tabletest.Unwrap.With(connect.Props{"transforms": "unwrap,text", "transforms.text.type": "HiveText", "transforms.text.time.zone": "Asia/Shanghai"})
	bits := &connect.Schema{Type: connect.TypeBytes, Name: debezium.Bits, Parameters: []connect.Parameter{{Name: debezium.LengthParameter, Value: "64"}}}
	logical := func(of connect.Type, name string) *connect.Schema { return &connect.Schema{Type: of, Name: name} }
	for name, c := range map[string]struct {
		column connect.Column
		source connect.Props
		values *rapid.Generator[string]
	}{
		"boolean":  {column("tinyint", nil), nil, rapid.SampledFrom([]string{"true", "false", "1", "2"})},
		"int":      {column("int", nil), nil, integers(math.MinInt32-9, math.MaxInt32+9)},
		"unsigned": {column("bigint unsigned", nil), nil, rapid.OneOf(integers(math.MinInt64, math.MaxInt64), rapid.Just("18446744073709551615"))},
		"float":    {column("float", nil), nil, rapid.Map(rapid.Float32(), func(v float32) string { return strconv.FormatFloat(float64(v), 'E', -1, 32) })},
		"decimal":  {column("decimal", nil), nil, rapid.StringMatching(`"-?[1-9][0-9]{0,8}\.[0-9]{2}"|"0\.00"|"BM4="|1\.5E1`)},
		"base64 decimal": {column("decimal", connect.DecimalSchema(2)), nil,
			rapid.Map(rapid.Int64Range(-2e10, 2e10), func(n int64) string { return asBase64(biginteger.Bytes(big.NewInt(n))) })},
		"bits":      {column("bit", bits), nil, rapid.Map(rapid.SliceOfN(rapid.Byte(), 1, 8), asBase64)},
		"bytes":     {column("varbinary", nil), nil, rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 300), asBase64)},
		"text":      {column("varchar", nil), nil, rapid.Map(rapid.StringN(0, 200, -1), asJSON)},
		"date":      {column("date", nil), nil, integers(firstSecond/secondsPerDay, endSecond/secondsPerDay-1)},
		"ISO date":  {column("date", logical(connect.TypeString, debezium.IsoDate)), nil, instants("2006-01-02Z")},
		"datetime":  {column("datetime", nil), nil, integers(firstSecond*1e6, endSecond*1e6-1)},
		"millis":    {column("datetime", logical(connect.TypeInt64, debezium.Timestamp)), nil, integers(firstSecond*1e3, endSecond*1e3-1)},
		"as text":   {column("datetime", nil), hiveText, instants(mysqlDateTime)},
		"timestamp": {column("timestamp", nil), nil, instants(time.RFC3339Nano)},
		"in a zone": {column("timestamp", nil), hiveText, rapid.StringMatching(`"20[0-3][0-9]-0[1-9]-1[0-9] 1[0-9]:00:59(\.5)?"`)},
		"time":      {column("time", nil), nil, integers(-839*3600e6, 839*3600e6)},
	} {
		t.Run(name, func(t *testing.T) {
			from := fieldOf(t, c.column, tabletest.Unwrap.With(c.source))
			to := icebergField(t, from.Type)
			reader := NewReader(from, to)
			if reader.fast == nil {
				t.Fatal("it has no fast path")
			}
			rapid.Check(t, func(t *rapid.T) {
				value := c.values.Draw(t, "value")
				want, wantOK := from.Canonical(json.RawMessage(value), from.Type)
				row, ok := reader.Append(datafile.Row{}.AppendInt(7), value)
				if got := Text(to, row.Cell(1)); ok != wantOK || ok && got != want || row.Cell(0).Int() != 7 {
					t.Fatalf("got %q, %t; want %q, %t", got, ok, want, wantOK)
				}
			})
		})
	}
}

func TestValuesThatIcebergHasNoTypeFor(t *testing.T) {
	document, long := column("json", nil), column("decimal", nil)
	document.CompactJSON, long.SQLType.Precision = true, 65
	structured := column("date", &connect.Schema{Type: connect.TypeStruct, Name: debezium.StructuredDate, Fields: []connect.Field{
		{Name: "year", Schema: &connect.Schema{Type: connect.TypeInt32}}, {Name: "month", Schema: &connect.Schema{Type: connect.TypeInt32}},
		{Name: "day", Schema: &connect.Schema{Type: connect.TypeInt32}},
	}})
	text := &connect.Schema{Type: connect.TypeString}
	shape := column("geometry", &connect.Schema{Type: connect.TypeStruct, Name: debezium.Geometry, Fields: []connect.Field{
		{Name: "wkb", Schema: &connect.Schema{Type: connect.TypeBytes}}, {Name: "extensions", Schema: &connect.Schema{Type: connect.TypeMap, Optional: true, Keys: text, Values: text}},
	}})
	vector := column("vector", &connect.Schema{Type: connect.TypeArray, Name: debezium.FloatVector, Values: &connect.Schema{Type: connect.TypeFloat32}})
	for _, c := range []struct {
		column      connect.Column
		value, want string
	}{
		{document, asJSON(`{"a":[1,"x, y:\\u\u001F"],"b":{}}`), `{"a": [1, "x, y:\\u\u001f"], "b": {}}`},
		{document, asJSON(`{"a": [1, -2.50]}`), `{"a": [1, -2.50]}`},
		{document, asJSON(`[12345678.90000000037252902984619140625,-150000000000000000000,0.10000000000000000000001]`), `[12345678.9, -1.5e20, 0.10000000000000000000001]`},
		{document, asJSON(fmt.Sprintf(`"%0200d"`, 1)), fmt.Sprintf(`"%0200d"`, 1)},
		{column("json", nil), asJSON(`{"a":1 }`), `{"a":1 }`},
		{long, `"123456789012345678901234567890123456789012.50"`, "123456789012345678901234567890123456789012.5"},
		{column("point", nil), `{"x":1.0,"y":2.0,"wkb":"AQI=","srid":4326}`, "e61000000102"},
		{shape, `{"wkb":"AQI=","srid":null,"extensions":null}`, "000000000102"},
		{vector, `[1.0,2.5]`, `[1.0,2.5]`},
		{structured, `{"year":0,"month":0,"day":0}`, table.NullText},
		{structured, `{"year":2024,"month":2,"day":30}`, "refused"},
	} {
		from := fieldOf(t, c.column, tabletest.Unwrap)
		to := icebergField(t, from.Type)
		row, ok := NewReader(from, to).Append(datafile.Row{}.AppendInt(7), c.value)
		got := Text(to, row.Cell(1))
		if !ok {
			got = "refused"
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.value, got, c.want)
		}
	}
}

func TestACastKeepsTheValueOrGivesNull(t *testing.T) {
	text, integer := table.Type{Kind: table.AsText}, table.Type{Kind: table.AsInt}
	for _, c := range []struct {
		from, to    table.Type
		value, want string
	}{
		{integer, table.Type{Kind: table.AsDecimal, Precision: 20}, "-7", "-7"},
		{table.Type{Kind: table.AsDecimal, Precision: 5, Scale: 1}, table.Type{Kind: table.AsDecimal, Precision: 9, Scale: 4}, "12.5", "12.5"},
		{table.Type{Kind: table.AsDecimal, Precision: 5, Scale: 2}, text, "0.50", "0.5"},
		{table.Type{Kind: table.AsDate}, table.Type{Kind: table.AsDateTime}, "1000-01-01", "1000-01-01 00:00:00"},
		{text, integer, "12", "12"},
		{text, integer, "twelve", table.NullText},
		{table.Type{Kind: table.AsBinary}, text, "ff", table.NullText},
	} {
		from, to := icebergField(t, c.from), icebergField(t, c.to)
		stored, _ := appendText(nil, from, c.value)
		if got := Text(to, AppendCast(nil, stored.Cell(0), from, to).Cell(0)); got != c.want {
			t.Errorf("%s as %s: got %q, want %q", c.value, to.Type, got, c.want)
		}
	}
}
