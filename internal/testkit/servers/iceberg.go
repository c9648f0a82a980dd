package servers

import (
	"context"
	_ "embed"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
)

const icebergVersion = "1.12.0"

//go:embed testdata/IcebergRest.java
var icebergRESTSource string

// IcebergCatalog is Iceberg's reference REST catalog, which keeps its tables' names in SQLite. It asks for no login.
type IcebergCatalog struct {
	*Process
	URL string
}

// StartIcebergCatalog starts a catalog with no namespaces. The warehouse is s3://BUCKET/PREFIX, on the given S3 server.
func StartIcebergCatalog(ctx context.Context, s3URL, warehouse string) (*IcebergCatalog, error) {
	classpath, err := icebergRESTClasspath(ctx)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(ctx, 1)
	if err != nil {
		return nil, err
	}
	c := &IcebergCatalog{URL: "http://" + address(ports[0])}
	c.Process, err = launch(ctx, "iceberg-rest", func(p *Process) error {
		p.command = []string{
			"java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Dorg.slf4j.simpleLogger.defaultLogLevel=off",
			"-cp", classpath, "org.apache.iceberg.rest.IcebergRest", strconv.Itoa(ports[0]), "catalog.properties",
		}
		p.ready = func(ctx context.Context) error {
			return REST{URL: c.URL}.Call(ctx, http.MethodGet, "/v1/config", nil, nil)
		}
		return writeProperties(filepath.Join(p.Dir, "catalog.properties"), IcebergS3Properties(s3URL), map[string]string{
			"uri": "jdbc:sqlite:catalog.db", "clients": "1", "jdbc.schema-version": "V1", "warehouse": warehouse,
		})
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// IcebergS3Properties returns the properties with which any Iceberg catalog reaches one of this package's S3 servers.
func IcebergS3Properties(s3URL string) map[string]string {
	return map[string]string{
		"io-impl":              "org.apache.iceberg.aws.s3.S3FileIO",
		"client.region":        S3Region,
		"s3.endpoint":          s3URL,
		"s3.path-style-access": "true",
		"s3.access-key-id":     S3AccessKey,
		"s3.secret-access-key": S3SecretKey,
	}
}

func icebergRESTClasspath(ctx context.Context) (string, error) {
	jars, err := mavenBundle(ctx, "iceberg-rest-"+icebergVersion, []string{
		icebergArtifact("api"), icebergArtifact("core"), icebergArtifact("core") + ":tests", icebergArtifact("aws"), icebergArtifact("aws-bundle"),
		"org.eclipse.jetty.ee10:jetty-ee10-servlet:12.1.12", "org.xerial:sqlite-jdbc:3.53.2.1", "org.slf4j:slf4j-simple:2.0.17",
	})
	if err != nil {
		return "", err
	}
	classpath := filepath.Join(jars, "*")
	classes, err := cached("iceberg-rest-"+fingerprint(icebergVersion, icebergRESTSource), func(classes string) error {
		source := filepath.Join(classes, "IcebergRest.java")
		if err := writeFile(source, icebergRESTSource); err != nil {
			return err
		}
		return run(ctx, "javac", "-proc:none", "-cp", classpath, "-d", classes, source)
	})
	return classes + string(os.PathListSeparator) + classpath, err
}

// IcebergSinkJars returns the folder that holds Iceberg's own sink and transforms. Its parent is fit for plugin.path.
func IcebergSinkJars(ctx context.Context) (string, error) {
	artifacts := []string{"org.apache.hadoop:hadoop-client-api:3.4.3", "org.apache.hadoop:hadoop-client-runtime:3.4.3"}
	for _, name := range []string{"kafka-connect", "kafka-connect-transforms", "parquet", "orc", "aws", "aws-bundle"} {
		artifacts = append(artifacts, icebergArtifact(name))
	}
	return mavenBundle(ctx, "iceberg-sink-"+icebergVersion, artifacts, "-DexcludeGroupIds=org.apache.kafka,org.slf4j")
}

func icebergArtifact(name string) string {
	return "org.apache.iceberg:iceberg-" + name + ":" + icebergVersion
}
