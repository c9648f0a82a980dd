package testenv

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// IcebergCatalog is the properties of an Iceberg catalog and its store, as Java names them, such as type and uri.
type IcebergCatalog map[string]string

// StartIcebergCatalog starts Iceberg's reference REST catalog for this test alone, with a new bucket on the given server.
func StartIcebergCatalog(t testing.TB, s3 *S3Server) IcebergCatalog {
	t.Helper()
	c, err := servers.StartIcebergCatalog(t.Context(), s3.URL, newWarehouse(t, s3))
	check(t, err)
	own(t, c.Process)
	return NewIcebergCatalog(s3.URL, map[string]string{"type": "rest", "uri": c.URL})
}

// IcebergCatalog returns the metastore as an Iceberg catalog, with a new bucket on the server that it was started with.
func (m *MetastoreServer) IcebergCatalog(t testing.TB, s3 *S3Server) IcebergCatalog {
	t.Helper()
	return NewIcebergCatalog(s3.URL, map[string]string{"type": "hive", "uri": m.URI, "warehouse": newWarehouse(t, s3)})
}

// NewIcebergCatalog adds to a catalog's properties those that reach a test's S3 server.
func NewIcebergCatalog(s3URL string, properties map[string]string) IcebergCatalog {
	c := servers.IcebergS3Properties(s3URL)
	maps.Copy(c, properties)
	return c
}

func newWarehouse(t testing.TB, s3 *S3Server) string {
	t.Helper()
	bucket := Unique("lake")
	s3.CreateBucket(t, bucket)
	return "s3://" + bucket + "/warehouse"
}

// SinkSettings returns the settings iceberg.catalog.* for a sink, Java's or Millrace's.
func (c IcebergCatalog) SinkSettings() map[string]string {
	settings := map[string]string{}
	for name, value := range c {
		settings["iceberg.catalog."+name] = value
	}
	return settings
}

// IcebergReader is a session of Spark, DuckDB or PyIceberg with one catalog.
type IcebergReader struct {
	// Session returns errors where Query fails the test, so it suits Eventually.
	Session *servers.IcebergReader
}

// StartReader starts servers.SparkReader, DuckDBReader or PyIcebergReader for this test alone.
// Spark is slow to start, so give it many queries.
func (c IcebergCatalog) StartReader(t testing.TB, reader string) IcebergReader {
	t.Helper()
	r, err := servers.StartIcebergReader(t.Context(), reader, c)
	check(t, err)
	own(t, r.Process)
	return IcebergReader{r}
}

// Query runs a statement as [servers.IcebergReader.Query] does. SELECT * FROM NAMESPACE.TABLE works in every reader.
func (r IcebergReader) Query(t testing.TB, sql string) servers.Answer {
	t.Helper()
	answer, err := r.Session.Query(t.Context(), sql)
	check(t, err)
	return answer
}

// IcebergSinkPluginPath returns the plugin.path with which [StartJavaConnect] has Iceberg's sink in place of Debezium.
func IcebergSinkPluginPath(t testing.TB) string {
	t.Helper()
	jars, err := servers.IcebergSinkJars(t.Context())
	check(t, err)
	return filepath.Dir(jars)
}
