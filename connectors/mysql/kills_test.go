//go:build servers && long

package mysql_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var tableRows = flag.Int("rows", 10_000_000, "size of the table whose resumable snapshot is killed")

func TestResumableSnapshotThroughKills(t *testing.T) {
	var peaks []int
	for _, rows := range []int{*tableRows / 10, *tableRows} {
		t.Run(strconv.Itoa(rows), func(t *testing.T) { peaks = append(peaks, loadThroughKills(t, rows)) })
	}
	if !t.Failed() && len(peaks) == 2 && peaks[1] > peaks[0]*12/10 {
		t.Errorf("ten times the rows took the peak memory from %d to %d KiB", peaks[0], peaks[1])
	}
}

// checksumConsumer keeps a checksum of each key's last record, and 0 for none.
type checksumConsumer struct {
	mu   sync.Mutex
	sums []uint32
	// next is the topic's next offset, and greatestKey the greatest key that was read.
	next, greatestKey, reads int64
	restartPoints            []restartPoint
}

// restartPoint is the topic's end offset at a kill, and the key up to which the stored offset covered the table.
// No snapshot row after it may have such a key.
type restartPoint struct{ offset, covered int64 }

func (c *checksumConsumer) consume(record *kgo.Record) error {
	var row struct {
		ID   int64
		Name string
		Op   string `json:"__op"`
	}
	if err := json.Unmarshal(record.Value, &row); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.next = record.Offset + 1
	c.sums[row.ID] = checksum(row.Name)
	switch row.Op {
	case "d":
		c.sums[row.ID] = 0
	case "r":
		c.reads++
		c.greatestKey = max(c.greatestKey, row.ID)
		for _, f := range c.restartPoints {
			if record.Offset >= f.offset && row.ID <= f.covered {
				return fmt.Errorf("the key %d was read again, though an offset had covered all up to %d", row.ID, f.covered)
			}
		}
	}
	return nil
}

func checksum(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) | 1 }

func (c *checksumConsumer) await(t *testing.T, what string, holds func() bool) {
	testenv.Within(t, 10*time.Minute, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if holds() || t.Failed() {
			return nil
		}
		return fmt.Errorf("waiting for %s at the key %d", what, c.greatestKey)
	})
}

// loadThroughKills returns the worker's peak memory in KiB.
func loadThroughKills(t *testing.T, rows int) (peak int) {
	const kills = 5
	rate := *tableRows / 150 // Both sizes get this rate, at which even the smaller snapshot spans several offset commits.
	db, kafka, prefix := testenv.StartMySQL(t, testenv.MySQLFlags("--innodb-buffer-pool-size=512M")), testenv.Kafka(t), testenv.Unique("kills")
	keys, topic := rows+rows/10, prefix+".shop.items"
	fillTable(t, db, rows)
	kafka.CreateTopic(t, topic, 1)
	props := kafka.WorkerProps()
	props["value.converter.schemas.enable"], props["key.converter.schemas.enable"], props["producer.compression.type"] = "false", "false", "lz4"
	worker := testenv.StartWorker(t, props)

	c := &checksumConsumer{sums: make([]uint32, keys+1)}
	ctx, cancel := context.WithCancel(t.Context())
	writes, stopWrites := context.WithCancel(ctx)
	var consuming, writing sync.WaitGroup
	defer func() { cancel(); stopWrites(); consuming.Wait(); writing.Wait() }()
	consumer, conn := kafka.Client(t, kgo.ConsumeTopics(topic)), db.Conn(t)
	consuming.Go(func() {
		for ctx.Err() == nil && !t.Failed() {
			for _, record := range consumer.PollFetches(ctx).Records() {
				if err := c.consume(record); err != nil && !t.Failed() {
					t.Error(err)
				}
			}
		}
	})
	writing.Go(func() {
		for random, tick := rand.New(rand.NewPCG(*seed, 3)), time.Tick(2*time.Millisecond); writes.Err() == nil; <-tick {
			if _, err := conn.Execute(randomWrite(random, keys)); err != nil {
				t.Error(err)
				return
			}
		}
	})
	worker.CreateConnector(t, prefix, map[string]string{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": prefix,
		"database.hostname": db.Host, "database.port": strconv.Itoa(db.Port), "database.user": db.User, "database.password": db.Password,
		"schema.history.internal.kafka.topic": prefix + "-history", "schema.history.internal.kafka.bootstrap.servers": kafka.Addr,
		"millrace.snapshot.resumable": "true", "snapshot.max.threads": "2", "extended.headers.enabled": "false",
		"millrace.snapshot.max.rows.per.second": strconv.Itoa(rate),
		"transforms":                            "unwrap", "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
		"transforms.unwrap.add.fields": "op", "transforms.unwrap.delete.tombstone.handling.mode": "rewrite",
	})
	end := func() int64 {
		ends, err := kafka.Admin(t).ListEndOffsets(ctx, topic)
		if err != nil {
			t.Fatal(err)
		}
		return ends[topic][0].Offset
	}
	for kill := 1; kill <= kills; kill++ {
		c.await(t, "more rows", func() bool { return c.greatestKey > int64(rows*kill/(kills+1)) })
		if kill == 3 {
			db.Exec(t, "ALTER TABLE shop.items ADD note VARCHAR(9) DEFAULT 'wrong' AFTER id")
		}
		peak = max(peak, peakMemory(t, worker))
		worker.Kill(t)
		covered, loading := committedKey(t, kafka, props["offset.storage.topic"])
		if !loading || covered == 0 {
			t.Fatalf("kill %d came outside the snapshot", kill)
		}
		f := restartPoint{end(), covered}
		c.mu.Lock()
		c.restartPoints = append(c.restartPoints, f)
		c.mu.Unlock()
		worker.Restart(t)
	}
	c.await(t, "the last rows", func() bool { return c.greatestKey > int64(rows-rows/100) })
	testenv.Eventually(t, func() error {
		if _, loading := committedKey(t, kafka, props["offset.storage.topic"]); loading {
			return fmt.Errorf("the snapshot of %d rows has not ended", rows)
		}
		return nil
	})
	stopWrites()
	writing.Wait()
	db.Exec(t, fmt.Sprintf("INSERT INTO shop.items (id, name) VALUES (%d, 'last')", keys))
	c.await(t, "the last write", func() bool { return c.sums[keys] != 0 })
	peak = max(peak, peakMemory(t, worker))
	cancel()
	consuming.Wait()
	c.compare(t, db)
	t.Logf("%d rows: %d read, %d records in all, peak memory %d KiB", rows, c.reads, c.next, peak)
	return peak
}

