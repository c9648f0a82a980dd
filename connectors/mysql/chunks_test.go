//go:build servers

package mysql_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

var chunkScenarios = []scenario{
	{"resumable under writes, crashes and DDL", resumableUnderWrites, anyServer},
	{"a commit that the binlog is ahead of", func(h *harness) { h.resumable("10"); slowCommit(h) }, func(s server) bool { return !s.mariaDB }},
	{"such a commit as an unlocked snapshot begins", func(h *harness) { h.unlocked(); slowCommit(h) }, func(s server) bool { return !s.mariaDB }},
}

var rangeScenarios = []scenario{
	{"key ranges of a locked snapshot", func(h *harness) { keyRanges(h, "false") }, anyServer},
	{"key ranges of a resumable snapshot", func(h *harness) { keyRanges(h, "true") }, anyServer},
	{"writes during a parallel snapshot", parallelUnderWrites, anyServer},
	{"resuming, and a new key", resumingAndNewKey, anyServer},
	{"changes while a chunk is read", changesInWindow, anyServer},
	{"wide rows", wideRows, anyServer},
	{"a long queue", longQueue, anyServer},
	{"a long queue within the offset", longInlineQueue, anyServer},
	{"a long queue and a lost history", longQueueWithoutHistory, anyServer},
	{"long lists of tables", longLists, anyServer},
	{"tables in the order of their rows", tablesByRows, anyServer},
	{"rate limit on a locked snapshot", func(h *harness) { rateLimit(h, "false", "PRIMARY KEY") }, anyServer},
	{"rate limit on chunks", func(h *harness) { rateLimit(h, "true", "PRIMARY KEY") }, anyServer},
	{"rate limit without a key", func(h *harness) { rateLimit(h, "true", "") }, anyServer},
}

// rateLimit has only a lower bound on time, which a slow machine cannot break.
func rateLimit(h *harness, resumable, key string) {
	const rows, rate = 2000, 1000
	h.Exec("CREATE TABLE logs (id INT " + key + ", line TEXT)")
	h.insertEach("logs", rows, "$n, REPEAT('x', 1000)")
	h.Props["millrace.snapshot.resumable"] = resumable
	h.Props["snapshot.max.threads"] = "2"
	h.Props["millrace.snapshot.max.rows.per.second"] = fmt.Sprint(rate)
	h.Props["incremental.snapshot.chunk.size"] = "100"
	var first, last time.Time
	h.Deliver = func(record *connect.Record) (string, error) {
		last = time.Now()
		if first.IsZero() {
			first = last
		}
		return mysqltest.Describe(record), nil
	}
	h.Start()
	if lines := h.Drain(); len(lines) != rows || last.Sub(first) < rows*time.Second/rate*8/10 {
		h.Errorf("%d rows of %d came within %v, under a limit of %d a second", len(lines), rows, last.Sub(first), rate)
	}
}

func (h *harness) resumable(chunk string) {
	h.Props["millrace.snapshot.resumable"] = "true"
	h.Props["incremental.snapshot.chunk.size"] = chunk
}

// unlocked makes the snapshot take no lock.
func (h *harness) unlocked() { h.Props["snapshot.locking.mode"] = "none" }

// crash loses the last few offsets, as a killed worker does.
func (h *harness) crash(lost int) {
	h.Stop()
	h.Commits = h.Commits[:max(len(h.Commits)-lost, 1)]
}

