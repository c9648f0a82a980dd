//go:build servers

package mysql_test

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

var rollbackScenarios = []scenario{
	{"rolled-back rows", undoneRows, allowsTemporaryTables},
	{"rolled-back rows of a large transaction", undoneRowsOfALargeTransaction, allowsTemporaryTables},
	{"rolled-back rows of an XA transaction", undoneRowsOfXA, func(s server) bool { return allowsTemporaryTables(s) && !isMySQL8(s) }},
	{"rows undone beside a MyISAM change", undoneBesideMyISAM, func(s server) bool { return !s.gtids || s.mariaDB }},
}

// allowsTemporaryTables leaves out MySQL 5.7 with GTIDs, which refuses them in a transaction.
func allowsTemporaryTables(s server) bool { return s.release != 57 || !s.gtids }

// useTemporaryTable does something that a rollback cannot undo, so MySQL 5.7 and MariaDB log the rows that it does undo.
func (h *harness) useTemporaryTable() {
	h.Exec("CREATE TEMPORARY TABLE scratch (id INT)", "DROP TEMPORARY TABLE scratch")
}

func (h *harness) insertItem(id int, name string) {
	h.Exec(fmt.Sprintf("INSERT INTO items VALUES (%d, '%s')", id, name))
}

func undoneRows(h *harness) {
	h.Start()
	h.Exec("BEGIN")
	h.insertItem(1, "undone")
	h.useTemporaryTable()
	h.Exec("ROLLBACK", "BEGIN", "SAVEPOINT `the start`")
	h.insertItem(2, "undone")
	h.useTemporaryTable()
	h.Exec("ROLLBACK TO `The Start`")
	h.insertItem(3, "kept")
	h.Exec("SAVEPOINT a")
	h.insertItem(4, "kept")
	h.Exec("SAVEPOINT a")
	h.insertItem(5, "undone")
	h.Exec("SAVEPOINT b")
	h.insertItem(6, "undone")
	h.Exec("ROLLBACK TO b")
	h.insertItem(7, "undone")
	h.Exec("ROLLBACK TO a")
	h.insertItem(8, "kept")
	h.Exec("COMMIT")
	h.Expect("c items id=3 name=kept", "c items id=4 name=kept", "c items id=8 name=kept")
}

// undoneRowsOfALargeTransaction also starts again from inside the transaction.
func undoneRowsOfALargeTransaction(h *harness) {
	h.Start()
	var want []string
	insert := func(first, last int) {
		for id := first; id <= last; id++ {
			h.Exec(fmt.Sprintf("INSERT INTO items VALUES (%d, REPEAT('x', 60000))", id))
		}
	}
	h.Exec("BEGIN")
	insert(1, 5)
	h.Exec("SAVEPOINT here")
	insert(6, 100)
	h.useTemporaryTable()
	h.Exec("ROLLBACK TO here")
	insert(101, 101)
	h.Exec("COMMIT")
	for _, id := range []int{1, 2, 3, 4, 5, 101} {
		want = append(want, fmt.Sprintf("c items id=%d name=%s", id, strings.Repeat("x", mysqltest.ShownLength)))
	}
	h.Expect(want...)
	h.Stop()
	for _, c := range h.Commits {
		if c.Offset["event"] != nil && c.Lines < len(want) {
			h.Store(c.Offset, nil)
			h.Start()
			h.Expect(want[c.Lines:]...)
			h.Stop()
		}
	}
}

func undoneRowsOfXA(h *harness) {
	h.Start()
	h.Exec("XA START 'x'")
	h.insertItem(1, "kept")
	h.Exec("SAVEPOINT here")
	h.insertItem(2, "undone")
	h.useTemporaryTable()
	h.Exec("ROLLBACK TO here", "XA END 'x'", "XA PREPARE 'x'", "XA COMMIT 'x'", "XA START 'y'")
	h.insertItem(3, "undone")
	h.useTemporaryTable()
	h.Exec("XA END 'y'", "XA ROLLBACK 'y'")
	h.insertItem(4, "kept")
	h.Expect("c items id=1 name=kept", "c items id=4 name=kept")
}

func undoneBesideMyISAM(h *harness) {
	h.Exec("CREATE TABLE plain (id INT) ENGINE=MyISAM")
	h.Start()
	h.Exec("BEGIN", "INSERT INTO items VALUES (1, 'kept')", "SAVEPOINT here", "INSERT INTO items VALUES (2, 'undone')",
		"INSERT INTO plain VALUES (1)", "CREATE TEMPORARY TABLE scratch (id INT)", "ROLLBACK TO here", "COMMIT")
	h.Expect("c plain id=1", "c items id=1 name=kept")
}
