package catalog_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
)

type loginSettings struct{ login catalog.MetastoreLogin }

func (s *loginSettings) Define(d *connect.ConfigDef) { s.login.Define(d, "") }

func kerberosMetastore(t *testing.T, address string, props connect.Props) *catalog.Metastore {
	var settings loginSettings
	check(t, connect.Parse(&settings, props))
	m := catalog.NewMetastore([]string{address}, "ods", "uris")
	m.UseKerberos(settings.login)
	t.Cleanup(m.Close)
	return m
}

func TestMetastoreLoginNamesWhatIsMissing(t *testing.T) {
	expectError(t, connect.Parse(new(loginSettings), connect.Props{"rpc.protection": "secrecy"}), false, "authentication, integrity or privacy")

	t.Setenv("KAFKA_OPTS", "")
	t.Setenv("KRB5_CONFIG", testcert.File(t, "[libdefaults]\ndefault_realm = MILL.TEST\ndns_lookup_kdc = false\n"))
	address := serve(t, true, always(""))
	for principal, remedy := range map[string]string{"hive/_HOST": "cannot read the keytab", "kafka/broker-1": "does not name the host"} {
		m := kerberosMetastore(t, address, connect.Props{"kerberos.principal": principal, "client.keytab": t.TempDir() + "/missing"})
		expectError(t, m.CreateDatabase(t.Context()), true, remedy)
	}
}
