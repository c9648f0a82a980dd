//go:build compat || (servers && long)

package migrate

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// The live connector is Millrace's here, since the tests have no Java converter for Avro. It commits only after its snapshot,
// so the comparison covers changes that were all made before it, and nothing but compare is at work meanwhile.
func TestCompareWritesNothing(t *testing.T) {
	kafka, db, registry := testenv.StartKafka(t, nil), testenv.StartMySQL(t), srfake.New()
	defer registry.Close()
	db.Exec(t, "CREATE DATABASE shop", "USE shop", "CREATE TABLE log (id INT)",
		"CREATE TABLE signals (id VARCHAR(42) PRIMARY KEY, type VARCHAR(32), data TEXT)",
		"CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(8,2), mood ENUM('😀', 'flat'))", "INSERT INTO t VALUES (1, 1, 'flat')",
		"CREATE USER mighty IDENTIFIED BY 'very-secret'", "GRANT ALL ON *.* TO mighty")
	worker := props(kafka.WorkerProps()).With(props{"offset.flush.interval.ms": "3600000"})
	live := testenv.StartWorker(t, worker)
	config := sourceConfig(db, kafka, "avro") // It takes no signals, since a signalled snapshot commits at once.
	for _, key := range []string{"key.converter", "value.converter"} {
		config[key], config[key+".schema.registry.url"] = "io.confluent.connect.avro.AvroConverter", registry.URL()
	}
	live.CreateConnector(t, "avro", config)
	awaitCommit(t, live, "avro")
	db.Exec(t, "USE shop", "INSERT INTO t VALUES (2, 2.5, '😀')", "ALTER TABLE t ADD note TEXT", "UPDATE t SET note = 'x'",
		`INSERT INTO signals VALUES ('a', 'execute-snapshot', '{"data-collections":["shop.log"]}')`, "DELETE FROM t WHERE id = 1")
	// Kafka orders records only within a partition, so each topic is awaited.
	kafka.AwaitRecords(t, "avro.shop.t", 6)
	kafka.AwaitRecords(t, "avro.shop.signals", 1)
	live.Call(t, http.MethodPut, "/connectors/avro/pause", nil, nil)
	live.AwaitTasks(t, "avro", "PAUSED")

	var (
		mu      sync.Mutex
		methods []string
	)
	registry.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		methods = append(methods, r.Method)
		return false
	})
	// Each of these settings would have a task write or lock, and the account would be allowed to.
	eager := config.With(props{
		"database.user": "mighty", "database.password": "very-secret", "snapshot.mode": "always",
		"heartbeat.interval.ms": "10", "heartbeat.action.query": "INSERT INTO shop.log VALUES (1)",
		"database.initial.statements": "INSERT INTO shop.log VALUES (2);SET GLOBAL max_connections = 99;SET @kept = 1",
		"signal.data.collection":      "shop.signals", "signal.enabled.channels": "source,kafka", "signal.kafka.bootstrap.servers": kafka.Addr,
		"notification.enabled.channels": "sink", "notification.sink.topic.name": "notes",
		"topic.creation.default.partitions": "1", "topic.creation.default.replication.factor": "1",
	})
	db.Exec(t, "SET GLOBAL log_output = 'TABLE', GLOBAL general_log = ON")
	state := func() string {
		// A replica with the same id would end the live connector's dump.
		dump := db.Query(t, "SELECT id FROM information_schema.processlist WHERE user = 'cdc' AND command LIKE 'Binlog Dump%'")
		if len(dump) != 1 {
			t.Errorf("the live connector's dumps are %v", dump)
		}
		return fmt.Sprint(kafkaState(t, kafka), db.Query(t, "SHOW BINARY LOG STATUS"), dump)
	}
	before, sh := state(), newShell(t, worker)
	out := sh.start(t, compareLine("avro", showing(t, live, eager), "--for 2s")).expect(t, 0, `shop\.t +5 +0 +0`, `topic avro +1 +0 +0`, `s of CPU and at most \d+ MiB`)
	planted := eager.With(props{"decimal.handling.mode": "string"})
	out += sh.start(t, compareLine("avro", showing(t, live, planted), "--for 1s --wait 10s")).expect(t, 1, `value\.after\.price: Java has "APo=", Millrace "2\.50"`)

	if after := state(); after != before || strings.Contains(out, "very-secret") {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(slices.Compact(methods), []string{http.MethodGet}) {
		t.Errorf("the registry was sent %v", methods)
	}
	// The server refuses the temporary table, which is for reading the emoji.
	harmless := regexp.MustCompile(`^(SELECT |SHOW |SET (SESSION|NAMES|@[a-z])|CREATE TEMPORARY TABLE )`)
	statements := db.Query(t, "SELECT DISTINCT CONVERT(argument USING utf8mb4) FROM mysql.general_log WHERE user_host LIKE 'mighty%' AND command_type = 'Query'")
	for _, row := range statements {
		if !harmless.MatchString(row[0]) || regexp.MustCompile(`FOR UPDATE|FOR SHARE|LOCK`).MatchString(row[0]) {
			t.Errorf("MySQL was sent %s", row[0])
		}
	}
	if all := fmt.Sprint(statements); !strings.Contains(all, "SET @kept") || !strings.Contains(all, "TRANSACTION READ ONLY") {
		t.Errorf("MySQL was sent only %s", all)
	}
}

// kafkaState lists the topics with their end offsets, and the groups. It leaves out where the worker's own topics end.
func kafkaState(t *testing.T, kafka *testenv.KafkaServer) (state []string) {
	admin := kafka.Admin(t)
	ends, err := admin.ListEndOffsets(t.Context())
	check(t, err)
	for topic, partitions := range ends {
		for partition, end := range partitions {
			if strings.HasSuffix(topic, "-status") {
				end.Offset = 0
			}
			state = append(state, fmt.Sprint(topic, "-", partition, "@", end.Offset))
		}
	}
	groups, err := admin.ListGroups(t.Context())
	check(t, err)
	slices.Sort(state)
	return append(state, groups.Groups()...)
}
