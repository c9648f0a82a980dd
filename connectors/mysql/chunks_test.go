//go:build servers

package mysql_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

var chunkScenarios = []scenario{
	{"resumable under writes, crashes and DDL", resumableUnderWrites, anyServer},
	{"a commit that the binlog is ahead of", func(r *rig) { r.resumable("10"); slowCommit(r) }, func(s server) bool { return !s.mariaDB }},
	{"such a commit as an unlocked snapshot begins", func(r *rig) { r.unlocked(); slowCommit(r) }, func(s server) bool { return !s.mariaDB }},
}

var rangeScenarios = []scenario{
	{"key ranges of a locked snapshot", func(r *rig) { keyRanges(r, "false") }, anyServer},
	{"key ranges of a resumable snapshot", func(r *rig) { keyRanges(r, "true") }, anyServer},
	{"writes during a parallel snapshot", parallelUnderWrites, anyServer},
	{"resuming, and a new key", resumingAndNewKey, anyServer},
	{"changes that do not stand for their row", changesInWindow, anyServer},
	{"wide rows", wideRows, anyServer},
	{"a long queue", longQueue, anyServer},
	{"a long queue within the offset", longInlineQueue, anyServer},
	{"a long queue and a lost history", longQueueWithoutHistory, anyServer},
	{"long lists of tables", longLists, anyServer},
	{"tables in the order of their rows", tablesByRows, anyServer},
	{"rate limit on a locked snapshot", func(r *rig) { rateLimit(r, "false", "PRIMARY KEY") }, anyServer},
	{"rate limit on chunks", func(r *rig) { rateLimit(r, "true", "PRIMARY KEY") }, anyServer},
	{"rate limit without a key", func(r *rig) { rateLimit(r, "true", "") }, anyServer},
}

// rateLimit has only a lower bound on time, which a slow machine cannot break.
func rateLimit(r *rig, resumable, key string) {
	const rows, rate = 2000, 1000
	r.exec("CREATE TABLE logs (id INT " + key + ", line TEXT)")
	r.insertEach("logs", rows, "$n, REPEAT('x', 1000)")
	r.props["millrace.snapshot.resumable"], r.props["snapshot.max.threads"] = resumable, "2"
	r.props["millrace.snapshot.max.rows.per.second"], r.props["incremental.snapshot.chunk.size"] = fmt.Sprint(rate), "100"
	var first, last time.Time
	r.deliver = func(record *connect.Record) (string, error) {
		last = time.Now()
		if first.IsZero() {
			first = last
		}
		return describe(record), nil
	}
	r.start()
	if lines := r.drain(); len(lines) != rows || last.Sub(first) < rows*time.Second/rate*8/10 {
		r.Errorf("%d rows of %d came within %v, under a limit of %d a second", len(lines), rows, last.Sub(first), rate)
	}
}

func (r *rig) resumable(chunk string) {
	r.props["millrace.snapshot.resumable"], r.props["incremental.snapshot.chunk.size"] = "true", chunk
}

// unlocked takes no lock.
func (r *rig) unlocked() { r.props["snapshot.locking.mode"] = "none" }

// crash loses the last few offsets, as a killed worker does.
func (r *rig) crash(lost int) {
	r.stop()
	r.commits = r.commits[:max(len(r.commits)-lost, 1)]
}

func resumableUnderWrites(r *rig) {
	const keys = 1500
	r.insertEach("items", keys, "$n, 'first'")
	r.exec("ALTER TABLE items ADD other VARCHAR(20) DEFAULT 'wrong'")
	r.useAccount("REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "SELECT ON shop.*")
	r.resumable("20")
	r.props["snapshot.max.threads"] = "2"
	m, finish := r.mirror(), r.keepWriting(keys)
	for round := 1; round <= 3; round++ {
		r.start()
		r.await("more rows", func() bool { return m.rowsRead() > round*keys/10 })
		r.exec(fmt.Sprintf("ALTER TABLE items MODIFY other VARCHAR(20) DEFAULT 'wrong' %s", []string{"AFTER name", "FIRST"}[round%2]))
		r.crash(round)
	}
	r.start()
	r.await("the snapshot to end", func() bool { return !r.isLoading(r.offset()) })
	finish()
	r.expectMirrored(m)
}

// slowCommit starts as a transaction is in the binlog, and no query can see it for another second.
func slowCommit(r *rig) {
	startDuringCommit(r, "sync_binlog", "1", "binlog_group_commit_sync_delay", "1000000")
}

// startDuringCommit takes the names and values of the settings that slow a commit down.
func startDuringCommit(r *rig, settings ...string) {
	r.exec("INSERT INTO items VALUES (1, 'old')")
	m, before, conn := r.mirror(), r.head(), r.db.Conn(r)
	for setting := range slices.Chunk(settings, 2) {
		r.setGlobal(setting[0], setting[1])
	}
	committed := make(chan error)
	go func() {
		_, err := conn.Execute("UPDATE shop.items SET name = 'new'")
		committed <- err
	}()
	for deadline := time.Now().Add(*patience); r.head()["pos"] == before["pos"] && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	r.start()
	r.check(<-committed)
	r.expectMirrored(m)
}

func keyRanges(r *rig, resumable string) {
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
		r.exec("CREATE TABLE " + name + " (n INT, " + table[0] + ")")
		r.insertEach(name, count, "$n, "+table[1])
		for n := range count {
			want = append(want, fmt.Sprint("r ", name, " n=", n))
		}
	}
	r.props["millrace.snapshot.resumable"], r.props["incremental.snapshot.chunk.size"], r.props["snapshot.max.threads"] = resumable, "3", "3"
	r.props["column.include.list"] = `.*\.n`
	r.start()
	r.compare(slices.Sorted(slices.Values(r.drain())), slices.Sorted(slices.Values(want)))
	r.call("GET", "snapshot", "", 200, `{"table":"shop.folded","state":"done","rows":40,"percent":100,"seconds_left":0}`)
	if r.metric("millrace_mysql_snapshot_rows", "table", "shop.keyless") != count || r.metric("millrace_mysql_snapshot_progress_ratio", "table", "shop.wide") != 1 {
		r.Errorf("the series are %v", r.series)
	}
}

