package servers

import "context"

// OldDebeziumJars returns the folder that holds an earlier release of Debezium's MySQL connector, with its driver.
func OldDebeziumJars(ctx context.Context, version string) (string, error) {
	return mavenBundle(ctx, "debezium-"+version, []string{"io.debezium:debezium-connector-mysql:" + version})
}
