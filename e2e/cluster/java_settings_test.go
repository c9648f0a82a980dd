//go:build compat

package cluster

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestUnusualWorkerSettingsRunAsOnJava(t *testing.T) {
	for kind, start := range starters {
		t.Run(kind, func(t *testing.T) {
			w := start(t, newGroup(t, "offset.flush.timeout.ms", "0", "task.shutdown.graceful.timeout.ms", "0", "worker.sync.timeout.ms", "0",
				"producer.max.request.size", "2147483647", "consumer.heartbeat.interval.ms", "10000", "consumer.fetch.max.bytes", "0"))
			name := testenv.Unique("lines")
			w.CreateConnector(t, name, props{"connector.class": fileSource, "file": writeFile(t, t.TempDir(), "in.txt", "a\nb\n"), "topic": name})
			awaitValues(t, reader(t, name), "a", "b")
			_, lines := addFileSink(t, w, name)
			awaitValues(t, lines, "a", "b")
		})
	}
}
