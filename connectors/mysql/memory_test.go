//go:build servers && long

package mysql_test

import (
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func valuesOf(rows int, format string) string {
	values := make([]string, rows)
	for i := range values {
		values[i] = fmt.Sprintf(format, i)
	}
	return " VALUES " + strings.Join(values, ",")
}

// TestPeakMemory gives a worker little input that makes much output, and much input that makes none.
func TestPeakMemory(t *testing.T) {
	const limitMiB = 128
	db, kafka := testenv.StartMySQL(t, testenv.MySQLFlags("--max-allowed-packet=1G")), testenv.StartKafka(t, nil)
	var columns strings.Builder
	for i := range 999 {
		fmt.Fprintf(&columns, ", column_%d INT", i)
	}
	pairs, wide := "CREATE TABLE t (id INT PRIMARY KEY, n INT)", "CREATE TABLE t (id INT PRIMARY KEY"+columns.String()+")"
	large := []string{pairs, "CREATE TABLE other (body LONGBLOB) ENGINE=BLACKHOLE",
		"BEGIN", "INSERT INTO t VALUES (0, 1)", "INSERT INTO other VALUES (REPEAT('x', 100e6)), (REPEAT('y', 100e6))", "COMMIT", "INSERT INTO t VALUES (1, 1)"}
	for _, c := range []struct {
		name          string
		before, after []string
		records       float64
		config        map[string]string
	}{
		{name: "narrow rows", after: []string{pairs, "INSERT INTO t" + valuesOf(150_000, "(%d,1)")}, records: 150_000},
		{name: "wide rows of NULL", after: []string{wide, "INSERT INTO t (id)" + valuesOf(3000, "(%d)")}, records: 3000},
		{name: "a snapshot of them", before: []string{wide, "INSERT INTO t (id)" + valuesOf(3000, "(%d)")}, records: 3000},
		{
			name: "rows with their query", records: 9000, config: map[string]string{"include.query": "true"},
			after: []string{pairs, "SET binlog_rows_query_log_events=ON", "INSERT INTO t" + valuesOf(9000, "(%d,1)")},
		},
		{
			name: "a DROP of 5,000 tables", records: 5001, config: map[string]string{"include.schema.changes": "true"},
			after: []string{"DROP TABLE IF EXISTS " + strings.TrimPrefix(valuesOf(5000, "absent_table_%d"), " VALUES ")},
		},
		{name: "large rows that are not captured", after: large, records: 2},
		{name: "the same compressed", after: append([]string{"SET binlog_transaction_compression=ON"}, large...), records: 2},
	} {
		for _, cores := range []string{"2", "16"} {
			t.Run(c.name+" on "+cores+" cores", func(t *testing.T) {
				db.Exec(t, append([]string{"DROP DATABASE IF EXISTS shop", "CREATE DATABASE shop", "USE shop"}, c.before...)...)
				worker, prefix := testenv.StartWorker(t, kafka.WorkerProps(), "GOMAXPROCS="+cores), testenv.Unique("east")
				config := map[string]string{
					"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": prefix, "table.include.list": "shop.t",
					"database.hostname": db.Host, "database.port": strconv.Itoa(db.Port), "database.user": db.User, "database.password": db.Password,
					"schema.history.internal.kafka.topic": prefix + "-history", "schema.history.internal.kafka.bootstrap.servers": kafka.Addr,
					"include.schema.changes": "false", "producer.override.compression.type": "lz4",
				}
				maps.Copy(config, c.config)
				worker.CreateConnector(t, "shop", config)
				worker.AwaitLog(t, "reading the binlog")
				db.Exec(t, append([]string{"USE shop"}, c.after...)...)
				testenv.Eventually(t, func() error {
					if written := worker.Metric(t, "kafka_connect_source_task_source_record_write_total"); written != c.records {
						return fmt.Errorf("%v records of %v: %s", written, c.records, worker.Do(t, http.MethodGet, "/connectors/shop/status", nil).Body)
					}
					return nil
				})
				peak := peakMemory(t, worker) >> 10
				t.Logf("the peak is %d MiB", peak)
				if peak > limitMiB {
					t.Errorf("that is over %d MiB", limitMiB)
				}
			})
		}
	}
}