func fillTable(t *testing.T, db *testenv.MySQLServer, rows int) {
	const step = 100_000
	db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, name VARCHAR(40) NOT NULL)")
	for done := 0; done < rows; done += step {
		db.Exec(t, "SET sql_log_bin = 0, cte_max_recursion_depth = 1000000", fmt.Sprintf("INSERT INTO shop.items WITH RECURSIVE ids (n) AS "+
			"(SELECT %d UNION ALL SELECT n + 1 FROM ids WHERE n + 1 < %d) SELECT n, CONCAT('item ', n) FROM ids", done, min(done+step, rows)))
	}
}

func (c *checksumConsumer) compare(t *testing.T, db *testenv.MySQLServer) {
	err := db.Conn(t).ExecuteSelectStreaming("SELECT id, name FROM shop.items", new(mysql.Result), func(row []mysql.FieldValue) error {
		id, name := row[0].AsInt64(), string(row[1].AsString())
		if c.sums[id] != checksum(name) {
			return fmt.Errorf("the last record of the key %d is not %q", id, name)
		}
		c.sums[id] = 0
		return nil
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for id, sum := range c.sums {
		if sum != 0 {
			t.Fatalf("the key %d is not in the table, and has no delete", id)
		}
	}
}

// committedKey returns the key up to which the stored offset covers the table.
func committedKey(t *testing.T, kafka *testenv.KafkaServer, topic string) (key int64, loading bool) {
	records := kafka.ReadTopic(t, topic)
	var offset struct {
		Queue string `json:"millrace_snapshot"`
	}
	var queue struct {
		Requests []struct{ Cursor struct{ After []json.Number } }
	}
	if err := json.Unmarshal(records[len(records)-1].Value, &offset); err != nil || offset.Queue == "" {
		return 0, err != nil
	}
	if err := json.Unmarshal([]byte(offset.Queue), &queue); err != nil {
		t.Fatal(err)
	}
	for _, part := range queue.Requests[0].Cursor.After {
		key, _ = part.Int64()
	}
	return key, true
}

func peakMemory(t *testing.T, worker *testenv.Worker) (kib int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", worker.PID()))
	if err == nil {
		_, after, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(after, &kib)
	}
	if err != nil {
		t.Fatal(err)
	}
	return kib
}
