//go:build servers && (hive || spark)

package warehouse_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/awsauth"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// catalogPipeline is a pipeline whose sink keeps the database ods. Directories of four seconds stand for hours.
type catalogPipeline struct {
	*pipeline
	client catalog.Catalog
}

// start runs the pipeline through what both kinds of catalog must follow.
func (s *catalogPipeline) start(t *testing.T, settings props) {
	ctx := t.Context()
	t.Cleanup(s.client.Close)
	maps.Copy(settings, props{
		"millrace.catalog.database": "ods", "tasks.max": "2", "partition.duration.ms": "4000", "path.format": "'at'=YYYYMMddHHmmss",
	})
	s.pipeline = startPipeline(t, map[string]*testenv.MySQLServer{"east": startShop(t)}, nil, settings)
	s.awaitPartitions(t, "shop_orders")

	t.Log("a foreign table, a new table and DDL")
	orders, err := s.client.Table(ctx, "shop_orders_files")
	check(t, err)
	foreign := &catalog.Table{
		Name: "shop_taken_files", Columns: []catalog.Column{{Name: "mine", Type: "int"}}, PartitionKeys: orders.PartitionKeys,
		Format: orders.Format, Location: orders.Location + "-foreign",
	}
	check(t, s.client.CreateTable(ctx, foreign))
	db := s.dbs["east"]
	db.Exec(t, "CREATE TABLE shop.taken (id INT PRIMARY KEY)", "INSERT INTO shop.taken VALUES (1)",
		"CREATE TABLE shop.parts (id INT PRIMARY KEY, size INT, price DECIMAL(6,2), made DATETIME)",
		"INSERT INTO shop.parts VALUES (9, 9, 9, NULL)", "TRUNCATE shop.parts",
		"INSERT INTO shop.parts VALUES (1, 10, 1.25, '2026-03-01 08:00:00'), (2, 20, 2.25, NULL), (3, 30, 3.25, NULL)")
	s.awaitPartitions(t, "shop_parts")
	db.Exec(t, "ALTER TABLE shop.parts ADD name VARCHAR(9) AFTER id, MODIFY size BIGINT, MODIFY price DECIMAL(10,4)",
		"UPDATE shop.parts SET name = 'bolt', size = 5000000000, price = 2.0625 WHERE id = 2", "DELETE FROM shop.parts WHERE id = 3")
	testenv.Eventually(t, func() error {
		parts, err := s.client.Table(ctx, "shop_parts_files")
		if err == nil && !slices.Contains(parts.Columns, catalog.Column{Name: "size", Type: "bigint"}) {
			return fmt.Errorf("the columns are %v", parts.Columns)
		}
		return err
	})
	s.awaitPartitions(t, "shop_parts")
	s.awaitTrace(t, "the table shop_taken_files was not made by a sink")
	after, err := s.client.Table(ctx, foreign.Name)
	check(t, err)
	partitions, err := s.client.Partitions(ctx, foreign.Name)
	check(t, err)
	if !slices.Equal(after.Columns, foreign.Columns) || len(partitions) > 0 || s.worker.Metric(t, "millrace_s3_catalog_table_failed") != 1 {
		t.Errorf("the foreign table has the columns %v and the partitions %v, or the metric misses it", after.Columns, partitions)
	}
}

func presentDirectory() string {
	return time.Now().UTC().Truncate(4 * time.Second).Format("20060102150405")
}

// directories returns the values of a table's directories that have a marker, and of those that have rows.
func (s *catalogPipeline) directories(t *testing.T, table string) (marked, filled []string) {
	t.Helper()
	for _, key := range testenv.MinIO(t).Keys(t, s.bucket) {
		directory, name := path.Split(key)
		value, ours := strings.CutPrefix(strings.TrimSuffix(directory, "/"), "ods/"+table+"/at=")
		switch {
		case ours && name == "_SUCCESS":
			marked = append(marked, value)
		case ours && name != "":
			filled = append(filled, value)
		}
	}
	return marked, filled
}

