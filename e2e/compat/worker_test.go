//go:build servers

package compat

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/e2e/compat/internal/capture"
	"github.com/millrace-cdc/millrace/e2e/compat/internal/cases"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// operator watches one connector on a real worker. Java has no such behaviour to compare with.
type operator struct {
	*testenv.Worker
	kafka *testenv.KafkaServer
	db    *testenv.MySQLServer
	rows  int
}

func TestWhatAnOperatorSees(t *testing.T) {
	kafka, db := testenv.Kafka(t), testenv.StartMySQL(t)
	o := &operator{Worker: testenv.StartWorker(t, workerProps(kafka)), kafka: kafka, db: db}
	db.Exec(t, "CREATE DATABASE shop", "USE shop", "CREATE TABLE good (id INT)", "CREATE TABLE large (body LONGTEXT)",
		"CREATE TABLE refused (taken INT PRIMARY KEY)")
	o.CreateConnector(t, "watched", (&cases.Case{Name: "watched", Config: cases.Config{
		"millrace.set.aside.bad.tables":       "true",
		"transforms":                          "shards",
		"transforms.shards.type":              "io.debezium.transforms.ByLogicalTableRouter",
		"transforms.shards.topic.regex":       "(.*)refused",
		"transforms.shards.topic.replacement": "$1merged",
		"transforms.shards.key.field.name":    "taken",
	}}).ConnectorConfig(capture.Millrace, cases.Endpoints{
		Kafka: kafka.Addr, Host: db.Host, Port: db.Port, User: db.User, Password: db.Password, ServerID: 5401,
	}))
	o.passRow(t)

	db.Exec(t, "USE shop", "INSERT INTO large VALUES (REPEAT('x', 2000000))", "INSERT INTO refused VALUES (1)", "TRUNCATE good")
	o.passRow(t)
	o.awaitText(t, "/metrics", `millrace_mysql_warnings_total\{.*kind="skipped_truncate".*table="shop.good".*\} 1`)
	o.checkSetAside(t)

	db.Kill(t)
	o.awaitText(t, "/connectors/watched/status", `"state":"RESTARTING".*"trace":"[^"]*MySQL at `+db.Addr())
	db.Restart(t)
	o.passRow(t)
	o.AwaitTasks(t, "watched", "RUNNING")

	o.Terminate(t)
	db.Exec(t, "INSERT INTO shop.large VALUES ('small')")
	o.Restart(t)
	o.passRow(t)
	o.checkSetAside(t)
	if found := kafka.ReadTopic(t, "watched.shop.large"); len(found) > 0 {
		t.Errorf("a table that was set aside has %d records", len(found))
	}
}

// passRow writes a row, and wants it to arrive once.
func (o *operator) passRow(t *testing.T) {
	t.Helper()
	o.rows++
	o.db.Exec(t, fmt.Sprintf("INSERT INTO shop.good VALUES (%d)", o.rows))
	records := o.kafka.AwaitRecords(t, "watched.shop.good", o.rows)
	if last := string(records[len(records)-1].Value); len(records) != o.rows || !strings.Contains(last, fmt.Sprintf(`"after":{"id":%d}`, o.rows)) {
		t.Fatalf("want %d records, and got %d that end with %s", o.rows, len(records), last)
	}
}

func (o *operator) checkSetAside(t *testing.T) {
	t.Helper()
	for table, cause := range map[string]string{"shop.large": "max.request.size", "shop.refused": "taken"} {
		o.awaitText(t, "/millrace/connectors/watched/tasks/0/set-aside",
			`"table":"`+table+`","cause":"[^{]*`+cause+`[^{]*"first_missed":\{"file":"binlog`)
		o.awaitText(t, "/metrics", `millrace_mysql_table_set_aside\{.*table="`+table+`".*\} 1`)
	}
}

func (o *operator) awaitText(t *testing.T, path, pattern string) {
	t.Helper()
	await(t, func() error {
		reply, err := o.REST.Do(t.Context(), http.MethodGet, path, nil)
		if err == nil && !regexp.MustCompile(pattern).Match(reply.Body) {
			return fmt.Errorf("%s lacks %s: %.3000s", path, pattern, reply.Body)
		}
		return err
	})
}
