//go:build servers

package mysql_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
)

var snapshotScenarios = []scenario{
	{"writes during a locked snapshot", func(r *rig) { writesDuringSnapshot(r, true) }, anyServer},
	{"writes during a snapshot under table locks", func(r *rig) {
		r.useAccount("REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "SELECT, LOCK TABLES ON shop.*")
		writesDuringSnapshot(r, true)
		r.expectLog("refused the global lock")
	}, anyServer},
	{"writes during a snapshot without locks", func(r *rig) {
		r.props["snapshot.locking.mode"] = "none"
		writesDuringSnapshot(r, false)
	}, anyServer},
	{"DDL as an unlocked snapshot begins", ddlBeforeDefinitions, anyServer},
	{"DDL during a snapshot", ddlDuringSnapshot, anyServer},
	{"delete after an unfinished snapshot", unfinishedSnapshot, anyServer},
	{"chosen rows", chosenRows, anyServer},
	{"lost history", lostHistory, anyServer},
}

// writesDuringSnapshot counts up in a row. With exact, no count may come twice.
func writesDuringSnapshot(r *rig, exact bool) {
	const mostWrites = 20000
	r.exec("CREATE TABLE counter (n INT)", "INSERT INTO counter VALUES (0)")
	var writing sync.WaitGroup
	var enough atomic.Bool
	conn := r.db.Conn(r)
	writing.Go(func() {
		for i := 0; i < mostWrites && !enough.Load(); i++ {
			if _, err := conn.Execute("UPDATE shop.counter SET n = n + 1"); err != nil {
				r.Error(err)
				return
			}
		}
	})
	finish := func() { enough.Store(true); writing.Wait() }
	defer finish()
	r.start()
	finish()
	lines := r.drain()
	var read, next int
	_, err := fmt.Sscanf(lines[0], "r counter n=%d", &read)
	r.check(err)
	next = read + 1
	if !exact && len(lines) > 1 {
		_, err = fmt.Sscanf(lines[1], "u counter n=%d", &next)
		r.check(err)
	}
	var last int
	_, err = fmt.Sscan(r.db.Query(r, "SELECT n FROM shop.counter")[0][0], &last)
	r.check(err)
	var want []string
	for n := min(next, read+1); n <= last; n++ {
		want = append(want, fmt.Sprint("u counter n=", n))
	}
	r.compare(lines[1:], want)
}

// ddlBeforeDefinitions swaps two names between the snapshot's position and its reading of the definitions.
func ddlBeforeDefinitions(r *rig) {
	r.props["snapshot.locking.mode"] = "none"
	r.exec("CREATE TABLE pairs (a TEXT, b TEXT)", "LOCK TABLES pairs WRITE")
	r.launch()
	r.await("the snapshot's position", func() bool { return strings.Contains(locked(r.worker, r.log.String), "snapshot's position") })
	r.exec("INSERT INTO pairs VALUES ('a', 'b')", "ALTER TABLE pairs CHANGE a b TEXT, CHANGE b a TEXT", "UNLOCK TABLES")
	r.expectRetry("shop.pairs", "during the snapshot")
	r.start()
	lines := r.drain()
	if r.db.mariaDB && len(lines) > 1 { // Its lock does not hold back SHOW CREATE TABLE, so the first attempt may get as far as the rows.
		r.compare(lines, []string{"c pairs a=a b=b", "r pairs b=a a=b"})
	} else {
		r.compare(lines, []string{"r pairs b=a a=b"})
	}
}

// whenRowArrives calls act once, as the first record that starts with prefix is delivered.
func (r *rig) whenRowArrives(prefix string, act func() error) {
	done := false
	r.deliver = func(record *connect.Record) (string, error) {
		line := describe(record)
		if done || !strings.HasPrefix(line, prefix) {
			return line, nil
		}
		done = true
		return line, act()
	}
}

// fillItems gives the table more rows than one batch holds.
func (r *rig) fillItems() {
	r.exec("INSERT INTO items VALUES (1, 'pen'), (2, REPEAT('x', 40000)), (3, REPEAT('x', 40000)), (4, 'ink'), (5, 'cap')")
}

func ddlDuringSnapshot(r *rig) {
	r.fillItems()
	r.exec("CREATE TABLE pairs (a TEXT, b TEXT)", "INSERT INTO pairs VALUES ('a', 'b')")
	r.whenRowArrives("r items id=1", func() error {
		return r.db.Server().Exec(r.Context(), "ALTER TABLE shop.pairs CHANGE a b TEXT, CHANGE b a TEXT")
	})
	r.launch()
	r.expectRetry("shop.pairs")
	r.start()
	if lines := r.drain(); lines[len(lines)-1] != "r pairs b=a a=b" {
		r.Errorf("got %q", lines)
	}
}

func unfinishedSnapshot(r *rig) {
	r.fillItems()
	r.whenRowArrives("r items id=5", func() error { return errors.New("the worker died") })
	r.launch()
	r.expectFailure("the worker died")
	if lines := r.take(); len(lines) == 0 || lines[0] != "r items id=1 name=pen" {
		r.Fatalf("the first attempt gave %q", lines)
	}
	r.exec("DELETE FROM items WHERE id = 1", "UPDATE items SET name = 'short' WHERE id < 4")
	r.launch()
	r.expect("d items id=1 name=pen", "tombstone items id=1", "u items id=2 name=short", "u items id=3 name=short",
		"r items id=2 name=short", "r items id=3 name=short", "r items id=4 name=ink", "r items id=5 name=cap")
	r.stop()
	r.exec("INSERT INTO items VALUES (6, 'nib')")
	r.start()
	r.expect("c items id=6 name=nib")
}

func chosenRows(r *rig) {
	const key = "snapshot.select.statement.overrides"
	r.fillItems()
	r.props[key], r.props[key+".shop.items"] = "shop.items", "SELECT id FROM shop.items"
	r.launch()
	r.expectFailure("name", key+".shop.items")
	r.props[key+".shop.items"] = "SELECT name, id FROM shop.items WHERE name LIKE '%n%' -- the rest is too long;"
	r.launch()
	r.expect("r items id=1 name=pen", "r items id=4 name=ink")
}

func lostHistory(r *rig) {
	r.start()
	r.stop()
	r.history = nil
	r.exec("INSERT INTO items VALUES (1, 'pen')")
	r.launch()
	r.expectFailure("history", "snapshot.mode=recovery")
	r.props["snapshot.mode"] = "schema_only_recovery"
	r.start()
	r.expect("c items id=1 name=pen")
	r.stop()
	r.exec("INSERT INTO items VALUES (2, 'ink')")
	r.props["snapshot.mode"] = "initial"
	r.start()
	r.expect("c items id=2 name=ink")
}
