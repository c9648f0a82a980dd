//go:build servers && hive

package catalog_test

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestHiveMetastoreWithKerberos(t *testing.T) {
	s3, kdc := testenv.MinIO(t), testenv.StartKDC(t, "MILL.TEST")
	s3.CreateBucket(t, "kerberos")
	keytab := kdc.AddPrincipal(t, "sink")
	kdc.AddPrincipal(t, "other/localhost")
	cache := t.TempDir() + "/cache"
	kdc.Kinit(t, cache, keytab, "sink")
	t.Setenv("KAFKA_OPTS", "")
	t.Setenv("KRB5_CONFIG", kdc.Config)
	t.Setenv("KRB5CCNAME", cache)
	for protection, version := range map[string]string{"authentication": servers.Hive3, "integrity": servers.Hive3, "privacy": servers.Hive4} {
		t.Run(protection, func(t *testing.T) {
			server := testenv.StartKerberosMetastore(t, version, s3, kdc, protection, protection)
			open := func(settings connect.Props) *catalog.Metastore {
				return kerberosMetastore(t, strings.TrimPrefix(server.URI, "thrift://"), settings)
			}
			c := open(connect.Props{"kerberos.principal": protection + "/_HOST@MILL.TEST", "client.keytab": keytab})
			checkTables(t, c, "s3a://kerberos/"+protection)
			checkViews(t, c) // Its view is longer than one protected message.
			check(t, open(connect.Props{"kerberos.principal": protection + "/localhost"}).CreateDatabase(t.Context()))

			expectError(t, open(nil).CreateDatabase(t.Context()), true, "metastore.kerberos.principal")
			expectError(t, open(connect.Props{"kerberos.principal": "other/_HOST"}).CreateDatabase(t.Context()), true, "refuses the Kerberos login")
		})
	}
}
