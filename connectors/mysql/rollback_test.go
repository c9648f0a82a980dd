//go:build servers

package mysql_test

import (
	"fmt"
	"strings"
)

var rollbackScenarios = []scenario{
	{"rolled-back rows", undoneRows, allowsTemporaryTables},
	{"rolled-back rows of a large transaction", undoneRowsOfALargeTransaction, allowsTemporaryTables},
	{"rolled-back rows of an XA transaction", undoneRowsOfXA, func(s server) bool { return allowsTemporaryTables(s) && !isMySQL8(s) }},
	{"rows undone beside a MyISAM change", undoneBesideMyISAM, func(s server) bool { return !s.gtids || s.mariaDB }},
}

// allowsTemporaryTables leaves out MySQL 5.7 with GTIDs, which refuses them in a transaction.
func allowsTemporaryTables(s server) bool { return s.release != 57 || !s.gtids }

// beyondUndoing makes MySQL 5.7 and MariaDB log the rows that a rollback undoes.
func (r *rig) beyondUndoing() {
	r.exec("CREATE TEMPORARY TABLE scratch (id INT)", "DROP TEMPORARY TABLE scratch")
}

func (r *rig) insertItem(id int, name string) {
	r.exec(fmt.Sprintf("INSERT INTO items VALUES (%d, '%s')", id, name))
}

func undoneRows(r *rig) {
	r.start()
	r.exec("BEGIN")
	r.insertItem(1, "undone")
	r.beyondUndoing()
	r.exec("ROLLBACK", "BEGIN", "SAVEPOINT `the start`")
	r.insertItem(2, "undone")
	r.beyondUndoing()
	r.exec("ROLLBACK TO `The Start`")
	r.insertItem(3, "kept")
	r.exec("SAVEPOINT a")
	r.insertItem(4, "kept")
	r.exec("SAVEPOINT a")
	r.insertItem(5, "undone")
	r.exec("SAVEPOINT b")
	r.insertItem(6, "undone")
	r.exec("ROLLBACK TO b")
	r.insertItem(7, "undone")
	r.exec("ROLLBACK TO a")
	r.insertItem(8, "kept")
	r.exec("COMMIT")
	r.expect("c items id=3 name=kept", "c items id=4 name=kept", "c items id=8 name=kept")
}

// undoneRowsOfALargeTransaction also starts again from inside the transaction.
func undoneRowsOfALargeTransaction(r *rig) {
	r.start()
	var want []string
	insert := func(first, last int) {
		for id := first; id <= last; id++ {
			r.exec(fmt.Sprintf("INSERT INTO items VALUES (%d, REPEAT('x', 60000))", id))
		}
	}
	r.exec("BEGIN")
	insert(1, 5)
	r.exec("SAVEPOINT here")
	insert(6, 100)
	r.beyondUndoing()
	r.exec("ROLLBACK TO here")
	insert(101, 101)
	r.exec("COMMIT")
	for _, id := range []int{1, 2, 3, 4, 5, 101} {
		want = append(want, fmt.Sprintf("c items id=%d name=%s", id, strings.Repeat("x", shownLength)))
	}
	r.expect(want...)
	r.stop()
	for _, c := range r.commits {
		if c.offset["event"] != nil && c.lines < len(want) {
			r.store(c.offset, nil)
			r.start()
			r.expect(want[c.lines:]...)
			r.stop()
		}
	}
}

func undoneRowsOfXA(r *rig) {
	r.start()
	r.exec("XA START 'x'")
	r.insertItem(1, "kept")
	r.exec("SAVEPOINT here")
	r.insertItem(2, "undone")
	r.beyondUndoing()
	r.exec("ROLLBACK TO here", "XA END 'x'", "XA PREPARE 'x'", "XA COMMIT 'x'", "XA START 'y'")
	r.insertItem(3, "undone")
	r.beyondUndoing()
	r.exec("XA END 'y'", "XA ROLLBACK 'y'")
	r.insertItem(4, "kept")
	r.expect("c items id=1 name=kept", "c items id=4 name=kept")
}

func undoneBesideMyISAM(r *rig) {
	r.exec("CREATE TABLE plain (id INT) ENGINE=MyISAM")
	r.start()
	r.exec("BEGIN", "INSERT INTO items VALUES (1, 'kept')", "SAVEPOINT here", "INSERT INTO items VALUES (2, 'undone')",
		"INSERT INTO plain VALUES (1)", "CREATE TEMPORARY TABLE scratch (id INT)", "ROLLBACK TO here", "COMMIT")
	r.expect("c plain id=1", "c items id=1 name=kept")
}
