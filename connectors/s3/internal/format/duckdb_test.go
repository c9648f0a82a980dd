//go:build servers

package format

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// readBack writes an object, and returns what DuckDB selects from it. FILE stands for its name.
func readBack(t *testing.T, props connect.Props, sql string, schema *connect.Schema, values ...connect.Value) string {
	t.Helper()
	f, dir := views(t, props)[0].Format, t.TempDir()
	name := "object" + f.Extension()
	if err := os.WriteFile(filepath.Join(dir, name), encode(t, f, 150, schema, values...), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := servers.DuckDB(t.Context(), dir, strings.ReplaceAll(sql, "FILE", "'"+name+"'"))
	if err != nil {
		t.Fatalf("%v: %v", props, err)
	}
	return strings.TrimSpace(out)
}

// checkRandomRows has DuckDB read nested rows, and compares them with their JSON form.
func checkRandomRows(t *testing.T, seed uint64, props connect.Props, reader string) {
	t.Helper()
	g := generator{random: rand.New(rand.NewPCG(seed, 0))}
	schema, rows := g.structSchema(3), make([]connect.Value, 400)
	for i := range rows {
		rows[i] = g.value(schema)
	}
	want := strings.Split(strings.TrimSpace(string(encode(t, views(t, nil)[0].Format, 1, schema, rows...))), "\n")
	got := strings.Split(readBack(t, props, reader+" r", schema, rows...), "\n")
	if len(got) != len(want) {
		t.Fatalf("%v: read %d of %d rows", props, len(got), len(want))
	}
	for i := range want {
		var read struct{ Text string }
		var gotRow, wantRow any
		if json.Unmarshal([]byte(got[i]), &read) != nil || json.Unmarshal([]byte(read.Text), &gotRow) != nil ||
			json.Unmarshal([]byte(want[i]), &wantRow) != nil || !reflect.DeepEqual(gotRow, wantRow) {
			t.Fatalf("%v, seed %d, row %d:\n got %s\nwant %s", props, seed, i, got[i], want[i])
		}
	}
}

const selectJSON = "SELECT to_json(r)::VARCHAR AS text FROM "

func TestDuckDBReadsParquet(t *testing.T) {
	for seed, codec := range []string{"none", "snappy", "gzip", "zstd", "brotli", "lz4_raw", "none", "none", "none", "none"} {
		checkRandomRows(t, uint64(seed), connect.Props{"format.class": "ParquetFormat", "parquet.codec": codec}, selectJSON+"read_parquet(FILE)")
	}
}

func TestDuckDBReadsLines(t *testing.T) {
	for seed, compression := range []string{"none", "gzip", "zstd"} {
		props := connect.Props{"s3.compression.type": compression}
		checkRandomRows(t, uint64(seed), props, "SELECT json::VARCHAR AS text FROM read_ndjson_objects(FILE)")
		var lines []connect.Value
		for i := range 400 {
			lines = append(lines, connect.Bytes(fmt.Appendf(nil, "%d,订单", i)))
		}
		props = props.With(connect.Props{"format.class": "ByteArrayFormat", "format.bytearray.extension": ".csv"})
		got := readBack(t, props, "SELECT sum(column0)::INT AS n, min(column1) AS s FROM read_csv(FILE, header = false)", nil, lines...)
		if got != `{"n":79800,"s":"订单"}` {
			t.Errorf("%s gave %s", compression, got)
		}
	}
}

func TestDuckDBReadsLogicalTypesInParquet(t *testing.T) {
	row := logicalRow()
	got := readBack(t, connect.Props{"format.class": "ParquetFormat"},
		"SELECT concat_ws('|', price, d, t, ts, big, hex(raw), unset IS NULL) AS r FROM read_parquet(FILE)", row.Schema, row.Value())
	if want := `{"r":"-12.30|2023-11-15|01:02:03.004+00|2023-11-14 22:13:20.123+00|9223372036854775807|00FF|true"}`; got != want {
		t.Errorf("got %s", got)
	}
}
