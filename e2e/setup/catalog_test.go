//go:build servers && long

package setup_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/awsauth"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// startWithCatalog lands the shop in MinIO as the pipeline ods, and changes it once its rows have landed.
func startWithCatalog(t *testing.T, flags string) *shop {
	s, dev, store, bucket := startShop(t), startDev(t), testenv.MinIO(t), testenv.Unique("files")
	store.CreateBucket(t, bucket)
	sh := newShell(t, "MILLRACE_URL="+dev.URL, "AWS_REGION="+store.Region,
		"MILLRACE_SECRET_STORE_KEY_ID="+store.AccessKey, "MILLRACE_SECRET_STORE_SECRET_KEY="+store.SecretKey)
	s.start(t, sh, "ods", "--bucket s3://"+bucket+" --endpoint "+store.URL+" --sink-setting rotate.schedule.interval.ms=2000 "+flags)
	verifyOrders(t, sh)
	s.change(t)
	verifyOrders(t, sh)
	return s
}

func verifyOrders(t *testing.T, sh *shell) {
	t.Helper()
	testenv.Eventually(t, func() error {
		_, err := sh.try(t, "millrace verify ods-east ods-west ods-bucket --table shop.orders", "0 missing, 0 stale, 0 undeleted")
		return err
	})
}

// awaitBuyer waits until a table or view has the renamed column. A metastore on a busy machine takes a second for each table.
func awaitBuyer(t *testing.T, client catalog.Catalog, name string) {
	t.Helper()
	defer client.Close()
	testenv.Within(t, 5*time.Minute, func() error {
		table, err := client.Table(t.Context(), name)
		if err == nil && (table == nil || !slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return c.Name == "buyer" })) {
			return fmt.Errorf("%s is %+v", name, table)
		}
		return err
	})
}

func TestFromTwoShardedServersToAMetastore(t *testing.T) {
	metastore := testenv.StartMetastore(t, servers.Hive3, testenv.MinIO(t))
	s := startWithCatalog(t, "--catalog "+metastore.URI)
	address, err := catalog.ParseMetastoreURI(metastore.URI)
	check(t, err)
	awaitBuyer(t, catalog.NewMetastore([]string{address}, "ods", "the test's address"), "shop_orders_latest")
	s.awaitOrders(t, "+08:00", func() ([]string, error) {
		rows := metastore.Hive(t, "SELECT "+strings.ReplaceAll(s.columns(), `"`, "`")+" FROM ods.shop_orders_latest;")
		return strings.Split(strings.TrimSpace(rows), "\n"), nil
	})
}

func TestFromTwoShardedServersToGlue(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	glue, store := testenv.StartGlue(t), testenv.MinIO(t)
	startWithCatalog(t, "--catalog glue --sink-setting millrace.catalog.glue.endpoint="+glue.URL)
	keys := awsauth.Options{AccessKey: store.AccessKey, SecretKey: store.SecretKey}
	awaitBuyer(t, catalog.NewGlue(catalog.GlueOptions{Credentials: keys, Region: store.Region, Endpoint: glue.URL}, "ods"), "shop_orders_files")
}
