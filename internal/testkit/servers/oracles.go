package servers

import "context"

const (
	canalVersion           = "1.1.7"
	confluentPythonVersion = "2.16.2"
	connectClientVersion   = "1.0.0"
)

// RecentJavaProgram returns the path of a java of release 21 or 25. Those before 19 print some doubles differently.
func RecentJavaProgram(ctx context.Context) (string, error) {
	for _, release := range []string{"openjdk 21", "openjdk 25"} {
		if path, ok := onPath(ctx, "java", release); ok {
			return path, nil
		}
	}
	return condaProgram(ctx, "java", "openjdk=21")
}

// CanalJars returns the folder that holds Alibaba Canal's binlog parser.
func CanalJars(ctx context.Context) (string, error) {
	return mavenBundle(ctx, "canal-"+canalVersion, []string{"com.alibaba.otter:canal.parse:" + canalVersion})
}

// ConfluentPython returns the path of a python that has Confluent's Avro serializers.
func ConfluentPython(ctx context.Context) (string, error) {
	return pythonWith(ctx, "confluent-python-"+confluentPythonVersion, "confluent-kafka[avro,schemaregistry]=="+confluentPythonVersion)
}

// ConnectClientPython returns the path of a python that has kafka-connect-py, a client for Connect's REST API.
func ConnectClientPython(ctx context.Context) (string, error) {
	return pythonWith(ctx, "kafka-connect-py-"+connectClientVersion, "kafka-connect-py=="+connectClientVersion)
}
