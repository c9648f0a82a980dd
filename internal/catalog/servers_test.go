//go:build servers && hive

package catalog_test

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestHiveMetastore(t *testing.T) {
	s3 := testenv.MinIO(t)
	s3.CreateBucket(t, "lake")
	for _, version := range []string{servers.Hive3, servers.Hive4} {
		t.Run(version, func(t *testing.T) {
			server := testenv.StartMetastore(t, version, s3)
			address, err := catalog.ParseMetastoreURI(server.URI)
			check(t, err)
			down := "127.0.0.1:" + strconv.Itoa(testenv.FreePort(t))
			c := catalog.NewMetastore([]string{down, address}, "ods", "uris")
			defer c.Close()
			checkTables(t, c, "s3a://lake/"+version)
			checkViews(t, c)

			err = c.CreateTable(t.Context(), orders("nowhere", "oss://lake/orders"))
			expectError(t, err, false, "opens each location itself")

			server.Kill(t)
			_, err = c.Table(t.Context(), "orders")
			if !connect.IsRetriable(err) {
				t.Errorf("an outage gives %v", err)
			}
		})
	}
}

func TestGlueStandIn(t *testing.T) {
	checkTables(t, newGlue(t, testenv.StartGlue(t).URL), "s3://lake")
}

func checkTables(t *testing.T, c catalog.Catalog, root string) {
	ctx := t.Context()
	for range 2 {
		check(t, c.CreateDatabase(ctx))
	}
	want := orders("orders", root+"/orders")
	expectTable(t, c, "orders", nil)
	check(t, c.CreateTable(ctx, want))
	expectError(t, c.CreateTable(ctx, want), false, "exists")
	stored := expectTable(t, c, "orders", want)

	var values []string
	var partitions []catalog.Partition
	for i, value := range []string{"2026-03-01", "08:30 a/b=%41+", "表"} {
		values = append(values, value)
		partitions = append(partitions, catalog.Partition{Values: []string{value}, Location: fmt.Sprintf("%s/orders/%d", root, i)})
	}
	check(t, c.AddPartitions(ctx, stored, partitions[:1]))
	check(t, c.AddPartitions(ctx, stored, partitions))
	listed, err := c.Partitions(ctx, "orders")
	check(t, err)
	if got := slices.Concat(listed...); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(values))) {
		t.Errorf("the partitions are %q, want %q", got, values)
	}

	// By position, a boolean follows a bigint and an int follows a string.
	want.Columns = []catalog.Column{{Name: "paid", Type: "boolean"}, {Name: "note", Type: "int"}, {Name: "id", Type: "decimal(20,0)"}}
	stored.Columns = want.Columns
	check(t, c.AlterTable(ctx, stored))
	expectTable(t, c, "orders", want)
}

func checkViews(t *testing.T, c catalog.Catalog) {
	want := &catalog.Table{
		Name: "latest", Columns: []catalog.Column{{Name: "id", Type: "string"}}, Query: "SELECT id FROM ods.orders", Parameters: map[string]string{"mark": "ours"},
	}
	check(t, c.CreateTable(t.Context(), want))
	stored := expectTable(t, c, "latest", want)
	want.Columns, want.Query = []catalog.Column{{Name: "paid", Type: "boolean"}}, "SELECT paid FROM ods.orders"+strings.Repeat(" ", 100_000)
	stored.Columns, stored.Query = want.Columns, want.Query
	check(t, c.AlterTable(t.Context(), stored))
	expectTable(t, c, "latest", want)
	check(t, c.DropTable(t.Context(), "latest"))
	expectTable(t, c, "latest", nil)
}

func expectTable(t *testing.T, c catalog.Catalog, name string, want *catalog.Table) *catalog.Table {
	t.Helper()
	got, err := c.Table(t.Context(), name)
	check(t, err)
	describe := func(t *catalog.Table) []any {
		if t == nil {
			return nil
		}
		return []any{t.Name, t.Columns, t.PartitionKeys, t.Parameters["mark"], t.Location, t.Format, t.Query}
	}
	if !reflect.DeepEqual(describe(got), describe(want)) {
		t.Fatalf("got  %v\nwant %v", describe(got), describe(want))
	}
	return got
}
