//go:build servers

package mysql_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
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

// restartAnywhere restarts from random offsets, and wants exactly the records that followed each.
func restartAnywhere(h *harness) {
	random := rand.New(rand.NewPCG(uint64(h.db.release), 1))
	h.Props["provide.transaction.metadata"] = "true"
	if h.db.mariaDB { // As in Debezium, BEGIN has the time of the event before it, which a restart does not read.
		h.Deliver = func(record *connect.Record) (string, error) {
			line := mysqltest.Describe(record)
			if strings.Contains(line, "status=BEGIN") {
				line, _, _ = strings.Cut(line, " ts_ms=")
			}
			return line, nil
		}
	}
	h.Exec("CREATE TABLE plain (id INT PRIMARY KEY, name TEXT) ENGINE=MyISAM", "CREATE TABLE pairs (a TEXT, b TEXT)")
	h.Start()
	h.Stop() // A task that lags fills its batches, which then end anywhere.
	h.writeHistory(random)
	h.Start()
	all, commits, history := h.Drain(), h.Commits, h.History.Records
	h.Stop()
	inside := 0
	for _, i := range random.Perm(len(commits) - 1)[:min(*restarts, len(commits)-1)] {
		c := commits[i]
		if c.Offset["snapshot"] != nil {
			continue
		}
		if c.Offset["event"] != nil || c.Offset["millrace_event"] != nil {
			inside++
		}
		// The history may have run ahead of the offset by any amount.
		h.History.Records = slices.Clone(history[:c.History+random.IntN(len(history)-c.History+1)])
		h.Logf("from %v", c.Offset)
		h.Store(c.Offset, nil)
		h.Start()
		h.Expect(all[c.Lines:]...)
		h.Stop()
	}
	if inside == 0 {
		h.Error("no offset lay inside a transaction")
	}
}

func (h *harness) writeHistory(random *rand.Rand) {
	id := 0
	change := func(table string) {
		for range 1 + random.IntN(3) {
			rows := fmt.Sprintf("(%d, 'first')", id)
			for range random.IntN(30) {
				id++
				rows += fmt.Sprintf(", (%d, REPEAT('x', %d))", id, random.IntN(3000))
			}
			id++
			h.Exec("INSERT INTO "+table+" VALUES "+rows, fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, random.IntN(id)))
		}
	}
	steps := []func(){
		func() { h.Exec("BEGIN"); change("items"); h.Exec("INSERT INTO pairs VALUES ('1', '2')", "COMMIT") },
		func() { change("plain") },
		func() {
			h.Exec("ALTER TABLE pairs CHANGE a b TEXT, CHANGE b a TEXT", "INSERT INTO pairs VALUES ('1', '2')")
		},
		func() { h.Exec("FLUSH BINARY LOGS") },
		func() {
			h.Exec("XA START 'x'")
			change("items")
			h.Exec("XA END 'x'", "XA PREPARE 'x'", "XA COMMIT 'x'")
		},
		func() { h.Exec("XA START 'x'"); change("items"); h.Exec("XA END 'x'", "XA COMMIT 'x' ONE PHASE") },
		func() { h.Exec("SET binlog_transaction_compression = NOT @@binlog_transaction_compression") },
	}
	if !isMySQL8(h.db) {
		steps = steps[:len(steps)-1]
	}
	for range 3 {
		for _, i := range random.Perm(len(steps)) {
			steps[i]()
		}
	}
	h.Exec("INSERT INTO pairs VALUES ('last', 'row')")
}

func offsetInsideEvent(h *harness) {
	h.Exec("INSERT INTO items VALUES (1, 'pen'), (2, 'ink'), (3, 'cap')")
	h.Start()
	h.Drain()
	h.Stop()
	start := h.Head()
	h.Exec("UPDATE items SET name = 'new', id = IF(id = 2, 9, id)")
	begin := h.Query(fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d", start["file"], start["pos"]))[1][1]
	all := []string{"d items id=2 name=ink", "tombstone items id=2", "c items id=9 name=new", "u items id=3 name=new"}
	debezium := connect.SourceOffset{"file": start["file"], "pos": begin, "gtids": h.LastOffset()["gtids"], "event": int64(2), "ts_sec": int64(1)}
	for row, want := range map[int64][]string{1: all, 2: all, 3: nil} {
		h.Store(debezium, connect.SourceOffset{"row": row})
		h.Start()
		h.Expect(want...)
		h.Stop()
	}
}

func (h *harness) purge() {
	h.Exec("FLUSH BINARY LOGS")
	h.Await("the purge", func() bool { // The server keeps a file for a moment after its reader has left.
		h.Exec("FLUSH BINARY LOGS", fmt.Sprintf("PURGE BINARY LOGS TO '%s'", h.Head()["file"]))
		return len(h.Query("SHOW BINARY LOGS")) <= 2
	})
}

func purgedBinlog(h *harness) {
	h.Start()
	h.Stop()
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.purge()
	h.Launch()
	h.ExpectFailure("purged", "snapshot.mode=when_needed", "millrace reset capture")
	h.Props["snapshot.mode"] = "when_needed"
	h.Start()
	h.Exec("INSERT INTO items VALUES (2, 'ink')")
	h.Expect("r items id=1 name=pen", "c items id=2 name=ink")
	h.ExpectWarning("binlog_gap", "")
}

// foreignOffset is a failover without GTIDs, to a server that has a file of the same name.
func foreignOffset(h *harness) {
	h.Start()
	h.Stop()
	h.SetGlobal("server_id", "77")
	h.Launch()
	h.ExpectFailure("is server 77", "Without GTIDs")
}

func startOfBinlog(h *harness) {
	h.Exec("DROP DATABASE shop")
	h.purge()
	h.Exec("CREATE DATABASE shop", "CREATE TABLE shop.t (id INT)", "INSERT INTO shop.t VALUES (1)")
	h.Props["snapshot.mode"] = "never"
	h.Start()
	h.Expect("c t id=1")
}