func resumableUnderWrites(h *harness) {
	const keys = 1500
	h.insertEach("items", keys, "$n, 'first'")
	h.Exec("ALTER TABLE items ADD other VARCHAR(20) DEFAULT 'wrong'")
	h.UseAccount("REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "SELECT ON shop.*")
	h.resumable("20")
	h.Props["snapshot.max.threads"] = "2"
	m, finish := h.mirror(), h.keepWriting(keys)
	for round := 1; round <= 3; round++ {
		h.Start()
		h.Await("more rows", func() bool { return m.rowsRead() > round*keys/10 })
		h.Exec(fmt.Sprintf("ALTER TABLE items MODIFY other VARCHAR(20) DEFAULT 'wrong' %s", []string{"AFTER name", "FIRST"}[round%2]))
		h.crash(round)
	}
	h.Start()
	h.Await("the snapshot to end", func() bool { return !mysqltest.HasQueuedSnapshot(h.LastOffset()) })
	finish()
	h.expectMirrored(m)
}

// slowCommit starts the task while a transaction is in the binlog, but invisible to queries for another second.
func slowCommit(h *harness) {
	startDuringCommit(h, "sync_binlog", "1", "binlog_group_commit_sync_delay", "1000000")
}

// startDuringCommit takes the names and values of the settings that slow a commit down.
func startDuringCommit(h *harness, settings ...string) {
	h.Exec("INSERT INTO items VALUES (1, 'old')")
	m, before, conn := h.mirror(), h.Head(), h.db.Conn(h)
	for setting := range slices.Chunk(settings, 2) {
		h.SetGlobal(setting[0], setting[1])
	}
	committed := make(chan error)
	go func() {
		_, err := conn.Execute("UPDATE shop.items SET name = 'new'")
		committed <- err
	}()
	for deadline := time.Now().Add(*patience); h.Head()["pos"] == before["pos"] && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	h.Start()
	h.Check(<-committed)
	h.expectMirrored(m)
}

func keyRanges(h *harness, resumable string) {
	const count = 40
	tables := map[string][2]string{
		"sparse":    {"k BIGINT UNSIGNED PRIMARY KEY", "18446744073709551615 - CAST(POW(2, $n) AS UNSIGNED)"},
		"signed":    {"k INT PRIMARY KEY", "$n - 20"},
		"folded":    {"k VARCHAR(9) COLLATE utf8mb4_unicode_ci PRIMARY KEY", "CONCAT(ELT($n % 5 + 1, 'a', 'B', 'ä', \"'\", '\\\\'), $n)"},
		"german":    {"k VARCHAR(9) CHARSET latin1 COLLATE latin1_german2_ci PRIMARY KEY", "CONCAT(ELT($n % 3 + 1, 'ü', 'ue', 'Z'), $n)"},
		"wide":      {"k CHAR(9) CHARSET utf16 COLLATE utf16_bin PRIMARY KEY", "CONCAT(ELT($n % 2 + 1, 'é', 'z'), $n)"},
		"uuids":     {"k BINARY(16) PRIMARY KEY", "UNHEX(LEFT(SHA2($n, 256), 32))"},
		"composite": {"a ENUM('z', 'a', 'm'), b DECIMAL(30, 2), c DATETIME(6), PRIMARY KEY (a, b, c)", "$n % 3 + 1, 1234567890123456789012.01 + $n % 2, '2020-01-01' + INTERVAL $n MICROSECOND"},
		"instants":  {"a TIMESTAMP(3) NOT NULL DEFAULT '2000-01-01', b BIT(9), c FLOAT, PRIMARY KEY (a, b, c)", "FROM_UNIXTIME(1e9 + $n % 2), 255 + $n % 3, $n / 7"},
		"unique_":   {"a INT, b TIME NOT NULL, UNIQUE (a), UNIQUE (b)", "NULL, SEC_TO_TIME($n - 20)"},
		"keyless":   {"a INT", "1"},
	}
	var want []string
	for name, table := range tables {
		h.Exec("CREATE TABLE " + name + " (n INT, " + table[0] + ")")
		h.insertEach(name, count, "$n, "+table[1])
		for n := range count {
			want = append(want, fmt.Sprint("r ", name, " n=", n))
		}
	}
	h.Props["millrace.snapshot.resumable"] = resumable
	h.Props["incremental.snapshot.chunk.size"] = "3"
	h.Props["snapshot.max.threads"] = "3"
	h.Props["column.include.list"] = `.*\.n`
	h.Start()
	h.Compare(slices.Sorted(slices.Values(h.Drain())), slices.Sorted(slices.Values(want)))
	h.Call("GET", "snapshot", "", 200, `{"table":"shop.folded","state":"done","rows":40,"percent":100,"seconds_left":0}`)
	if h.Metric("millrace_mysql_snapshot_rows", "table", "shop.keyless") != count || h.Metric("millrace_mysql_snapshot_progress_ratio", "table", "shop.wide") != 1 {
		h.Error("the metrics do not show the tables as read")
	}
}

func parallelUnderWrites(h *harness) {
	const keys, rate = 600, 3000
	h.insertEach("items", keys, "$n, REPEAT('x', 1000)")
	h.Props["incremental.snapshot.chunk.size"] = "10"
	h.Props["snapshot.max.threads"] = "3"
	h.Props["millrace.snapshot.max.rows.per.second"] = fmt.Sprint(rate)
	m, finish := h.mirror(), h.keepWriting(keys)
	h.Start()
	finish()
	h.expectMirrored(m)
}

func resumingAndNewKey(h *harness) {
	h.insertEach("items", 6, "$n, 9 - $n")
	h.resumable("2")
	h.Props["snapshot.mode"] = "always"
	h.CrashAt("r items id=3")
	h.Compare(h.Take(), []string{"r items id=0 name=9", "r items id=1 name=8"})
	h.Exec("ALTER TABLE items CHANGE name title VARCHAR(9) NOT NULL")
	h.CrashAt("r items id=5")
	h.Compare(h.Take(), []string{"r items id=2 title=7", "r items id=3 title=6"})
	h.Exec("ALTER TABLE items DROP PRIMARY KEY, ADD PRIMARY KEY (title)")
	h.CrashAt("r items id=3")
	h.Compare(h.Take(), []string{"r items id=5 title=4", "r items id=4 title=5"})
	h.Exec("DELETE FROM items WHERE id > 0", "RENAME TABLE items TO goods")
	h.Props["skipped.operations"] = "d"
	h.Launch()
	h.Expect("r goods id=0 title=9")
}

// changesInWindow holds a chunk's query up after it has begun to read.
func changesInWindow(h *harness) {
	h.Exec("ALTER TABLE items ADD hidden INT", "INSERT INTO items VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 0), (4, 'd', 0), (5, 'e', 0)")
	h.Props["column.exclude.list"] = `.*\.hidden`
	h.Props["skip.messages.without.change"] = "true"
	h.Props["snapshot.mode"] = "no_data"
	h.StartServing()
	h.Exec("DO GET_LOCK('gate', 0)")
	h.Call("POST", "snapshot", `{"data-collections":["shop.items"],"additional-condition":"GET_LOCK('gate', 60 + id)"}`, 200)
	h.Await("the query", func() bool {
		return len(h.Query("SELECT 1 FROM information_schema.processlist WHERE state = 'User lock'")) > 0
	})
	h.Exec("UPDATE items SET hidden = 1 WHERE id = 1", "UPDATE items SET name = 'new' WHERE id = 2", "DELETE FROM items WHERE id = 3",
		"UPDATE items SET id = 0 WHERE id = 4", "DO RELEASE_LOCK('gate')")
	h.Expect("u items id=2 name=new", "d items id=3 name=c", "tombstone items id=3", "d items id=4 name=d", "tombstone items id=4",
		"c items id=0 name=d", "r items id=1 name=a", "r items id=5 name=e")
}

// wideRows fill a chunk's memory before its count of rows.
func wideRows(h *harness) {
	const count = 12
	h.Exec("ALTER TABLE items MODIFY name MEDIUMTEXT")
	var want []string
	for id := range count {
		h.Exec(fmt.Sprintf("INSERT INTO items VALUES (%d, REPEAT('x', 1 << 20))", id))
		want = append(want, fmt.Sprintf("r items id=%d name=%s", id, strings.Repeat("x", mysqltest.ShownLength)))
	}
	h.resumable("100")
	h.Props["snapshot.max.threads"] = "2"
	h.Start()
	h.Expect(want...)
	if !slices.ContainsFunc(h.Commits, func(c mysqltest.Commit) bool { return hasCursor(c.Offset) && c.Lines < count }) {
		h.Error("one chunk held all rows")
	}
}

func hasCursor(offset connect.SourceOffset) bool {
	queue, _ := offset["millrace_snapshot"].(string)
	return strings.Contains(queue, `"cursor"`)
}
