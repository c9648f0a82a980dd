//go:build servers && long

package mirror_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

var unwrapped = props{
	"transforms": "unwrap", "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
	"transforms.unwrap.delete.tombstone.handling.mode": "rewrite", "transforms.unwrap.add.fields": "name,db,table,source.order",
}

// everyType has each column's definition, its type in the mirror, and its least and greatest values.
var everyType = [][4]string{
	{"tiny TINYINT", "int", "-128", "127"},
	{"whole INT UNSIGNED", "long", "0", "4294967295"},
	{"big BIGINT", "long", "-9223372036854775808", "9223372036854775807"},
	{"serial BIGINT UNSIGNED", "decimal(20,0)", "0", "18446744073709551615"},
	{"price DECIMAL(10,2)", "decimal(10,2)", "-99999999.99", "0.10"},
	{"exact DECIMAL(38,10)", "decimal(38,10)", "-9999999999999999999999999999.9999999999", "0.000000001"},
	{"huge DECIMAL(65,30)", "string", "-99999999999999999999999999999999999.999999999999999999999999999999", "0.00000001"},
	{"ratio FLOAT", "float", "-3.40282e38", "0.1"},
	{"measure DOUBLE", "double", "-1.7976931348623157e308", "5e-324"},
	{"flag BIT(1)", "boolean", "0", "1"},
	{"bits BIT(12)", "long", "0", "4095"},
	{"mask BIT(64)", "decimal(20,0)", "1", "18446744073709551615"},
	{"born YEAR", "int", "1901", "2155"},
	{"day DATE", "date", "'1000-01-01'", "'9999-12-31'"},
	{"never DATE", "date", "'0000-00-00'", "'1582-10-10'"},
	{"made DATETIME(6)", "timestamp", "'1000-01-01 00:00:00.000001'", "'9999-12-31 23:59:59.999999'"},
	{"paid DATETIME", "timestamp", "'0000-00-00 00:00:00'", "'1969-12-31 23:59:59'"},
	{"seen TIMESTAMP(3) NULL", "timestamptz", "'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.500'"},
	{"span TIME(6)", "string", "'-838:59:58.000001'", "'100:00:00.5'"},
	{"note TEXT", "string", "''", `'a"é\\ 😀\n'`},
	{"kind ENUM('a','b')", "string", "'a'", "'b'"},
	{"tags SET('x','y')", "string", "''", "'x,y'"},
	{"doc JSON", "string", "'null'", `'{"a": [1, 12345678.9, 1.5e20, "x, y: z"], "é": {}}'`},
	{"bytes BLOB", "binary", "''", "x'00ff'"},
	{"padded BINARY(3)", "binary", "x'01'", "x'ffffff'"},
	{"spot POINT", "binary", "POINT(2.5, 1)", "ST_SRID(POINT(1, 2), 4326)"},
	{"shape GEOMETRY", "binary", "ST_GeomFromText('LINESTRING(0 0, 1 1)')", "POINT(0, 0)"},
}

func TestEveryTypeInEveryFormat(t *testing.T) {
	l := startLab(t)
	registry := srfake.New()
	t.Cleanup(registry.Close)
	schemas := props{"value.converter": "JsonConverter", "value.converter.schemas.enable": "true"}
	avro := props{"value.converter": "io.confluent.connect.avro.AvroConverter", "value.converter.schema.registry.url": registry.URL()}
	precise := props{"bigint.unsigned.handling.mode": "precise"}
	column := func(i int) string {
		var parts []string
		for _, c := range everyType {
			parts = append(parts, c[i])
		}
		return strings.Join(parts, ", ")
	}
	want := "id:int!*"
	for _, c := range everyType {
		want += " " + strings.Fields(c[0])[0] + ":" + c[1]
	}
	formats := map[string]struct{ source, sink props }{
		"envelopes": {},
		"rows as text": {source: merged(unwrapped, props{
			"transforms": "unwrap,text", "transforms.text.type": "HiveText", "transforms.text.time.zone": "Asia/Shanghai",
		})},
		"other modes": {source: merged(unwrapped, props{
			"time.precision.mode": "structured", "binary.handling.mode": "hex", "decimal.handling.mode": "string", "bigint.unsigned.handling.mode": "long",
		})},
		"schemas":                {merged(schemas, precise), schemas},
		"schemas that stay text": {source: merged(schemas, precise, unwrapped)},
		"Avro":                   {merged(avro, precise, unwrapped), merged(avro, props{"iceberg.tables.auto-create-props.format-version": "3"})},
		"unwrapped in the sink":  {merged(schemas, precise), merged(schemas, unwrapped, props{"transforms": "name,unwrap"})},
	}
	pipelines := map[string]*pipeline{}
	for name, format := range formats {
		pipelines[name] = l.newPipeline(t, "CREATE TABLE every (id INT PRIMARY KEY COMMENT 'the row''s number', "+column(0)+") COMMENT 'All types'",
			"INSERT INTO every VALUES (1, "+column(2)+"), (2, "+column(3)+")", "INSERT INTO every (id) VALUES (3), (4)")
		pipelines[name].start(t, format.source, format.sink)
	}
	reader := l.catalog.StartReader(t, servers.PyIcebergReader)
	for name, p := range pipelines {
		t.Run(name, func(t *testing.T) {
			m := p.awaitSchema(t, "every", want)
			if doc := m.Schema().Field(0).Doc; doc != "the row's number" || m.Properties["comment"] != "All types" {
				t.Errorf("the comments are %q and %q", doc, m.Properties["comment"])
			}
			p.exec(t, "INSERT INTO every VALUES (5, "+column(2)+"), (6, "+column(3)+")", "DELETE FROM every WHERE id = 3", "UPDATE every SET id = 7, note = 'x' WHERE id = 4")
			p.awaitEqual(t, reader, "every")
		})
	}
	for _, other := range []string{servers.DuckDBReader, servers.SparkReader} {
		pipelines["envelopes"].awaitEqual(t, l.catalog.StartReader(t, other), "every")
	}
}
