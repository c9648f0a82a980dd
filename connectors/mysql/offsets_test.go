//go:build servers

package mysql_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

var offsetScenarios = []scenario{
	{"restart at any offset", restartAnywhere, anyServer},
	{"Debezium's offset inside a rows event", offsetInsideEvent, isMySQL8},
	{"rewind by file and position", rewindByPosition, anyServer},
	{"rewind by GTIDs", rewindByGTIDs, hasGTIDs},
	{"position that disagrees with the GTIDs", disagreeingOffset, hasGTIDs},
	{"misplaced position", misplacedOffset, anyServer},
	{"jump over DDL", jumpOverDDL, anyServer},
	{"jump over purged DDL", jumpOverPurgedDDL, anyServer},
	{"rewind with DDL ahead and a purged history", rewindBeforeUnreadDDL, anyServer},
	{"rewind to between two snapshots", rewindBetweenSnapshots, anyServer},
	{"purged binlog", purgedBinlog, anyServer},
	{"offset of another server", foreignOffset, func(s server) bool { return !s.gtids }},
	{"start of the binlog", startOfBinlog, anyServer},
}

// restartAnywhere wants each offset to lead to just the records that followed it.
func restartAnywhere(r *rig) {
	random := rand.New(rand.NewPCG(uint64(r.db.release), 1))
	r.props["provide.transaction.metadata"] = "true"
	if r.db.mariaDB { // As in Debezium, BEGIN has the time of the event before it, which a restart does not read.
		r.deliver = func(record *connect.Record) (string, error) {
			line := describe(record)
			if strings.Contains(line, "status=BEGIN") {
				line, _, _ = strings.Cut(line, " ts_ms=")
			}
			return line, nil
		}
	}
	r.exec("CREATE TABLE plain (id INT PRIMARY KEY, name TEXT) ENGINE=MyISAM", "CREATE TABLE pairs (a TEXT, b TEXT)")
	r.start()
	r.stop() // A task that lags fills its batches, which then end anywhere.
	r.writeHistory(random)
	r.start()
	all, commits, history := r.drain(), r.commits, r.history
	r.stop()
	inside := 0
	for _, i := range random.Perm(len(commits) - 1)[:min(*restarts, len(commits)-1)] {
		c := commits[i]
		if c.offset["snapshot"] != nil {
			continue
		}
		if c.offset["event"] != nil || c.offset["millrace_event"] != nil {
			inside++
		}
		// The history may have run ahead of the offset by any amount.
		r.history = slices.Clone(history[:c.history+random.IntN(len(history)-c.history+1)])
		r.Logf("from %v", c.offset)
		r.store(c.offset, nil)
		r.start()
		r.expect(all[c.lines:]...)
		r.stop()
	}
	if inside == 0 {
		r.Error("no offset lay inside a transaction")
	}
}

func (r *rig) writeHistory(random *rand.Rand) {
	id := 0
	change := func(table string) {
		for range 1 + random.IntN(3) {
			rows := fmt.Sprintf("(%d, 'first')", id)
			for range random.IntN(30) {
				id++
				rows += fmt.Sprintf(", (%d, REPEAT('x', %d))", id, random.IntN(3000))
			}
			id++
			r.exec("INSERT INTO "+table+" VALUES "+rows, fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, random.IntN(id)))
		}
	}
	steps := []func(){
		func() { r.exec("BEGIN"); change("items"); r.exec("INSERT INTO pairs VALUES ('1', '2')", "COMMIT") },
		func() { change("plain") },
		func() {
			r.exec("ALTER TABLE pairs CHANGE a b TEXT, CHANGE b a TEXT", "INSERT INTO pairs VALUES ('1', '2')")
		},
		func() { r.exec("FLUSH BINARY LOGS") },
		func() {
			r.exec("XA START 'x'")
			change("items")
			r.exec("XA END 'x'", "XA PREPARE 'x'", "XA COMMIT 'x'")
		},
		func() { r.exec("XA START 'x'"); change("items"); r.exec("XA END 'x'", "XA COMMIT 'x' ONE PHASE") },
		func() { r.exec("SET binlog_transaction_compression = NOT @@binlog_transaction_compression") },
	}
	if !isMySQL8(r.db) {
		steps = steps[:len(steps)-1]
	}
	for range 3 {
		for _, i := range random.Perm(len(steps)) {
			steps[i]()
		}
	}
	r.exec("INSERT INTO pairs VALUES ('last', 'row')")
}

