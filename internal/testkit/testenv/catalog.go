package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// MetastoreServer is a Hive metastore, with the engines that query through it.
type MetastoreServer struct {
	process
	// URI is thrift://HOST:PORT.
	URI string

	server  *servers.Metastore
	version string
}

// StartMetastore starts the metastore of servers.Hive3 or servers.Hive4 for this test alone. It and its engines read
// s3a:// and s3:// locations from the given server.
func StartMetastore(t testing.TB, version string, s3 *S3Server) *MetastoreServer {
	t.Helper()
	m, err := servers.StartMetastore(t.Context(), version, s3.URL, nil)
	check(t, err)
	return &MetastoreServer{process: own(t, m.Process), URI: m.URI, server: m, version: version}
}

// StartKerberosMetastore is StartMetastore for one that wants Kerberos, as the principal SERVICE/localhost.
// protection is its hadoop.rpc.protection. Its engines cannot log in.
func StartKerberosMetastore(t testing.TB, version string, s3 *S3Server, kdc *KDCServer, service, protection string) *MetastoreServer {
	t.Helper()
	principal := service + "/localhost@" + kdc.Realm
	m, err := servers.StartMetastore(t.Context(), version, s3.URL, &servers.MetastoreKerberos{
		Config: kdc.Config, Principal: principal, Keytab: kdc.AddPrincipal(t, principal), Protection: protection,
	})
	check(t, err)
	return &MetastoreServer{process: own(t, m.Process), URI: strings.Replace(m.URI, "127.0.0.1", "localhost", 1), server: m, version: version}
}

// Hive runs a script in Hive's own engine, of the metastore's release. It returns the rows, with tabs between values.
func (m *MetastoreServer) Hive(t testing.TB, script string) string {
	t.Helper()
	command, err := m.server.HiveCommand(t.Context(), m.version)
	check(t, err)
	return runScript(t, command, script)
}

// Spark is like Hive, for Spark. The metastore must be that of servers.Hive3.
func (m *MetastoreServer) Spark(t testing.TB, script string) string {
	t.Helper()
	command, err := m.server.SparkSQLCommand(t.Context())
	check(t, err)
	return runScript(t, command, script)
}

func runScript(t testing.TB, command []string, script string) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "script.sql"), []byte(script), 0o600))
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), command[0], append(command[1:], "-f", "script.sql")...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true")
	rows, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s%s\nThe script:\n%s", err, rows, &stderr, script)
	}
	return string(rows)
}

// GlueServer is a stand-in for AWS Glue's catalog.
type GlueServer struct {
	process
	URL string
}

// StartGlue starts the stand-in for this test alone.
func StartGlue(t testing.TB) *GlueServer {
	t.Helper()
	g, err := servers.StartGlue(t.Context())
	check(t, err)
	return &GlueServer{own(t, g.Process), g.URL}
}
