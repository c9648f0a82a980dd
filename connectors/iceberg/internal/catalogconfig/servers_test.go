//go:build servers && iceberg

package catalogconfig_test

import (
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestReferenceCatalog(t *testing.T) {
	checkContract(t, testenv.StartIcebergCatalog(t, testenv.MinIO(t)), "shop.east")
}

func TestMetastores(t *testing.T) {
	store := testenv.MinIO(t)
	for _, version := range []string{servers.Hive3, servers.Hive4} {
		t.Run(version, func(t *testing.T) {
			t.Parallel() // Each waits a minute for a dead writer's lock.
			catalog := testenv.StartMetastore(t, version, store).IcebergCatalog(t, store)
			checkContract(t, catalog, "locked")
			expectInPyIceberg(t, catalog, "locked.stale")
			if version == servers.Hive4 {
				checkContract(t, with(catalog, props{"engine.hive.lock-enabled": "false"}), "unlocked")
			}
		})
	}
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
