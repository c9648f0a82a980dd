//go:build servers && iceberg

package iceberg_test

import (
	"reflect"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestReadersPrintValuesAlike(t *testing.T) {
	catalog := testenv.StartIcebergCatalog(t, testenv.MinIO(t))
	spark := catalog.StartReader(t, servers.SparkReader)
	spark.Query(t, "CREATE NAMESPACE shop")
	spark.Query(t, `CREATE TABLE shop.kinds AS SELECT true a, 12 b, 1.50 c, 1.5f d, X'00ff' e, DATE'1000-01-31' f, TIMESTAMP'9999-12-31 23:59:59' g,
		TIMESTAMP_NTZ'1000-01-01 00:00:00.5' h, array('é') i, map('k', 1) j, named_struct('x', 1) k, CAST(NULL AS STRING) l`)
	want := [][]string{{
		"true", "12", "1.50", "1.5", "00ff", "1000-01-31", "9999-12-31 23:59:59.000000", "1000-01-01 00:00:00.500000", `["é"]`, `{"k":1}`, `{"x":1}`, "NULL",
	}}
	for _, reader := range []testenv.IcebergReader{spark, catalog.StartReader(t, servers.DuckDBReader), catalog.StartReader(t, servers.PyIcebergReader)} {
		got := reader.Query(t, "SELECT * FROM shop.kinds")
		if !reflect.DeepEqual(got.Rows, want) {
			t.Errorf("got %q, want %q", got.Rows, want)
		}
	}
}
