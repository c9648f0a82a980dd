//go:build servers && long

package warehouse_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// gapRow is a landed row of the tables of TestGaps, or a line of their floors.
type gapRow struct {
	ID, N   int
	Table   string `json:"__table"`
	Order   string `json:"__source_order"`
	Deleted string `json:"__deleted"`

	FloorTable string `json:"table_name"`
	FloorOrder string `json:"floor_order"`
}

func decodeGapRows(t *testing.T, key string, content []byte) (rows []gapRow) {
	t.Helper()
	var lines io.Reader = bytes.NewReader(content)
	if strings.HasSuffix(key, ".gz") {
		var err error
		lines, err = gzip.NewReader(lines)
		check(t, err)
	}
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var row gapRow
		check(t, decoder.Decode(&row))
		rows = append(rows, row)
	}
	return rows
}

// rowsAboveFloors returns the latest rows in the bucket as "TABLE ID N". It uses none of the product's code.
func (s *pipeline) rowsAboveFloors(t *testing.T) (lines []string) {
	t.Helper()
	floors, latest := map[string]string{}, map[string]gapRow{}
	for key, content := range s.objects(t) {
		for _, row := range decodeGapRows(t, key, content) {
			id := fmt.Sprint(row.Table, " ", row.ID)
			if strings.HasPrefix(key, "ods/_millrace/floors/") {
				floors[row.FloorTable] = row.FloorOrder
			} else if row.Order >= latest[id].Order {
				latest[id] = row
			}
		}
	}
	for id, row := range latest {
		if row.Order >= floors[row.Table] && row.Deleted != "true" {
			lines = append(lines, fmt.Sprint(id, " ", row.N))
		}
	}
	slices.Sort(lines)
	return lines
}

// awaitRows waits until the bucket has MySQL's rows and the extra ones, and the sink names just the suspects, as "TABLE KIND".
func (s *pipeline) awaitRows(t *testing.T, extra []string, suspects ...string) {
	t.Helper()
	want := slices.Clone(extra)
	for _, name := range s.dbs["east"].Query(t, "SHOW TABLES IN shop") {
		for _, row := range s.dbs["east"].Query(t, "SELECT id, n FROM shop."+name[0]) {
			want = append(want, name[0]+" "+strings.Join(row, " "))
		}
	}
	slices.Sort(want)
	testenv.Eventually(t, func() error {
		reply := s.worker.Do(t, http.MethodGet, "/millrace/connectors/warehouse/tasks/0/suspect", nil)
		var listed []struct {
			Table string `json:"source_table"`
			Kind  string
		}
		if err := json.Unmarshal(reply.Body, &listed); err != nil {
			return fmt.Errorf("%w: %s", err, reply.Body)
		}
		var named []string
		for _, suspect := range listed {
			named = append(named, suspect.Table+" "+suspect.Kind)
		}
		if got := s.rowsAboveFloors(t); !slices.Equal(got, want) || !slices.Equal(named, suspects) {
			return fmt.Errorf("the bucket has %q, want %q; the suspects are %s, want %q", got, want, reply.Body, suspects)
		}
		return nil
	})
}

func startShopWithGaps(t *testing.T) *testenv.MySQLServer {
	t.Helper()
	const partitions = " PARTITION BY RANGE (id) (PARTITION p1 VALUES LESS THAN (2), PARTITION p2 VALUES LESS THAN (3), PARTITION rest VALUES LESS THAN MAXVALUE)"
	db := testenv.StartMySQL(t)
	db.Exec(t, "CREATE DATABASE shop")
	for i, name := range []string{"orders_0", "orders_1", "carts", "prices", "next_prices", "notes", "tags", "events", "archive", "users"} {
		create := "CREATE TABLE shop." + name + " (id INT PRIMARY KEY, n INT)"
		if name == "events" || name == "archive" {
			create += partitions
		}
		db.Exec(t, create, fmt.Sprintf("INSERT INTO shop.%s VALUES (1, %d), (2, %[2]d), (10 + %[2]d, 0)", name, i))
	}
	return db
}

// loseChangesOfNotes has Kafka remove a delete and an update, while the sink is stopped.
func (s *pipeline) loseChangesOfNotes(t *testing.T) {
	t.Helper()
	kafka, topic := testenv.Kafka(t), s.prefix("east")+".shop.notes"
	before := len(kafka.ReadTopic(t, topic))
	s.dbs["east"].Exec(t, "DELETE FROM shop.notes WHERE id = 1", "UPDATE shop.notes SET n = 77 WHERE id = 2")
	records := kafka.AwaitRecords(t, topic, before+2)
	var upTo kadm.Offsets
	upTo.AddOffset(topic, 0, records[len(records)-1].Offset+1, -1)
	removed, err := kafka.Admin(t).DeleteRecords(t.Context(), upTo)
	check(t, err)
	check(t, removed.Error())
}

