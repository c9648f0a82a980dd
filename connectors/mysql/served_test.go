//go:build servers && long

package mysql_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// TestSnapshotsOnAWorker uses a real topic of signals, the REST API and /metrics.
func TestSnapshotsOnAWorker(t *testing.T) {
	db, kafka := testenv.StartMySQL(t), testenv.StartKafka(t, nil)
	db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY)", "INSERT INTO shop.items VALUES (1), (2)")
	worker := testenv.StartWorker(t, kafka.WorkerProps())
	worker.CreateConnector(t, "shop", map[string]string{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": "east",
		"database.hostname": db.Host, "database.port": strconv.Itoa(db.Port), "database.user": db.User, "database.password": db.Password,
		"schema.history.internal.kafka.topic": "history", "schema.history.internal.kafka.bootstrap.servers": kafka.Addr,
		"signal.enabled.channels": "kafka", "signal.kafka.bootstrap.servers": kafka.Addr,
		"notification.enabled.channels": "sink", "notification.sink.topic.name": "steps",
	})
	kafka.AwaitRecords(t, "east.shop.items", 2)
	kafka.CreateTopic(t, "east-signal", 1)
	kafka.Produce(t, &kgo.Record{
		Topic: "east-signal", Key: []byte("east"), Value: []byte(`{"id":"one","type":"execute-snapshot","data":{"data-collections":["shop.items"]}}`),
	})
	steps := kafka.AwaitRecords(t, "steps", 10)
	const completed = `"payload":\{"id":"one","type":"COMPLETED","aggregate_type":"Incremental Snapshot",` +
		`"additional_data":\{"connector_name":"east"\},"timestamp":\d+\}`
	if last := steps[len(steps)-1].Value; !regexp.MustCompile(completed).Match(last) || len(kafka.ReadTopic(t, "east.shop.items")) != 4 {
		t.Fatalf("the last step is %s, or came before its rows", last)
	}

	const task = "/millrace/connectors/shop/tasks/0/"
	worker.Call(t, http.MethodPost, task+"repair", `{"table":"shop.items","keys":[{"id":2},{"id":3}]}`, nil)
	if count := len(kafka.ReadTopic(t, "east.shop.items")); count != 7 {
		t.Fatalf("a row, a delete and a tombstone made %d records of 4", count)
	}
	worker.Call(t, http.MethodPost, task+"snapshot", `{"data-collections":["shop.items"]}`, nil)
	kafka.AwaitRecords(t, "east.shop.items", 9)

	awaitSeries := func(patterns ...string) {
		testenv.Eventually(t, func() error {
			metrics := worker.Do(t, http.MethodGet, "/metrics", nil).Body
			for _, pattern := range patterns {
				if !regexp.MustCompile(`(?m)^` + pattern + `$`).Match(metrics) {
					return fmt.Errorf("no series matches %s", pattern)
				}
			}
			return nil
		})
	}
	awaitSeries(`millrace_mysql_lag_seconds\S+ 0`, `millrace_mysql_snapshot_progress_ratio\S+table="shop.items"\S+ 1`,
		`debezium_metrics_Connected\{connector="shop",context="streaming",name="east",plugin="mysql",task="0"\} 1`)
	db.Kill(t)
	awaitSeries(`millrace_mysql_lag_seconds\S+ ([5-9]|\d\d)\.\d+`, `debezium_metrics_Connected\S+ 0`, `debezium_metrics_NumberOfDisconnects\S+ 1`)
}
