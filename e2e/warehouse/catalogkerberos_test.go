//go:build servers && hive

package warehouse_test

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

type metastoreLogin struct{ login catalog.MetastoreLogin }

func (l *metastoreLogin) Define(d *connect.ConfigDef) {
	l.login.Define(d, "millrace.catalog.metastore.")
}

func TestHiveCatalogWithKerberos(t *testing.T) {
	kdc := testenv.StartKDC(t, "MILL.TEST")
	t.Setenv("KRB5_CONFIG", kdc.Config) // The worker inherits it.
	server := testenv.StartKerberosMetastore(t, servers.Hive3, testenv.MinIO(t), kdc, "hive", "privacy")
	settings := props{
		"millrace.catalog.metastore.uris":               server.URI,
		"millrace.catalog.metastore.kerberos.principal": "hive/_HOST@MILL.TEST",
		"millrace.catalog.metastore.client.keytab":      kdc.AddPrincipal(t, "sink"),
	}
	var ours metastoreLogin
	check(t, connect.Parse(&ours, connect.Props(settings)))
	client := catalog.NewMetastore([]string{strings.TrimPrefix(server.URI, "thrift://")}, "ods", "the test's address")
	client.UseKerberos(ours.login)
	(&catalogPipeline{client: client}).start(t, settings)
}