// awaitPartitions waits until the present directory is marked, and all rows have partitions.
// It fails at once if a marker comes before its partition.
func (s *catalogPipeline) awaitPartitions(t *testing.T, table string) {
	t.Helper()
	now := presentDirectory()
	testenv.Eventually(t, func() error {
		marked, filled := s.directories(t, table)
		if len(marked) == 0 {
			return errors.New("there is no marker")
		}
		listed, err := s.client.Partitions(t.Context(), table+"_files")
		check(t, err)
		partitions := slices.Concat(listed...)
		for _, value := range marked {
			if !slices.Contains(partitions, value) {
				t.Fatalf("%s of %s has a marker, but the partitions are %v", value, table, partitions)
			}
		}
		if !slices.Contains(marked, now) || slices.ContainsFunc(filled, func(value string) bool { return !slices.Contains(partitions, value) }) {
			return fmt.Errorf("%v are marked, %v have rows, and %v are partitions", marked, filled, partitions)
		}
		return nil
	})
}

func (s *catalogPipeline) awaitTrace(t *testing.T, text string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var status struct{ State, Trace string }
		s.worker.Call(t, http.MethodGet, "/connectors/warehouse/tasks/0/status", nil, &status)
		if status.State != "RUNNING" || !strings.Contains(status.Trace, text) || !strings.Contains(s.worker.Log(), text) {
			return fmt.Errorf("the status is %+v; it and the log should say %q", status, text)
		}
		return nil
	})
}

// checkOutage lands a row while the catalog is down, and kills the worker before the catalog is back.
func (s *catalogPipeline) checkOutage(t *testing.T, server *testenv.MetastoreServer) {
	server.Kill(t)
	since := presentDirectory()
	s.dbs["east"].Exec(t, "INSERT INTO shop.parts (id, name) VALUES (4, 'nut')")
	s.awaitTrace(t, "no metastore answers")
	testenv.Eventually(t, func() error {
		if _, filled := s.directories(t, "shop_parts"); slices.Max(filled) >= since {
			return nil
		}
		return errors.New("the row has not landed")
	})
	if marked, _ := s.directories(t, "shop_parts"); slices.Max(marked) >= since || s.worker.Metric(t, "millrace_s3_catalog_delayed") != 1 {
		t.Errorf("the catalog is down since %s, but %v are marked, or the metric misses it", since, marked)
	}
	s.worker.Kill(t)
	server.Restart(t)
	s.worker.Restart(t)
	s.awaitPartitions(t, "shop_parts")
}

// checkMetastore takes each engine that should read the sink's tables and views.
func checkMetastore(t *testing.T, server *testenv.MetastoreServer, engines ...func(testing.TB, string) string) {
	address, err := catalog.ParseMetastoreURI(server.URI)
	check(t, err)
	s := &catalogPipeline{client: catalog.NewMetastore([]string{address}, "ods", "the test's address")}
	s.start(t, props{"millrace.catalog.metastore.uris": server.URI})
	s.checkOutage(t, server)
	// The first query needs the floor of the TRUNCATE. The second reads a partition from before the DDL.
	const script = "SELECT id, name, size, CAST(price * 10000 AS INT), year(made) FROM ods.shop_parts_latest;\n" +
		"SELECT 'files', id, name, size FROM ods.shop_parts_files WHERE id = 1;\n"
	want := []string{"1\tNULL\t10\t12500\t2026\n", "2\tbolt\t5000000000\t20625\tNULL\n", "4\tnut\tNULL\tNULL\tNULL\n", "files\t1\tNULL\t10\n"}
	for _, run := range engines {
		if got := slices.Compact(slices.Sorted(strings.Lines(run(t, script)))); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestGlueCatalog(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	server, store := testenv.StartGlue(t), testenv.MinIO(t)
	keys := awsauth.Options{AccessKey: store.AccessKey, SecretKey: store.SecretKey}
	s := &catalogPipeline{client: catalog.NewGlue(catalog.GlueOptions{Credentials: keys, Region: store.Region, Endpoint: server.URL}, "ods")}
	s.start(t, props{"millrace.catalog.glue": "true", "millrace.catalog.glue.endpoint": server.URL})
}
