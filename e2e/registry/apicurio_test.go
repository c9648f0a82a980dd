//go:build servers && long

package registry

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type fixture struct {
	registry *servers.Apicurio
	db       *testenv.MySQLServer
	kafka    *testenv.KafkaServer
	worker   *testenv.Worker
}

func TestApicurio(t *testing.T) {
	registry, err := servers.StartApicurio(t.Context())
	check(t, err)
	defer registry.Close()
	check(t, registry.Call(t.Context(), http.MethodPut, "/config", `{"compatibility":"BACKWARD"}`, nil))
	f := fixture{registry: registry, db: testenv.StartMySQL(t), kafka: testenv.Kafka(t)}
	props := f.kafka.WorkerProps()
	props["millrace.file.connectors.enable"] = "true"
	for _, role := range []string{"key", "value"} {
		props[role+".converter"], props[role+".converter.schema.registry.url"] = "io.confluent.connect.avro.AvroConverter", registry.URL
	}
	f.worker = testenv.StartWorker(t, props, "GOMAXPROCS=4")
	f.db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.digits (n INT PRIMARY KEY)",
		"INSERT INTO shop.digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)")
	t.Run("new connectors start", f.newConnectors)
	t.Run("a replay registers versions in order", f.replay)
	t.Run("a zero date stops nothing", f.zeroDates)
	t.Run("an unknown id is the fault of its record", f.unknownID)
}

// startSource starts a source of one table, and returns the table's topic.
func (f fixture) startSource(t *testing.T, name, table string) string {
	f.worker.CreateConnector(t, name, map[string]string{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": name, "table.include.list": table,
		"database.hostname": f.db.Host, "database.port": fmt.Sprint(f.db.Port), "database.user": f.db.User, "database.password": f.db.Password,
		"schema.history.internal.kafka.bootstrap.servers": f.kafka.Addr, "schema.history.internal.kafka.topic": "history-" + name,
	})
	return name + "." + table
}

func (f fixture) await(t *testing.T, name, topic string, count int) (records []*kgo.Record) {
	testenv.Eventually(t, func() error {
		f.worker.RequireNoFailure(t, name)
		records, _ = servers.ReadTopic(t.Context(), f.kafka.Addr, topic)
		if len(records) < count {
			return fmt.Errorf("%s has %d of %d records", topic, len(records), count)
		}
		return nil
	})
	return records
}

// sinkToFile starts a sink, waits until its file contains last, and returns the file.
func (f fixture) sinkToFile(t *testing.T, topic, last, tolerance string) (text string) {
	name, path := testenv.Unique("sink"), filepath.Join(t.TempDir(), "out.txt")
	f.worker.CreateConnector(t, name, map[string]string{"connector.class": "FileStreamSink", "topics": topic, "file": path, "errors.tolerance": tolerance})
	testenv.Eventually(t, func() error {
		f.worker.RequireNoFailure(t, name)
		data, _ := os.ReadFile(path) // The task may not have started.
		text = string(data)
		if !strings.Contains(text, last) {
			return fmt.Errorf("the sink has not written %s", last)
		}
		return nil
	})
	return text
}

func (f fixture) newConnectors(t *testing.T) {
	f.db.Exec(t, "CREATE TABLE shop.many (n INT PRIMARY KEY) SELECT a.n + 10*b.n + 100*c.n + 1000*d.n AS n "+
		"FROM shop.digits a, shop.digits b, shop.digits c, shop.digits d")
	for range 6 {
		name := testenv.Unique("source")
		f.await(t, name, f.startSource(t, name, "shop.many"), 10000)
		f.worker.StopConnector(t, name)
	}
}

func (f fixture) replay(t *testing.T) {
	const rowsBetween = 1000
	f.db.Exec(t, "CREATE TABLE shop.wide (id INT PRIMARY KEY AUTO_INCREMENT, a INT, b INT, c INT, d INT, note VARCHAR(9) DEFAULT 'n/a')",
		"INSERT INTO shop.wide (note) VALUES (NULL)")
	name := testenv.Unique("source")
	topic := f.startSource(t, name, "shop.wide")
	f.await(t, name, topic, 1)
	f.worker.StopConnector(t, name)
	for _, column := range []string{"a", "b", "c", "d"} {
		f.db.Exec(t, "ALTER TABLE shop.wide MODIFY "+column+" BIGINT",
			"INSERT INTO shop.wide ("+column+", note) SELECT 5000000000, NULL FROM shop.digits a, shop.digits b, shop.digits c")
	}
	f.db.Exec(t, "INSERT INTO shop.wide (note) VALUES ('last')")
	f.worker.Call(t, http.MethodPut, "/connectors/"+name+"/resume", nil, nil)

	var written []int
	for _, record := range f.await(t, name, topic, 4*rowsBetween+2) {
		if id := int(binary.BigEndian.Uint32(record.Value[1:])); len(written) == 0 || id != written[len(written)-1] {
			written = append(written, id)
		}
	}
	if len(written) != 5 {
		t.Fatalf("the records have the schemas %v, want five", written)
	}
	for i, id := range written {
		var stored struct{ ID int }
		check(t, f.registry.Call(t.Context(), http.MethodGet, fmt.Sprintf("/subjects/%s-value/versions/%d", topic, i+1), nil, &stored))
		if stored.ID != id {
			t.Errorf("version %d is schema %d, and the records have %v in turn", i+1, stored.ID, written)
		}
	}
	if text := f.sinkToFile(t, topic, "note=last", "none"); strings.Count(text, "=5000000000") != 4*rowsBetween || strings.Contains(text, "n/a") {
		t.Errorf("the sink read %.1000s", text)
	}
}

// The subject's first version has an optional date, and with BACKWARD compatibility no later version may make it required.
func (f fixture) zeroDates(t *testing.T) {
	f.db.Exec(t, "SET sql_mode = ''", "CREATE TABLE shop.days (id INT, day DATE, note TEXT, PRIMARY KEY (id, day))",
		"INSERT INTO shop.days VALUES (1, 0, 'zero'), (2, '1970-01-03', 'plain')")
	name := testenv.Unique("source")
	topic := f.startSource(t, name, "shop.days")
	f.await(t, name, topic, 2)
	f.db.Exec(t, "ALTER TABLE shop.days ALGORITHM=INSTANT, ADD n INT", "INSERT INTO shop.days VALUES (3, '1970-01-04', 'last', 0)")
	f.await(t, name, topic, 3)
	if text := f.sinkToFile(t, topic, "day=3,note=last", "none"); !strings.Contains(text, "id=1,note=zero") || !strings.Contains(text, "day=2,note=plain") {
		t.Errorf("the sink read %s", text)
	}
}

func (f fixture) unknownID(t *testing.T) {
	name, copied := testenv.Unique("source"), testenv.Unique("copy")
	good := f.await(t, name, f.startSource(t, name, "shop.digits"), 10)[9]
	f.kafka.CreateTopic(t, copied, 1)
	f.kafka.Produce(t, &kgo.Record{Topic: copied, Value: []byte("\x00\x00\x01\x00\x00")}, &kgo.Record{Topic: copied, Key: good.Key, Value: good.Value})
	f.sinkToFile(t, copied, "n=9", "all")
}