func parallelUnderWrites(r *rig) {
	const keys, rate = 600, 3000
	r.insertEach("items", keys, "$n, REPEAT('x', 1000)")
	r.props["incremental.snapshot.chunk.size"], r.props["snapshot.max.threads"] = "10", "3"
	r.props["millrace.snapshot.max.rows.per.second"] = fmt.Sprint(rate)
	m, finish := r.mirror(), r.keepWriting(keys)
	r.start()
	finish()
	r.expectMirrored(m)
}

// stopAfter ends the task as a row arrives, so that its chunk's offset is never stored.
func (r *rig) stopAfter(line string) {
	r.whenRowArrives(line, func() error { return errors.New("the worker died") })
	r.launch()
	r.expectFailure("the worker died")
}

func resumingAndNewKey(r *rig) {
	r.insertEach("items", 6, "$n, 9 - $n")
	r.resumable("2")
	r.props["snapshot.mode"] = "always"
	r.stopAfter("r items id=3")
	r.compare(r.take(), []string{"r items id=0 name=9", "r items id=1 name=8"})
	r.exec("ALTER TABLE items CHANGE name title VARCHAR(9) NOT NULL")
	r.stopAfter("r items id=5")
	r.compare(r.take(), []string{"r items id=2 title=7", "r items id=3 title=6"})
	r.exec("ALTER TABLE items DROP PRIMARY KEY, ADD PRIMARY KEY (title)")
	r.stopAfter("r items id=3")
	r.compare(r.take(), []string{"r items id=5 title=4", "r items id=4 title=5"})
	r.exec("DELETE FROM items WHERE id > 0", "RENAME TABLE items TO goods")
	r.props["skipped.operations"] = "d"
	r.launch()
	r.expect("r goods id=0 title=9")
}

// changesInWindow holds a chunk's query up after it has begun to read.
func changesInWindow(r *rig) {
	r.exec("ALTER TABLE items ADD hidden INT", "INSERT INTO items VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 0), (4, 'd', 0), (5, 'e', 0)")
	r.props["column.exclude.list"], r.props["skip.messages.without.change"], r.props["snapshot.mode"] = `.*\.hidden`, "true", "no_data"
	r.startServing()
	r.exec("DO GET_LOCK('gate', 0)")
	r.call("POST", "snapshot", `{"data-collections":["shop.items"],"additional-condition":"GET_LOCK('gate', 60 + id)"}`, 200)
	r.await("the query", func() bool {
		return len(r.db.Query(r, "SELECT 1 FROM information_schema.processlist WHERE state = 'User lock'")) > 0
	})
	r.exec("UPDATE items SET hidden = 1 WHERE id = 1", "UPDATE items SET name = 'new' WHERE id = 2", "DELETE FROM items WHERE id = 3",
		"UPDATE items SET id = 0 WHERE id = 4", "DO RELEASE_LOCK('gate')")
	r.expect("u items id=2 name=new", "d items id=3 name=c", "tombstone items id=3", "d items id=4 name=d", "tombstone items id=4",
		"c items id=0 name=d", "r items id=1 name=a", "r items id=5 name=e")
}

// wideRows fill a chunk's memory before its count of rows.
func wideRows(r *rig) {
	const count = 12
	r.exec("ALTER TABLE items MODIFY name MEDIUMTEXT")
	var want []string
	for id := range count {
		r.exec(fmt.Sprintf("INSERT INTO items VALUES (%d, REPEAT('x', 1 << 20))", id))
		want = append(want, fmt.Sprintf("r items id=%d name=%s", id, strings.Repeat("x", shownLength)))
	}
	r.resumable("100")
	r.props["snapshot.max.threads"] = "2"
	r.start()
	r.expect(want...)
	if !slices.ContainsFunc(r.commits, func(c commit) bool { return hasCursor(c.offset) && c.lines < count }) {
		r.Error("one chunk held all rows")
	}
}

func hasCursor(offset connect.SourceOffset) bool {
	queue, _ := offset["millrace_snapshot"].(string)
	return strings.Contains(queue, `"cursor"`)
}
