package servers

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The releases of Hive that can be run.
const (
	Hive3 = "3.1.3"
	Hive4 = "4.0.1"
)

const parquetVersion = "1.15.2"

// hiveDependencies holds what each release needs at run time but does not list in its POM.
var hiveDependencies = map[string][]string{
	Hive3: {"org.apache.hadoop:hadoop-common:3.1.0", "org.apache.hadoop:hadoop-client:3.1.0", "com.lmax:disruptor:3.3.7"},
	Hive4: {
		"org.apache.hadoop:hadoop-common:3.3.6", "org.apache.hadoop:hadoop-client:3.3.6", "com.lmax:disruptor:3.3.7",
		"org.apache.hive:hive-standalone-metastore-server:" + Hive4, "-org.apache.hadoop:hadoop-client-api",
	},
}

// hiveExclusions are not on Maven Central, serve only a cluster, or would log to the console.
var hiveExclusions = []string{
	"-org.pentaho:*", "-jdk.tools:*", "-org.glassfish:javax.el", "-org.apache.hbase:*", "-org.apache.hive:hive-llap-server",
	"-org.apache.hive:hive-spark-client", "-org.apache.hive:hive-upgrade-acid", "-org.apache.hadoop:hadoop-yarn-server-resourcemanager",
	"-org.slf4j:slf4j-log4j12", "-org.slf4j:slf4j-reload4j",
}

// hiveSettings run the metastore and every job inside the one process.
var hiveSettings = []string{
	"hive.execution.engine=mr", "mapreduce.framework.name=local", "hive.exec.submit.local.task.via.child=false",
	"hive.stats.column.autogather=false", "hive.query.results.cache.enabled=false", "hive.exec.counters.pull.interval=50",
	"hive.metastore.schema.verification=false", "datanucleus.schema.autoCreateAll=true",
	"hive.metastore.warehouse.dir=${user.dir}/hive-warehouse", "hive.exec.scratchdir=${user.dir}/hive-scratch",
	"hive.log.dir=.", "hadoop.tmp.dir=${user.dir}/hive-scratch", "mapreduce.jobtracker.staging.root.dir=${user.dir}/hive-scratch",
}

// HiveCommand returns the command line of a release's own shell, which prints only rows.
// It keeps its metastore and the managed tables in its working folder.
func HiveCommand(ctx context.Context, version string) ([]string, error) {
	return hiveShell(ctx, version, false)
}

func hiveShell(ctx context.Context, version string, withS3 bool) ([]string, error) {
	command, err := hiveJava(ctx, version, withS3)
	command = append(command, "org.apache.hadoop.hive.cli.CliDriver", "-S")
	for _, setting := range hiveSettings {
		command = append(command, "--hiveconf", setting)
	}
	return command, err
}

// hiveJava returns a command line that lacks only the main class. The working folder is on its class path.
func hiveJava(ctx context.Context, version string, withS3 bool) ([]string, error) {
	// Both releases are built for Java 8, and Hive 3 runs on no later one.
	java, err := condaProgram(ctx, "java", "openjdk=8")
	if err != nil {
		return nil, err
	}
	jars, err := hiveJars(ctx, version)
	if err != nil {
		return nil, err
	}
	jars, err = withLongViews(jars)
	if err != nil {
		return nil, err
	}
	// hive-exec holds its own copies of several libraries, which must win.
	classpath := []string{".", filepath.Join(jars, "hive-exec-"+version+".jar"), filepath.Join(jars, "*")}
	if withS3 {
		s3a, err := s3aJars(ctx, version)
		if err != nil {
			return nil, err
		}
		classpath = append(classpath, filepath.Join(s3a, "*"))
	}
	return []string{
		"env", "HADOOP_HOME=" + jars, java, "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xverify:none",
		"-Duser.timezone=UTC", "-Dfile.encoding=UTF-8", "-cp", strings.Join(classpath, string(os.PathListSeparator)),
	}, nil
}

func hiveJars(ctx context.Context, version string) (string, error) {
	artifacts := slices.Concat([]string{
		"org.apache.hive:hive-cli:" + version, "org.apache.hive.hcatalog:hive-hcatalog-core:" + version,
	}, hiveDependencies[version], hiveExclusions)
	return mavenBundle(ctx, "hive-"+version+"-"+fingerprint(artifacts...), artifacts)
}

// ParquetAvroJars returns the folder that holds Parquet's own reader of Avro records, and what it needs of Hadoop.
func ParquetAvroJars(ctx context.Context) (string, error) {
	return mavenBundle(ctx, "parquet-avro-"+parquetVersion, []string{
		"org.apache.parquet:parquet-avro:" + parquetVersion,
		"org.apache.hadoop:hadoop-client-api:3.3.6", "org.apache.hadoop:hadoop-client-runtime:3.3.6",
	})
}
