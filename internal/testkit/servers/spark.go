package servers

import (
	"context"
	"path/filepath"
)

const (
	sparkVersion = "4.3.0"
	// sparkHiveVersion is the release that this Spark bundles.
	sparkHiveVersion = "2.3.10"
)

// SparkSQLCommand returns the command line of a spark-sql that has Hive's own JsonSerDe, and prints only rows.
// It keeps a Hive metastore and the managed tables in its working folder.
func SparkSQLCommand(ctx context.Context) ([]string, error) {
	return sparkShell(ctx)
}

// sparkShell adds the jars of the given folders to the class path.
func sparkShell(ctx context.Context, jarFolders ...string) ([]string, error) {
	python, err := pythonWith(ctx, "pyspark-"+sparkVersion, "pyspark=="+sparkVersion)
	if err != nil {
		return nil, err
	}
	// Only the jar itself: its dependencies name a part of the JDK that is gone.
	serde, err := cached("hcatalog-"+sparkHiveVersion, func(dir string) error {
		pom := filepath.Join(dir, "pom.xml")
		if err := writeFile(pom, renderPOM(nil)); err != nil {
			return err
		}
		return run(ctx, "mvn", "--batch-mode", "--quiet", "--file", pom, dependencyPlugin+":copy",
			"-Dartifact=org.apache.hive.hcatalog:hive-hcatalog-core:"+sparkHiveVersion, "-DoutputDirectory="+dir)
	})
	classpath := filepath.Join(serde, "*")
	for _, folder := range jarFolders {
		classpath += string(filepath.ListSeparator) + filepath.Join(folder, "*")
	}
	return []string{
		"env", "SPARK_LOCAL_IP=" + loopback, "PYSPARK_PYTHON=" + python, "PYSPARK_DRIVER_PYTHON=" + python,
		filepath.Join(filepath.Dir(python), "spark-sql"), "--master", "local[1]", "-S",
		"--driver-class-path", classpath, "--driver-java-options", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
		"--conf", "spark.ui.enabled=false", "--conf", "spark.sql.shuffle.partitions=1",
	}, err
}
