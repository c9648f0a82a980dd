//go:build servers && iceberg

package catalogconfig_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMetastoreWithKerberos(t *testing.T) {
	store, kdc := testenv.MinIO(t), testenv.StartKDC(t, "MILL.TEST")
	t.Setenv("KAFKA_OPTS", "")
	t.Setenv("KRB5_CONFIG", kdc.Config)
	catalog := with(testenv.StartKerberosMetastore(t, servers.Hive4, store, kdc, "hive", "integrity").IcebergCatalog(t, store),
		props{"hive.metastore.client.keytab": kdc.AddPrincipal(t, "sink")})

	fromHadoop := catalog.SinkSettings()
	fromHadoop["iceberg.hadoop-conf-dir"] = t.TempDir()
	check(t, os.WriteFile(filepath.Join(fromHadoop["iceberg.hadoop-conf-dir"], "hive-site.xml"), []byte(`<configuration>
		<property><name>hive.metastore.sasl.enabled</name><value>true</value></property>
		<property><name>hive.metastore.kerberos.principal</name><value>hive/_HOST@MILL.TEST</value></property>
	</configuration>`), 0o600))
	c, err := tryOpen(t, fromHadoop)
	check(t, err)
	name := iceberg.Name{Namespace: "shop", Table: "stale"}
	checkStaleCommit(t, with(catalog, props{"hive.metastore.kerberos.principal": "hive/_HOST"}), c, name)

	fromHadoop["iceberg.hadoop.hadoop.rpc.protection"] = "privacy"
	c, err = tryOpen(t, fromHadoop)
	check(t, err)
	if _, _, err := c.LoadTable(t.Context(), name); err == nil || !strings.Contains(err.Error(), "offers only the protection integrity") {
		t.Errorf("a metastore that does not encrypt gives %v", err)
	}
}
