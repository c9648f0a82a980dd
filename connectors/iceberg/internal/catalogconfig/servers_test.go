//go:build servers && iceberg

package catalogconfig_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestReferenceCatalog(t *testing.T) {
	checkContract(t, testenv.StartIcebergCatalog(t, testenv.MinIO(t)), "shop.east")
}

// It waits a minute for the lock of a dead writer to expire.
func TestHive3(t *testing.T) {
	store := testenv.MinIO(t)
	catalog := testenv.StartMetastore(t, servers.Hive3, store).IcebergCatalog(t, store)
	checkContract(t, catalog, "shop")
	expectInPyIceberg(t, catalog, "shop.stale")
	expectHiveTable(t, catalog["uri"])
}

// expectHiveTable checks what Hive's engine goes by. Its handler for Iceberg is not among the tests' jars.
func expectHiveTable(t *testing.T, uri string) {
	metastore := catalog.NewMetastore([]string{strings.TrimPrefix(uri, "thrift://")}, "shop", "uri")
	defer metastore.Close()
	table, err := metastore.Table(t.Context(), "stale")
	check(t, err)
	got := fmt.Sprintln(table.Parameters["storage_handler"], table.Format.SerDe, table.Parameters["EXTERNAL"], table.Columns)
	const classes = "org.apache.iceberg.mr.hive.HiveIceberg"
	if want := classes + "StorageHandler " + classes + "SerDe TRUE [{id bigint} {first boolean} {note 表 string}]\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHive4(t *testing.T) {
	store := testenv.MinIO(t)
	catalog := testenv.StartMetastore(t, servers.Hive4, store).IcebergCatalog(t, store)
	checkContract(t, with(catalog, props{"engine.hive.lock-enabled": "false"}), "shop")
	// On Derby, this release deadlocks when two requests for locks overlap, so the locks get one writer at a time.
	c := open(t, catalog)
	checkStaleCommit(t, catalog, c, iceberg.Name{Namespace: "locked", Table: "stale"})
	checkLostReply(t, catalog, c, iceberg.Name{Namespace: "locked", Table: "lost"})
}

// moto takes a stale VersionId, so it cannot pass the whole contract.
func TestGlueStandIn(t *testing.T) {
	store := testenv.MinIO(t)
	store.CreateBucket(t, "glue")
	catalog := glueCatalog(t, testenv.NewIcebergCatalog(store.URL, nil), testenv.StartGlue(t).URL, "s3://glue")
	c := open(t, catalog)
	checkCreation(t, catalog, c, iceberg.Name{Namespace: "shop", Table: "creation"})
	checkStaleCommit(t, catalog, c, iceberg.Name{Namespace: "shop", Table: "stale"})
	expectInPyIceberg(t, with(catalog, props{"glue.access-key-id": "key", "glue.secret-access-key": "secret"}), "shop.stale")
}

func expectInPyIceberg(t *testing.T, catalog testenv.IcebergCatalog, table string) {
	got := catalog.StartReader(t, servers.PyIcebergReader).Query(t, "SELECT * FROM "+table).Columns
	if !slices.Equal(got, []string{"id", "first", noteField.Name}) {
		t.Errorf("PyIceberg finds the columns %q", got)
	}
}
