//go:build servers

package sink

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func writeCoreSite(t *testing.T, properties map[string]string) (dir string) {
	dir, text := t.TempDir(), "<?xml version=\"1.0\"?>\n<configuration>\n"
	for name, value := range properties {
		text += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>\n", name, value)
	}
	check(t, os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte(text+"</configuration>\n"), 0o600))
	return dir
}

func TestAliyunConnector(t *testing.T) {
	const secret = "oss-secret"
	kafka, oss := testenv.Kafka(t), startFakeOSS(t)
	props := kafka.WorkerProps()
	worker := testenv.StartWorker(t, props, "AWS_CA_BUNDLE="+oss.caFile, "HADOOP_CONF_DIR="+writeCoreSite(t, map[string]string{
		"fs.oss.endpoint": ossEndpoint, "fs.oss.accessKeyId": ossAccessKey, "fs.oss.accessKeySecret": secret,
		"fs.oss.proxy.host": "127.0.0.1", "fs.oss.proxy.port": oss.proxyPort,
	}))
	text, err := os.ReadFile("testdata/oss-sink.json")
	check(t, err)
	edited := func(edits map[string]string) map[string]string {
		var connector struct{ Config map[string]string }
		check(t, json.Unmarshal(text, &connector))
		maps.Copy(connector.Config, edits)
		return connector.Config
	}

	t.Run("a config from 2019 runs as it is", func(t *testing.T) {
		f := newRowProducer(t, kafka, 2, "east.shop.orders", "west.shop.orders")
		check(t, f.produce(t, 50, 10))
		worker.Call(t, http.MethodPost, "/connectors", text, nil)
		f.awaitCommits(t, kafka, worker, "warehouse")
		countOffsets(t, oss.contents(t, "ods/shop_orders/dt=2023-11-15/")).wantEachOnce(t, f)
	})
	t.Run("parts and dead letters", func(t *testing.T) {
		f := newRowProducer(t, kafka, 1, "large")
		kafka.Produce(t, &kgo.Record{Topic: "large", Value: []byte(`{"__ts_ms":"soon"}`)})
		f.ends[f.partitions[0]]++
		check(t, f.produce(t, 30, 500_000))
		worker.CreateConnector(t, "large", edited(map[string]string{
			"topics.regex": "large", "tasks.max": "1", "flush.size": "30", "rotate.schedule.interval.ms": "-1", "s3.part.size": "5242880",
			"errors.tolerance": "all", "errors.deadletterqueue.topic.name": "dead", "errors.deadletterqueue.topic.replication.factor": "1",
		}))
		f.awaitCommits(t, kafka, worker, "large")
		missing, repeated := countOffsets(t, oss.contents(t, "ods/large/")).compare(f)
		dead := kafka.ReadTopic(t, "dead")
		if missing != 1 || repeated != 0 || oss.parts.Load() < 2 || len(dead) != 1 || !strings.Contains(string(dead[0].Value), "soon") {
			t.Errorf("%d records are missing and %d repeated, with %d parts and %d dead letters", missing, repeated, oss.parts.Load(), len(dead))
		}
	})
	t.Run("the connector's own settings win", func(t *testing.T) {
		worker.CreateConnector(t, "refused", edited(map[string]string{"fs.oss.accessKeyId": "another", "tasks.max": "1"}))
		if trace := worker.AwaitTasks(t, "refused", "FAILED").Tasks[0].Trace; !strings.Contains(trace, "correct fs.oss.accessKeyId") {
			t.Errorf("got %s", trace)
		}
	})
	written := worker.Log()
	for _, r := range kafka.ReadTopic(t, props["config.storage.topic"]) {
		written += string(r.Value)
	}
	if strings.Contains(written, secret) {
		t.Error("the log or a task's config shows the secret")
	}
}
