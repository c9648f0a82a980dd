//go:build servers && hive

package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// everyType is logicalRow with a field of each remaining type.
func everyType() *connect.Struct {
	row := logicalRow()
	long, text := &connect.Schema{Type: connect.TypeInt64}, &connect.Schema{Type: connect.TypeString}
	inner := &connect.Struct{
		Schema: &connect.Schema{Type: connect.TypeStruct, Name: "Inner", Fields: []connect.Field{{Name: "n", Schema: long}}},
		Values: []connect.Value{connect.Int64(6)},
	}
	add := func(name string, schema *connect.Schema, v connect.Value) {
		row.Schema.Fields, row.Values = append(row.Schema.Fields, connect.Field{Name: name, Schema: schema}), append(row.Values, v)
	}
	for name, v := range map[string]connect.Value{
		"tiny": connect.Int8(-8), "small": connect.Int16(16), "id": connect.Int32(32), "f32": connect.Float32(1.5),
		"f64": connect.Float64(0.1), "flag": connect.Bool(true), "note": connect.String("订单"),
	} {
		add(name, &connect.Schema{Type: v.Type()}, v)
	}
	add("nothing", &connect.Schema{Type: connect.TypeString, Optional: true}, connect.Value{})
	unpriced := *row.Schema.Fields[0].Schema
	unpriced.Optional = true
	add("unpriced", &unpriced, connect.Value{})
	add("list", &connect.Schema{Type: connect.TypeArray, Values: long}, connect.Array([]connect.Value{connect.Int64(3), connect.Int64(4)}))
	add("pairs", &connect.Schema{Type: connect.TypeMap, Keys: text, Values: long}, connect.Map([]connect.Value{connect.String("k"), connect.Int64(5)}))
	add("nested", inner.Schema, inner.Value())
	return row
}

func TestHiveReadsParquet(t *testing.T) {
	const (
		table = "CREATE EXTERNAL TABLE t (price DECIMAL(20,2), d DATE, t INT, ts TIMESTAMP, big BIGINT, raw BINARY, `unset` INT, " +
			"tiny TINYINT, small SMALLINT, id INT, f32 FLOAT, f64 DOUBLE, flag BOOLEAN, note STRING, " +
			"nothing STRING, unpriced DECIMAL(20,2), " +
			"list ARRAY<BIGINT>, pairs MAP<STRING,BIGINT>, nested STRUCT<n:BIGINT>) STORED AS PARQUET LOCATION '${system:user.dir}/t';\n"
		columns = "price, d, t, ts, big, hex(raw), `unset`, tiny, small, id, f32, f64, flag, note, nothing, unpriced"
		values  = "-12.30|2023-11-15|3723004|2023-11-14 22:13:20.123|9223372036854775807|00FF|NULL|-8|16|32|1.5|0.1|true|订单|NULL|NULL"
		// The first query reads row by row, and the second is a job, which reads in vectors.
		queries = "SELECT " + columns + ", list, pairs, nested FROM t LIMIT 1;\n" +
			"SELECT " + columns + ", count(*) FROM t WHERE big > 0 AND id = 32 GROUP BY " + columns + ";\n"
		want = values + `|[3,4]|{"k":5}|{"n":6}` + "\n" + values + "|6\n"
	)
	for _, version := range []string{servers.Hive3, servers.Hive4} {
		t.Run(version, func(t *testing.T) {
			dir, row, table, want := t.TempDir(), everyType(), table, want
			if version == servers.Hive3 { // It takes only INT96 for a timestamp.
				table, want = strings.Replace(table, "TIMESTAMP", "BIGINT", 1), strings.ReplaceAll(want, "2023-11-14 22:13:20.123", "1700000000123")
			}
			if err := os.Mkdir(filepath.Join(dir, "t"), 0o700); err != nil {
				t.Fatal(err)
			}
			for _, codec := range []string{"none", "snappy", "gzip"} {
				f := views(t, connect.Props{"format.class": "ParquetFormat", "parquet.codec": codec})[0].Format
				object, err := os.CreateTemp(filepath.Join(dir, "t"), "*"+f.Extension())
				if err != nil {
					t.Fatal(err)
				}
				if _, err := object.Write(encode(t, f, 1, row.Schema, row.Value(), row.Value())); err != nil || object.Close() != nil {
					t.Fatal("cannot write the object: ", err)
				}
			}
			command, err := servers.HiveCommand(t.Context(), version)
			if err != nil {
				t.Fatal(err)
			}
			var stderr strings.Builder
			hive := exec.CommandContext(t.Context(), command[0], append(command[1:], "-e", table+queries)...)
			hive.Dir, hive.Stderr = dir, &stderr
			out, err := hive.Output()
			if got := strings.ReplaceAll(string(out), "\t", "|"); err != nil || got != want {
				log, _ := os.ReadFile(filepath.Join(dir, "hive.log"))
				t.Errorf("got\n%s\nwant\n%s\n%v\n%s%s", got, want, err, &stderr, regexp.MustCompile("Caused by: java.lang.*\n.*\n").FindAll(log, 3))
			}
		})
	}
}

// Java's reader of Avro records goes by the footer's Avro schema, so that must fit the columns.
func TestParquetAvroReadsByTheFootersSchema(t *testing.T) {
	jars, err := servers.ParquetAvroJars(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	arguments := []string{"-Dfile.encoding=UTF-8", "-cp", filepath.Join(jars, "*"), filepath.Join("testdata", "PrintRecords.java")}
	var want []byte
	for seed := range uint64(10) {
		g := generator{random: rand.New(rand.NewPCG(seed, 0))}
		schema, rows := g.structSchema(3), make([]connect.Value, 20)
		for i := range rows {
			rows[i] = g.value(schema)
		}
		path := filepath.Join(t.TempDir(), "object.parquet")
		if err := os.WriteFile(path, encode(t, views(t, connect.Props{"format.class": "ParquetFormat"})[0].Format, 7, schema, rows...), 0o600); err != nil {
			t.Fatal(err)
		}
		arguments, want = append(arguments, path), append(want, encode(t, views(t, nil)[0].Format, 1, schema, rows...)...)
	}
	var stderr strings.Builder
	java := exec.CommandContext(t.Context(), "java", arguments...)
	java.Stderr = &stderr
	got, err := java.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	for read, written := json.NewDecoder(bytes.NewReader(got)), json.NewDecoder(bytes.NewReader(want)); written.More(); {
		var gotRow, wantRow any
		if err := errors.Join(read.Decode(&gotRow), written.Decode(&wantRow)); err != nil || !reflect.DeepEqual(gotRow, wantRow) {
			t.Fatalf(" got %v\nwant %v\n%v", gotRow, wantRow, err)
		}
	}
}
