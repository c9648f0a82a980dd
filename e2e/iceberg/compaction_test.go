//go:build servers && iceberg

package iceberg_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestSparkCompactsAndExpiresWhileTheMirrorWrites(t *testing.T) {
	store, kafka, db := testenv.MinIO(t), testenv.Kafka(t), testenv.StartMySQL(t)
	worker := testenv.StartWorker(t, kafka.WorkerProps())
	for _, test := range []struct {
		name, version string
		start         func(*testing.T) testenv.IcebergCatalog
	}{
		{"rest", "3", func(t *testing.T) testenv.IcebergCatalog { return testenv.StartIcebergCatalog(t, store) }},
		{"hive", "2", func(t *testing.T) testenv.IcebergCatalog {
			return testenv.StartMetastore(t, servers.Hive3, store).IcebergCatalog(t, store)
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			catalog := test.start(t)
			createCounters(t, db, test.name)
			sink := catalog.SinkSettings()
			sink["iceberg.tables.auto-create-props.format-version"] = test.version
			for name, config := range connectors(db, kafka.Addr, test.name, sink) {
				worker.CreateConnector(t, name, config)
				defer worker.StopConnector(t, name)
			}
			m := maintenance{db: db, spark: catalog.StartReader(t, servers.SparkReader), table: test.name + ".counters", seen: map[string]int{}, lastID: 200}
			awaitCounters(t, db, m.spark, test.name)
			for _, change := range []func(*testing.T){m.insert, m.update} {
				m.compact(t, change)
				m.expire(t)
			}
			worker.Restart(t) // The task starts from a table that Spark has rewritten and expired.
			m.update(t)
			awaitCounters(t, db, m.spark, test.name)
			awaitCounters(t, db, catalog.StartReader(t, servers.PyIcebergReader), test.name)
			worker.RequireNoFailure(t, test.name+"-mirror")
		})
	}
}

// maintenance is Spark's work on a table whose rows keep changing.
type maintenance struct {
	db    *testenv.MySQLServer
	spark testenv.IcebergReader
	table string
	// seen has the highest count that Spark has read for each key.
	seen            map[string]int
	lastID, updates int
}

func (m *maintenance) insert(t *testing.T) {
	m.lastID++
	m.db.Exec(t, fmt.Sprintf("INSERT INTO %s VALUES (%d, 0, 'new')", m.table, m.lastID))
}

func (m *maintenance) update(t *testing.T) {
	m.updates++
	m.db.Exec(t, fmt.Sprintf("UPDATE %s SET n = n + 1 WHERE id %% 7 = %d", m.table, m.updates%7), fmt.Sprintf("DELETE FROM %s WHERE id = %d", m.table, 3*m.updates))
}

// conflict matches Spark's report that the mirror has changed the files that it was rewriting.
var conflict = regexp.MustCompile(`ValidationException|CommitFailedException`)

func (m *maintenance) compact(t *testing.T, change func(*testing.T)) {
	m.db.Exec(t, "UPDATE "+m.table+" SET n = n + 1 WHERE id % 5 = 0")
	awaitCounters(t, m.db, m.spark, strings.TrimSuffix(m.table, ".counters"))
	answer := m.call(t, change, "rewrite_data_files(table => '"+m.table+"', options => map('rewrite-all', 'true'))")
	if answer.Rows[0][0] == "0" {
		t.Error("Spark has rewritten no file, so the test proves nothing")
	}
}

func (m *maintenance) expire(t *testing.T) {
	now := time.Now().UTC().Format("2006-01-02 15:04:05.000")
	m.call(t, m.update, "expire_snapshots(table => '"+m.table+"', older_than => TIMESTAMP '"+now+"', retain_last => 1)")
}

// call runs a procedure until it succeeds. Spark may lose to the mirror's commits, or to the mirror's
// own compaction of the same files, so rows change only during the first attempt.
func (m *maintenance) call(t *testing.T, change func(*testing.T), procedure string) servers.Answer {
	for attempt := 1; ; attempt++ {
		answer, err := m.during(t, change, "CALL system."+procedure)
		if err == nil {
			t.Logf("attempt %d of %s: %v", attempt, procedure, answer.Rows)
			return answer
		}
		if attempt == 5 || !conflict.MatchString(err.Error()) {
			t.Fatal(err)
		}
		change = func(*testing.T) {}
	}
}

// during changes rows for as long as Spark runs a statement, and then checks what a reader sees.
func (m *maintenance) during(t *testing.T, change func(*testing.T), statement string) (answer servers.Answer, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		answer, err = m.spark.Session.Query(t.Context(), statement)
	}()
	for {
		change(t)
		select {
		case <-done:
			m.checkNoRowIsDoubledOrOlder(t)
			return answer, err
		case <-time.After(time.Second):
		}
	}
}

func (m *maintenance) checkNoRowIsDoubledOrOlder(t *testing.T) {
	present := map[string]bool{}
	for _, row := range m.spark.Query(t, "SELECT id, n FROM "+m.table).Rows {
		id := row[0]
		n, _ := strconv.Atoi(row[1])
		if present[id] || n < m.seen[id] {
			t.Errorf("row %s counts %d after %d; doubled: %t", id, n, m.seen[id], present[id])
		}
		present[id], m.seen[id] = true, n
	}
}
