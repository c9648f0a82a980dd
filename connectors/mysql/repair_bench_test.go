//go:build servers && long

package mysql_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// BenchmarkRepair repairs every key of a table, and reports how many times as long that takes as an incremental snapshot of it.
func BenchmarkRepair(b *testing.B) {
	const rows, keysPerRequest = 500_000, 50_000
	const task = "/millrace/connectors/shop/tasks/0/"
	db, kafka := testenv.StartMySQL(b), testenv.StartKafka(b, nil)
	db.Exec(b, "CREATE DATABASE shop",
		"CREATE TABLE shop.numbers (id INT PRIMARY KEY, name VARCHAR(40), amount DECIMAL(10, 2), created DATETIME)",
		"CREATE TABLE shop.texts (id VARCHAR(20) PRIMARY KEY, name VARCHAR(40), amount DECIMAL(10, 2), created DATETIME)",
		fmt.Sprintf("INSERT /*+ SET_VAR(cte_max_recursion_depth = %[1]d) */ INTO shop.numbers WITH RECURSIVE ids (n) AS "+
			"(SELECT 1 UNION ALL SELECT n + 1 FROM ids WHERE n < %[1]d) SELECT n, CONCAT('name ', n), n / 100, '2020-01-02' FROM ids", rows),
		"INSERT INTO shop.texts SELECT * FROM shop.numbers ORDER BY CAST(id AS CHAR)")
	worker := testenv.StartWorker(b, kafka.WorkerProps())
	worker.CreateConnector(b, "shop", map[string]string{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": "east", "snapshot.mode": "no_data",
		"database.hostname": db.Host, "database.port": strconv.Itoa(db.Port), "database.user": db.User, "database.password": db.Password,
		"schema.history.internal.kafka.topic": "history", "schema.history.internal.kafka.bootstrap.servers": kafka.Addr,
	})
	awaitIdle := func(b *testing.B) {
		testenv.Within(b, 5*time.Minute, func() error {
			// A signal is answered once Kafka has all that the task has emitted.
			answer := worker.Do(b, http.MethodPost, task+"signal", `{"type":"resume-snapshot"}`)
			if !strings.Contains(string(answer.Body), `"waiting":[]`) {
				return errors.New(string(answer.Body))
			}
			return nil
		})
	}
	awaitIdle(b)
	keys := make([]string, rows)
	for i := range keys {
		keys[i] = fmt.Sprintf(`{"id":"%d"}`, i+1)
	}
	for _, table := range []string{"numbers", "texts"} {
		b.Run(table, func(b *testing.B) {
			kafka.CreateTopic(b, "east.shop."+table, 1)
			var snapshot, repair time.Duration
			for b.Loop() {
				start := time.Now()
				worker.Call(b, http.MethodPost, task+"snapshot", `{"data-collections":["shop.`+table+`"]}`, nil)
				awaitIdle(b)
				snapshot += time.Since(start)
				start = time.Now()
				for part := range slices.Chunk(keys, keysPerRequest) {
					var sent struct{ Rows int }
					worker.Call(b, http.MethodPost, task+"repair", `{"table":"shop.`+table+`","keys":[`+strings.Join(part, ",")+`]}`, &sent)
					if sent.Rows != len(part) {
						b.Fatalf("%d keys gave %d rows", len(part), sent.Rows)
					}
				}
				repair += time.Since(start)
			}
			b.ReportMetric(repair.Seconds()/snapshot.Seconds(), "repair/snapshot")
		})
	}
}
