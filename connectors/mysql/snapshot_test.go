//go:build servers

package mysql_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
)

var snapshotScenarios = []scenario{
	{"writes during a locked snapshot", func(h *harness) { writesDuringSnapshot(h, true) }, anyServer},
	{"writes during a snapshot under table locks", func(h *harness) {
		h.UseAccount("REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "SELECT, LOCK TABLES ON shop.*")
		writesDuringSnapshot(h, true)
		h.ExpectLog("refused the global lock")
	}, anyServer},
	{"writes during a snapshot without locks", func(h *harness) {
		h.Props["snapshot.locking.mode"] = "none"
		writesDuringSnapshot(h, false)
	}, anyServer},
	{"DDL as an unlocked snapshot begins", ddlBeforeDefinitions, anyServer},
	{"DDL during a snapshot", ddlDuringSnapshot, anyServer},
	{"delete after an unfinished snapshot", unfinishedSnapshot, anyServer},
	{"chosen rows", chosenRows, anyServer},
	{"lost history", lostHistory, anyServer},
}

// writesDuringSnapshot keeps incrementing a counter in one row. With exact, no value may be delivered twice.
func writesDuringSnapshot(h *harness, exact bool) {
	const mostWrites = 20000
	h.Exec("CREATE TABLE counter (n INT)", "INSERT INTO counter VALUES (0)")
	var writing sync.WaitGroup
	var enough atomic.Bool
	conn := h.db.Conn(h)
	writing.Go(func() {
		for i := 0; i < mostWrites && !enough.Load(); i++ {
			if _, err := conn.Execute("UPDATE shop.counter SET n = n + 1"); err != nil {
				h.Error(err)
				return
			}
		}
	})
	finish := func() { enough.Store(true); writing.Wait() }
	defer finish()
	h.Start()
	finish()
	lines := h.Drain()
	var read, next int
	_, err := fmt.Sscanf(lines[0], "r counter n=%d", &read)
	h.Check(err)
	next = read + 1
	if !exact && len(lines) > 1 {
		_, err = fmt.Sscanf(lines[1], "u counter n=%d", &next)
		h.Check(err)
	}
	var last int
	_, err = fmt.Sscan(h.Query("SELECT n FROM shop.counter")[0][0], &last)
	h.Check(err)
	var want []string
	for n := min(next, read+1); n <= last; n++ {
		want = append(want, fmt.Sprint("u counter n=", n))
	}
	h.Compare(lines[1:], want)
}

// ddlBeforeDefinitions swaps two names between the snapshot's position and its reading of the definitions.
func ddlBeforeDefinitions(h *harness) {
	h.Props["snapshot.locking.mode"] = "none"
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)", "LOCK TABLES pairs WRITE")
	h.Launch()
	h.Await("the snapshot's position", func() bool { return strings.Contains(h.LogText(), "snapshot's position") })
	h.Exec("INSERT INTO pairs VALUES ('a', 'b')", "ALTER TABLE pairs CHANGE a b TEXT, CHANGE b a TEXT", "UNLOCK TABLES")
	h.ExpectRetry("shop.pairs", "during the snapshot")
	h.Start()
	lines := h.Drain()
	if len(lines) > 1 { // Before MySQL 8, the lock may let SHOW CREATE TABLE pass, and the first attempt then gets as far as the rows.
		h.Compare(lines, []string{"c pairs a=a b=b", "r pairs b=a a=b"})
	} else {
		h.Compare(lines, []string{"r pairs b=a a=b"})
	}
}

// fillItems gives the table more rows than one batch holds.
func (h *harness) fillItems() {
	h.Exec("INSERT INTO items VALUES (1, 'pen'), (2, REPEAT('x', 40000)), (3, REPEAT('x', 40000)), (4, 'ink'), (5, 'cap')")
}

func ddlDuringSnapshot(h *harness) {
	h.fillItems()
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)", "INSERT INTO pairs VALUES ('a', 'b')")
	h.WhenLineArrives("r items id=1", func() error {
		return h.db.Server().Exec(h.Context(), "ALTER TABLE shop.pairs CHANGE a b TEXT, CHANGE b a TEXT")
	})
	h.Launch()
	h.ExpectRetry("shop.pairs")
	h.Start()
	if lines := h.Drain(); lines[len(lines)-1] != "r pairs b=a a=b" {
		h.Errorf("got %q", lines)
	}
}

func unfinishedSnapshot(h *harness) {
	h.fillItems()
	h.WhenLineArrives("r items id=5", func() error { return errors.New("the worker died") })
	h.Launch()
	h.ExpectFailure("the worker died")
	if lines := h.Take(); len(lines) == 0 || lines[0] != "r items id=1 name=pen" {
		h.Fatalf("the first attempt gave %q", lines)
	}
	h.Exec("DELETE FROM items WHERE id = 1", "UPDATE items SET name = 'short' WHERE id < 4")
	h.Launch()
	h.Expect("d items id=1 name=pen", "tombstone items id=1", "u items id=2 name=short", "u items id=3 name=short",
		"r items id=2 name=short", "r items id=3 name=short", "r items id=4 name=ink", "r items id=5 name=cap")
	h.Stop()
	h.Exec("INSERT INTO items VALUES (6, 'nib')")
	h.Start()
	h.Expect("c items id=6 name=nib")
}

func chosenRows(h *harness) {
	const key = "snapshot.select.statement.overrides"
	h.fillItems()
	h.Props[key] = "shop.items"
	h.Props[key+".shop.items"] = "SELECT id FROM shop.items"
	h.Launch()
	h.ExpectFailure("name", key+".shop.items")
	h.Props[key+".shop.items"] = "SELECT name, id FROM shop.items WHERE name LIKE '%n%' -- the rest is too long;"
	h.Launch()
	h.Expect("r items id=1 name=pen", "r items id=4 name=ink")
}

func lostHistory(h *harness) {
	h.Start()
	h.Stop()
	h.History.Records = nil
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Launch()
	h.ExpectFailure("history", "snapshot.mode=recovery")
	h.Props["snapshot.mode"] = "schema_only_recovery"
	h.Start()
	h.Expect("c items id=1 name=pen")
	h.Stop()
	h.Exec("INSERT INTO items VALUES (2, 'ink')")
	h.Props["snapshot.mode"] = "initial"
	h.Start()
	h.Expect("c items id=2 name=ink")
}
