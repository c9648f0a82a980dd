package servers

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

var (
	//go:embed testdata/Metastore3.java
	metastore3Source string
	//go:embed testdata/Metastore4.java
	metastore4Source string
)

// Metastore is a Hive metastore that keeps its catalog in Derby, and opens s3a:// and s3:// locations on one S3 server.
type Metastore struct {
	*Process
	// URI is thrift://HOST:PORT.
	URI string

	s3URL string
}

// MetastoreKerberos makes a metastore ask for Kerberos.
type MetastoreKerberos struct {
	// Config is a krb5.conf, and Protection the value of hadoop.rpc.protection.
	Config, Principal, Keytab, Protection string
}

// StartMetastore starts the metastore of release Hive3 or Hive4, with no database but the default one. kerberos may be nil.
func StartMetastore(ctx context.Context, version, s3URL string, kerberos *MetastoreKerberos) (*Metastore, error) {
	command, err := hiveJava(ctx, version, true)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(ctx, 1)
	if err != nil {
		return nil, err
	}
	main := []string{launcherClass(version), strconv.Itoa(ports[0])}
	m := &Metastore{URI: "thrift://" + address(ports[0]), s3URL: s3URL}
	m.Process, err = launch(ctx, "metastore", func(p *Process) error {
		p.command = slices.Concat(command, main)
		p.ready = func(ctx context.Context) error { return dialOnce(ctx, address(ports[0])) }
		if err := installLauncher(ctx, version, p.Dir); err != nil {
			return err
		}
		hadoop, hive := s3aSettings(s3URL), metastoreSettings(p.Dir)
		if kerberos != nil {
			p.env = []string{"JAVA_TOOL_OPTIONS=-Djava.security.krb5.conf=" + kerberos.Config}
			hadoop["hadoop.security.authentication"], hadoop["hadoop.rpc.protection"] = "kerberos", kerberos.Protection
			hive["hive.metastore.sasl.enabled"] = "true"
			hive["hive.metastore.kerberos.principal"], hive["hive.metastore.kerberos.keytab.file"] = kerberos.Principal, kerberos.Keytab
		}
		if err := writeHadoopSettings(filepath.Join(p.Dir, "core-site.xml"), hadoop); err != nil {
			return err
		}
		return writeHadoopSettings(filepath.Join(p.Dir, "hive-site.xml"), hive)
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

func metastoreSettings(dir string) map[string]string {
	return map[string]string{
		"javax.jdo.option.ConnectionURL":     "jdbc:derby:" + filepath.Join(dir, "derby") + ";create=true",
		"datanucleus.schema.autoCreateAll":   "true",
		"hive.metastore.schema.verification": "false",
		"hive.metastore.warehouse.dir":       "file://" + filepath.Join(dir, "warehouse"),
		"hive.metastore.thrift.bind.host":    loopback,
		"hadoop.tmp.dir":                     filepath.Join(dir, "tmp"),
		// The other housekeepers serve transactions and replication, whose tables only Hive's schema tool makes.
		"metastore.task.threads.always": "org.apache.hadoop.hive.metastore.events.EventCleanerTask",
	}
}

func launcherClass(version string) string { return "Metastore" + version[:1] }

// installLauncher puts the class that starts a release's metastore into dir, with what it needs.
func installLauncher(ctx context.Context, version, dir string) error {
	class, text := launcherClass(version), map[string]string{Hive3: metastore3Source, Hive4: metastore4Source}[version]
	classes, err := cached(strings.ToLower(class)+"-"+fingerprint(text), func(classes string) error {
		javac, err := condaProgram(ctx, "javac", "openjdk=8")
		if err != nil {
			return err
		}
		jars, err := hiveJars(ctx, version)
		if err != nil {
			return err
		}
		source := filepath.Join(classes, class+".java")
		if err := writeFile(source, text); err != nil {
			return err
		}
		return run(ctx, javac, "-proc:none", "-cp", filepath.Join(jars, "*"), source)
	})
	if err == nil && version == Hive4 {
		err = linkHive4Schema(ctx, filepath.Join(dir, "schema.sql"))
	}
	if err != nil {
		return err
	}
	return os.Symlink(filepath.Join(classes, class+".class"), filepath.Join(dir, class+".class"))
}

// linkHive4Schema finds the script that creates the metastore's tables in Derby. No jar has it.
func linkHive4Schema(ctx context.Context, link string) error {
	const script = "apache-hive-metastore-" + Hive4 + "-bin/scripts/metastore/upgrade/derby/hive-schema-4.0.0.derby.sql"
	dir, err := cached("hive-schema-"+Hive4, func(dir string) error {
		pom := filepath.Join(dir, "pom.xml")
		if err := writeFile(pom, renderPOM(nil)); err != nil {
			return err
		}
		return run(ctx, "mvn", "--batch-mode", "--quiet", "--file", pom, dependencyPlugin+":unpack", "-Dmdep.unpack.includes="+script,
			"-Dartifact=org.apache.hive:hive-standalone-metastore-server:"+Hive4+":tar.gz:bin", "-DoutputDirectory="+dir)
	})
	if err != nil {
		return err
	}
	return os.Symlink(filepath.Join(dir, script), link)
}

// HiveCommand is like the function HiveCommand, for a shell that uses this metastore and its S3 server.
// The shell's release must be the metastore's.
func (m *Metastore) HiveCommand(ctx context.Context, version string) ([]string, error) {
	command, err := hiveShell(ctx, version, true)
	settings := s3aSettings(m.s3URL)
	settings["hive.metastore.uris"] = m.URI
	// The shell would ask for the latest notification, whose table only Hive's schema tool fills.
	settings["hive.notification.event.poll.interval"] = "0"
	return append(command, settingFlags("--hiveconf", "", settings)...), err
}

// SparkSQLCommand is like the function SparkSQLCommand, for a shell that uses this metastore and its S3 server.
// Spark's built-in client needs a metastore of release Hive3, since Hive4 has dropped calls that it makes.
func (m *Metastore) SparkSQLCommand(ctx context.Context) ([]string, error) {
	jars, err := s3aJars(ctx, Hive4)
	if err != nil {
		return nil, err
	}
	command, err := sparkShell(ctx, jars)
	settings := s3aSettings(m.s3URL)
	settings["hive.metastore.uris"] = m.URI
	return append(command, settingFlags("--conf", "spark.hadoop.", settings)...), err
}

func settingFlags(flag, prefix string, settings map[string]string) (flags []string) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		flags = append(flags, flag, prefix+name+"="+settings[name])
	}
	return flags
}

// s3aJars returns the folder that holds Hadoop's S3 file system for a release of Hive, and the parts of the AWS SDK
// that it uses. The whole SDK is forty times their size.
func s3aJars(ctx context.Context, version string) (string, error) {
	const sdkVersion = "1.12.367"
	artifacts := []string{"org.apache.hadoop:hadoop-aws:" + map[string]string{Hive3: "3.1.0", Hive4: "3.3.6"}[version]}
	for _, part := range []string{"core", "s3", "sts", "kms", "dynamodb"} {
		artifacts = append(artifacts, "com.amazonaws:aws-java-sdk-"+part+":"+sdkVersion)
	}
	artifacts = append(artifacts, "-*:*") // The engines bring the other libraries.
	return mavenBundle(ctx, "s3a-"+fingerprint(artifacts...), artifacts)
}

func s3aSettings(s3URL string) map[string]string {
	return map[string]string{
		"fs.s3.impl":                      "org.apache.hadoop.fs.s3a.S3AFileSystem",
		"fs.s3a.endpoint":                 s3URL,
		"fs.s3a.endpoint.region":          S3Region,
		"fs.s3a.path.style.access":        "true",
		"fs.s3a.connection.ssl.enabled":   "false",
		"fs.s3a.access.key":               S3AccessKey,
		"fs.s3a.secret.key":               S3SecretKey,
		"fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
		// Spark's Hadoop gives these defaults a unit, which this release of the file system cannot read.
		"fs.s3a.threads.keepalivetime":        "60",
		"fs.s3a.connection.establish.timeout": "30000",
		"fs.s3a.connection.timeout":           "200000",
		"fs.s3a.multipart.purge.age":          "86400",
	}
}

func writeHadoopSettings(path string, settings map[string]string) error {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&text, "<property><name>%s</name><value>%s</value></property>\n", name, settings[name])
	}
	return writeFile(path, "<configuration>\n"+text.String()+"</configuration>\n")
}
