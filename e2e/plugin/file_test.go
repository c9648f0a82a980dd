//go:build servers && long

package plugin_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The two workers share their state topics, so each goes on from the other's offsets.
func TestFileConnectorsTakeOverFromJava(t *testing.T) {
	props := testenv.Kafka(t).WorkerProps()
	props["millrace.file.connectors.enable"] = "true"
	in, out := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
	var want string
	appendLine := func(worker *testenv.Worker, line string) {
		want += "Struct{line=" + line + ",topic=lines}\n"
		file, err := os.OpenFile(in, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		check(t, err)
		_, err = file.WriteString(line + "\r\n")
		check(t, err)
		check(t, file.Close())
		testenv.Eventually(t, func() error {
			if got, _ := os.ReadFile(out); string(got) != want {
				return fmt.Errorf("got %q, want %q", got, want)
			}
			return nil
		})
		worker.Terminate(t)
	}
	java := testenv.StartJavaConnect(t, props)
	java.CreateConnector(t, "in", map[string]string{
		"connector.class": "FileStreamSource", "file": in, "topic": "lines", "transforms": "hoist,topic",
		"transforms.hoist.type": "org.apache.kafka.connect.transforms.HoistField$Value", "transforms.hoist.field": "line",
		"transforms.topic.type": "org.apache.kafka.connect.transforms.InsertField$Value", "transforms.topic.topic.field": "topic",
	})
	java.CreateConnector(t, "out", map[string]string{"connector.class": "FileStreamSink", "file": out, "topics": "lines"})
	appendLine(java, "first")
	appendLine(testenv.StartWorker(t, props), "second")
	appendLine(testenv.StartJavaConnect(t, props), "third")
}
