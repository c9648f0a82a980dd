package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	kafkaVersion    = "4.3.1"
	debeziumVersion = "3.7.1.Final"

	dependencyPlugin = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0"
)

// KafkaJars returns the folder that holds the jars of Apache Kafka and Connect.
func KafkaJars(ctx context.Context) (string, error) {
	if script, err := exec.LookPath("kafka-server-start.sh"); err == nil {
		libs := filepath.Join(filepath.Dir(script), "..", "libs")
		if jars, _ := filepath.Glob(filepath.Join(libs, "kafka_2.13-4.*.jar")); len(jars) > 0 {
			return libs, nil
		}
	}
	artifacts := []string{"org.apache.logging.log4j:log4j-slf4j-impl:2.25.4"}
	for _, name := range []string{
		"kafka_2.13", "connect-runtime", "connect-json", "connect-transforms", "connect-file", "kafka-tools",
	} {
		artifacts = append(artifacts, "org.apache.kafka:"+name+":"+kafkaVersion)
	}
	return mavenBundle(ctx, "kafka-"+kafkaVersion, artifacts)
}

// DebeziumJars returns the folder that holds Debezium's MySQL connector. Its parent is fit for plugin.path.
func DebeziumJars(ctx context.Context) (string, error) {
	return debeziumBundle(ctx, "debezium-", "mysql")
}

// DebeziumMariaDBJars is DebeziumJars for the MariaDB connector.
func DebeziumMariaDBJars(ctx context.Context) (string, error) {
	return debeziumBundle(ctx, "debezium-mariadb-", "mariadb")
}

// OldDebeziumJars returns the folder that holds an earlier release of Debezium's MySQL connector, with its driver.
func OldDebeziumJars(ctx context.Context, version string) (string, error) {
	return mavenBundle(ctx, "debezium-"+version, []string{"io.debezium:debezium-connector-mysql:" + version})
}

func debeziumBundle(ctx context.Context, prefix, connector string) (string, error) {
	return mavenBundle(ctx, prefix+debeziumVersion,
		[]string{"io.debezium:debezium-connector-" + connector + ":" + debeziumVersion},
		"-DexcludeGroupIds=org.apache.kafka,org.slf4j,org.eclipse.jetty,org.glassfish,jakarta")
}

// MirrorJars returns a folder with Kafka's mirror connectors, which Millrace lacks. Its parent is fit for plugin.path.
func MirrorJars(ctx context.Context) (string, error) {
	return mavenBundle(ctx, "connect-mirror-"+kafkaVersion,
		[]string{"org.apache.kafka:connect-mirror:" + kafkaVersion, "org.apache.kafka:connect-mirror-client:" + kafkaVersion}, "-DexcludeTransitive=true")
}

// JavaClasspath returns a class path with the jars of Kafka, Connect and Debezium.
func JavaClasspath(ctx context.Context) (string, error) {
	kafka, err := KafkaJars(ctx)
	if err != nil {
		return "", err
	}
	debezium, err := DebeziumJars(ctx)
	return filepath.Join(kafka, "*") + string(os.PathListSeparator) + filepath.Join(debezium, "*"), err
}

// mavenBundle downloads group:artifact:version coordinates, with what they need at run time, into one folder.
// A fourth part is a classifier. An entry -group:artifact is a dependency to leave out.
func mavenBundle(ctx context.Context, name string, artifacts []string, flags ...string) (string, error) {
	jars := filepath.Join("bundle", "jars")
	dir, err := cached(name, func(dir string) error {
		if _, err := exec.LookPath("mvn"); err != nil {
			return errors.New("it comes from Maven Central, and mvn is not on PATH; install Maven and Java 17 or " +
				"later, with `sudo apt-get install maven default-jdk` or `brew install maven`")
		}
		pom := filepath.Join(dir, "pom.xml")
		if err := writeFile(pom, renderPOM(artifacts)); err != nil {
			return err
		}
		return run(ctx, "mvn", append([]string{
			"--batch-mode", "--quiet", "--file", pom,
			dependencyPlugin + ":copy-dependencies",
			"-DincludeScope=runtime", "-DoutputDirectory=" + filepath.Join(dir, jars),
		}, flags...)...)
	})
	return filepath.Join(dir, jars), err
}

func renderPOM(artifacts []string) string {
	var pom, exclusions strings.Builder
	for _, artifact := range artifacts {
		if excluded, ok := strings.CutPrefix(artifact, "-"); ok {
			group, name, _ := strings.Cut(excluded, ":")
			fmt.Fprintf(&exclusions, "<exclusion><groupId>%s</groupId><artifactId>%s</artifactId></exclusion>", group, name)
		}
	}
	pom.WriteString("<project><modelVersion>4.0.0</modelVersion><groupId>millrace</groupId>" +
		"<artifactId>bundle</artifactId><version>1</version><dependencies>\n")
	for _, artifact := range artifacts {
		if !strings.HasPrefix(artifact, "-") {
			part := strings.Split(artifact+":", ":")
			fmt.Fprintf(&pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>"+
				"<classifier>%s</classifier><exclusions>%s</exclusions></dependency>\n", part[0], part[1], part[2], part[3], &exclusions)
		}
	}
	return pom.String() + "</dependencies></project>\n"
}

// javaCommand returns the command line that runs a class from Kafka's jars, with its logging set up in dir.
func javaCommand(ctx context.Context, dir, logLevel string, fullSpeed bool, mainAndArgs ...string) ([]string, error) {
	jars, err := KafkaJars(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := exec.LookPath("java"); err != nil {
		return nil, errors.New("java is not on PATH; Apache Kafka needs Java 17 or later")
	}
	logging := filepath.Join(dir, "log4j2.properties")
	if err := writeProperties(logging, map[string]string{
		"appender.out.type":           "Console",
		"appender.out.name":           "out",
		"appender.out.layout.type":    "PatternLayout",
		"appender.out.layout.pattern": "%d %p %c{1} %m%n",
		"rootLogger":                  logLevel + ", out",
	}); err != nil {
		return nil, err
	}
	// A short-lived JVM spends more CPU on the optimising compiler than it gets back.
	tuning := []string{"-Xms128m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}
	if fullSpeed {
		tuning = []string{"-Xms1g", "-Xmx2g", "-XX:+UseParallelGC"}
	}
	command := append([]string{"java"}, tuning...)
	command = append(command, "-XX:-UsePerfData", "-Duser.timezone=UTC", "-Dlog4j2.configurationFile="+logging,
		"-cp", filepath.Join(jars, "*"))
	return append(command, mainAndArgs...), nil
}