func (s *pipeline) reloadTable(t *testing.T, name string) {
	t.Helper()
	s.worker.Call(t, http.MethodPost, "/millrace/connectors/east/tasks/0/snapshot", map[string]any{"data-collections": []string{"shop." + name}}, nil)
}

func TestGaps(t *testing.T) {
	db, kafka := startShopWithGaps(t), testenv.Kafka(t)
	s := startPipeline(t, map[string]*testenv.MySQLServer{"east": db}, nil, props{
		"millrace.success.sources": "", "millrace.sources": "east", "millrace.keep.removed.rows": `shop\.archive`,
		"errors.tolerance": "all", "tasks.max": "2",
	})
	s.awaitRows(t, nil)

	t.Log("Gaps in the binlog, and a kill before they are mended")
	db.Exec(t, "USE shop", "TRUNCATE carts", "INSERT INTO carts VALUES (5, 5)",
		"RENAME TABLE prices TO swapped, next_prices TO prices, swapped TO next_prices",
		"ALTER TABLE events DROP PARTITION p1", "ALTER TABLE archive DROP PARTITION p1", "RENAME TABLE orders_1 TO orders_2")
	s.worker.Kill(t)
	s.worker.Restart(t)
	kept := []string{"archive 1 8"}
	s.awaitRows(t, kept)

	t.Log("Records that Kafka removes before the sink reads them, one that the sink skips, and one that its offset is moved past")
	s.worker.StopConnector(t, "warehouse")
	s.loseChangesOfNotes(t)
	db.Exec(t, "SET sql_log_bin = 0", "UPDATE shop.tags SET n = 88", "SET sql_log_bin = 1")
	kafka.Produce(t, &kgo.Record{Topic: s.prefix("east") + ".shop.tags", Value: []byte("{the update, garbled")})
	users := s.prefix("east") + ".shop.users"
	before := len(kafka.ReadTopic(t, users))
	db.Exec(t, "UPDATE shop.users SET n = 99 WHERE id = 1")
	s.worker.Call(t, http.MethodPatch, "/connectors/warehouse/offsets", map[string]any{"offsets": []any{map[string]any{
		"partition": map[string]any{"kafka_topic": users, "kafka_partition": 0},
		"offset":    map[string]any{"kafka_offset": len(kafka.AwaitRecords(t, users, before+1))},
	}}}, nil)
	s.put(t, "warehouse", "resume")
	s.awaitRows(t, kept)

	t.Log("With mending off, and no table that keeps its rows")
	s.worker.Call(t, http.MethodPatch, "/connectors/warehouse/config", props{"millrace.mend": "false", "millrace.keep.removed.rows": ""}, nil)
	s.awaitRows(t, kept, "shop.archive blocked")
	if suspect := s.worker.Metric(t, "millrace_sink_table_suspect"); suspect != 1 {
		t.Errorf("the metric counts %v suspect tables", suspect)
	}
	s.reloadTable(t, "archive")
	s.awaitRows(t, nil)
}

func TestGapsOfASinkThatDoesNotKnowItsSources(t *testing.T) {
	s := startPipeline(t, map[string]*testenv.MySQLServer{"east": startShopWithGaps(t)}, nil, props{"millrace.success.sources": ""})
	s.worker.StopConnector(t, "warehouse")
	s.loseChangesOfNotes(t)
	s.dbs["east"].Exec(t, "TRUNCATE shop.carts")
	s.put(t, "warehouse", "resume")
	s.worker.AwaitLog(t, "first_missing")
	s.worker.AwaitTasks(t, "warehouse", "RUNNING")
	awaitHive := func(status int, text string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			if r := s.millrace(t, "hive", "east", "warehouse"); r.status != status || !strings.Contains(r.stderr, text) {
				return fmt.Errorf("exit status %d: %s", r.status, r.stderr)
			}
			return nil
		})
	}
	awaitHive(1, "Kafka removed records of "+s.prefix("east")+".shop.notes")
	time.Sleep(5 * time.Second) // A reload counts only if it begins this long after the loss.
	s.reloadTable(t, "notes")
	awaitHive(0, "")
	s.verify(t).expect(t, 0)
	if slices.ContainsFunc(testenv.MinIO(t).Keys(t, s.bucket), func(key string) bool { return strings.Contains(key, "_millrace/") }) {
		t.Error("the sink stores floors")
	}
}