func offsetInsideEvent(r *rig) {
	r.exec("INSERT INTO items VALUES (1, 'pen'), (2, 'ink'), (3, 'cap')")
	r.start()
	r.drain()
	r.stop()
	start := r.head()
	r.exec("UPDATE items SET name = 'new', id = IF(id = 2, 9, id)")
	begin := r.db.Query(r, fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d", start["file"], start["pos"]))[1][1]
	all := []string{"d items id=2 name=ink", "tombstone items id=2", "c items id=9 name=new", "u items id=3 name=new"}
	debezium := connect.SourceOffset{"file": start["file"], "pos": begin, "gtids": r.offset()["gtids"], "event": int64(2), "ts_sec": int64(1)}
	for row, want := range map[int64][]string{1: all, 2: all, 3: nil} {
		r.store(debezium, connect.SourceOffset{"row": row})
		r.start()
		r.expect(want...)
		r.stop()
	}
}

// captureRename leaves the task stopped after a column's rename, and returns the offset from before it.
func (r *rig) captureRename() connect.SourceOffset {
	r.start()
	r.exec("INSERT INTO items VALUES (1, 'pen')")
	r.drain()
	before := r.offset()
	r.exec("INSERT INTO items VALUES (2, 'ink')", "ALTER TABLE items CHANGE name title TEXT", "FLUSH BINARY LOGS",
		"INSERT INTO items VALUES (3, 'cap')")
	r.expect(afterRewind...)
	r.stop()
	return before
}

var afterRewind = []string{"c items id=2 name=ink", "c items id=3 title=cap"}

func (r *rig) expectRewind(offset, edits connect.SourceOffset) {
	r.Helper()
	r.store(offset, edits)
	r.start()
	r.expect(afterRewind...)
	r.stop()
}

func rewindByPosition(r *rig) {
	before := r.captureRename()
	latest := r.offset()
	r.expectRewind(connect.SourceOffset{"file": before["file"], "pos": before["pos"]}, nil)
	r.expectLog("reading the binlog", fmt.Sprint(before["file"], ":", before["pos"]))
	r.expectRewind(latest, connect.SourceOffset{
		"file": before["file"], "pos": fmt.Sprint(before["pos"]), "gtids": nil, "event": int64(2), "row": int64(1),
	})
	r.exec("INSERT INTO items VALUES (4, 'nib')")
	r.start() // The history now holds the rename more than once.
	r.expect("c items id=4 title=nib")
}

func rewindByGTIDs(r *rig) {
	before := r.captureRename()
	latest := r.offset()
	r.expectRewind(connect.SourceOffset{"gtids": before["gtids"]}, nil)
	r.expectRewind(latest, connect.SourceOffset{"gtids": before["gtids"]})
	r.expectRewind(latest, connect.SourceOffset{"gtids": before["gtids"], "file": before["file"], "pos": before["pos"]})
}

func disagreeingOffset(r *rig) {
	before := r.captureRename()
	r.store(r.offset(), connect.SourceOffset{"file": before["file"], "pos": before["pos"]})
	r.launch()
	r.expectFailure("disagrees", `remove "gtids"`)
}

func misplacedOffset(r *rig) {
	r.props["snapshot.mode"] = "when_needed"
	r.start()
	r.stop()
	start := r.head()
	r.exec("INSERT INTO items VALUES (1, 'pen')")
	events := r.db.Query(r, fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d", start["file"], start["pos"]))
	rowsEvent := events[len(events)-2][1]
	for _, pos := range []any{rowsEvent, start["pos"].(int64) + 1} {
		r.store(start, connect.SourceOffset{"pos": pos})
		r.launch()
		r.expectFailure("inside a transaction", fmt.Sprint(`set "pos" to `, start["pos"]))
	}
	r.store(start, connect.SourceOffset{"pos": nil, "position": start["pos"]})
	r.launch()
	r.expectFailure(`"position" must be spelled "pos"`)
	r.store(start, connect.SourceOffset{"pos": int64(4)})
	r.launch()
	r.expectFailure("begins after the offset")
}

// jumpOverDDL moves the offset past a statement that the history has never seen.
func jumpOverDDL(r *rig) {
	r.exec("CREATE TABLE pairs (b TEXT, a TEXT)")
	r.start()
	r.exec(swapNames) // The history ends with it, and must not apply it twice.
	r.drain()
	r.stop()
	r.exec("INSERT INTO pairs VALUES ('0', '0')", swapNames, "FLUSH BINARY LOGS", "CREATE TABLE fresh (n INT)")
	r.store(r.head(), nil)
	r.exec("INSERT INTO pairs VALUES ('b', 'a')", "ALTER TABLE pairs CHANGE a c TEXT", "INSERT INTO fresh VALUES (1)")
	r.start()
	r.expect("c pairs b=b a=a", "c fresh n=1")
	r.stop()
	r.exec("INSERT INTO pairs VALUES ('b', 'c')")
	r.start()
	r.expect("c pairs b=b c=c")
}

const swapNames = "ALTER TABLE pairs CHANGE a b TEXT, CHANGE b a TEXT"

func jumpOverPurgedDDL(r *rig) {
	r.exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	r.start()
	r.stop()
	r.exec(swapNames)
	r.purge()
	r.store(r.head(), nil)
	r.exec("INSERT INTO pairs VALUES ('b', 'a')")
	r.launch()
	r.expectFailure("shop.pairs", "snapshot.mode=recovery")
	r.props["snapshot.mode"] = "recovery"
	r.start()
	r.expect("c pairs b=b a=a")
}

func rewindBeforeUnreadDDL(r *rig) {
	r.exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	r.start()
	r.stop()
	r.exec("INSERT INTO pairs VALUES ('0', '0')")
	r.purge()
	r.store(r.head(), nil)
	r.exec("INSERT INTO pairs VALUES ('a', 'b')", swapNames, "INSERT INTO pairs VALUES ('b', 'a')")
	r.start()
	r.expect("c pairs a=a b=b", "c pairs b=b a=a")
}

// rewindBetweenSnapshots goes back to either side of DDL that only the second snapshot has shown.
func rewindBetweenSnapshots(r *rig) {
	r.exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	r.start()
	r.stop()
	before := r.head()
	r.exec(swapNames)
	after := r.head()
	r.exec("INSERT INTO pairs VALUES ('b', 'a')")
	r.commits = nil
	r.start()
	r.exec("ALTER TABLE pairs CHANGE a c TEXT", "INSERT INTO pairs VALUES ('b', 'c')")
	r.expect("r pairs b=b a=a", "c pairs b=b c=c")
	r.stop()
	history, want := r.history, []string{"c pairs b=b a=a", "c pairs b=b c=c"}
	for _, offset := range []connect.SourceOffset{after, before} {
		r.history = slices.Clone(history)
		r.store(offset, nil)
		r.start()
		r.expect(want...)
		r.stop()
		r.exec("INSERT INTO pairs VALUES ('b', 'c')")
		want = append(want, "c pairs b=b c=c")
		r.start()
		r.expect("c pairs b=b c=c")
		r.stop()
	}
}

func (r *rig) purge() {
	r.exec("FLUSH BINARY LOGS")
	r.await("the purge", func() bool { // The server keeps a file for a moment after its reader has left.
		r.exec("FLUSH BINARY LOGS", fmt.Sprintf("PURGE BINARY LOGS TO '%s'", r.head()["file"]))
		return len(r.db.Query(r, "SHOW BINARY LOGS")) <= 2
	})
}

func purgedBinlog(r *rig) {
	r.start()
	r.stop()
	r.exec("INSERT INTO items VALUES (1, 'pen')")
	r.purge()
	r.launch()
	r.expectFailure("purged", "snapshot.mode=when_needed", "DELETE /connectors/capture/offsets")
	r.props["snapshot.mode"] = "when_needed"
	r.start()
	r.exec("INSERT INTO items VALUES (2, 'ink')")
	r.expect("r items id=1 name=pen", "c items id=2 name=ink")
	r.expectWarning("binlog_gap", "")
}

// foreignOffset is a failover without GTIDs, to a server that has a file of the same name.
func foreignOffset(r *rig) {
	r.start()
	r.stop()
	r.setGlobal("server_id", "77")
	r.launch()
	r.expectFailure("is server 77", "Without GTIDs")
}

func startOfBinlog(r *rig) {
	r.exec("DROP DATABASE shop")
	r.purge()
	r.exec("CREATE DATABASE shop", "CREATE TABLE shop.t (id INT)", "INSERT INTO shop.t VALUES (1)")
	r.props["snapshot.mode"] = "never"
	r.start()
	r.expect("c t id=1")
}
