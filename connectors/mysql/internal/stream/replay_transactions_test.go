package stream_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

// long is how a line shows a long run of x.
var long = strings.Repeat("x", mysqltest.ShownLength)

// The server logs the rows that a rollback undoes only if the transaction also did something that cannot be undone.
const createTemporary, dropTemporary = "CREATE TEMPORARY TABLE scratch (id INT)", "DROP TEMPORARY TABLE scratch"

var transactionScenarios = mysqltest.Scenarios{
	"resume from each offset":    resumeFromEachOffset,
	"XA in the order of commits": xaInCommitOrder,
	"XA whose rows were purged":  xaPurged,
}

func TestTransactions(t *testing.T) { mysqltest.Run(t, mysqltest.MySQL, transactionScenarios) }

func TestTransactionsWithoutGTIDs(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQLWithoutGTIDs, transactionScenarios)
}

// TestRollbacks uses MySQL 5.7, which logs rows that MySQL 8 would leave out.
func TestRollbacks(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL57, mysqltest.Scenarios{
		"savepoints":        savepoints,
		"large transaction": rollbackInLargeTransaction,
	})
}

func TestMariaDB(t *testing.T) {
	mysqltest.Run(t, mysqltest.MariaDB, mysqltest.Scenarios{"savepoints": savepoints, "system versioning": systemVersioning})
}

// prepared returns the statements of an XA transaction, up to its XA PREPARE.
func prepared(xid string, statements ...string) []string {
	return slices.Concat([]string{"XA START '" + xid + "'"}, statements, []string{"XA END '" + xid + "'", "XA PREPARE '" + xid + "'"})
}

// resumeFromEachOffset has rows that fill a batch each, so that offsets also lie inside transactions.
func resumeFromEachOffset(h *mysqltest.Replay) {
	insert := func(id int) string { return fmt.Sprintf("INSERT INTO items VALUES (%d, REPEAT('x', 65535))", id) }
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	h.Start()
	h.Exec("BEGIN", insert(1), insert(2), "INSERT INTO pairs VALUES ('a', 'b')", "COMMIT",
		"ALTER TABLE pairs CHANGE a b TEXT, CHANGE b a TEXT", "FLUSH BINARY LOGS")
	h.Exec(prepared("x", insert(5), insert(6))...)
	h.Exec("SET binlog_transaction_compression = ON", "BEGIN", insert(3), insert(4), "COMMIT", "XA COMMIT 'x'", "INSERT INTO pairs VALUES ('b', 'a')")
	row := func(id int) string { return fmt.Sprintf("c items id=%d name=%s", id, long) }
	h.Expect(row(1), row(2), "c pairs a=a b=b", row(3), row(4), row(5), row(6), "c pairs b=b a=a")
	inside := map[string]int{}
	for _, offset := range h.ExpectExactResumes() {
		for key := range offset {
			inside[key]++
		}
	}
	// Debezium's "event" counts a plain transaction's events, and "millrace_event" those of a compressed or XA one.
	if inside["event"] < 2 || inside["millrace_event"] < 4 {
		h.Errorf("too few offsets lay inside transactions: %v", inside)
	}
}

func xaInCommitOrder(h *mysqltest.Replay) {
	h.Exec(prepared("before the task", "INSERT INTO items VALUES (1, 'early')")...)
	h.Exec("FLUSH BINARY LOGS")
	h.Start()
	h.Exec(slices.Concat(prepared("kept", "INSERT INTO items VALUES (2, 'kept')"), prepared("undone", "INSERT INTO items VALUES (3, 'undone')"))...)
	h.Exec("XA START 'short'", "INSERT INTO items VALUES (4, 'one phase')", "XA END 'short'", "XA COMMIT 'short' ONE PHASE")
	h.Expect("c items id=4 name=one phase")
	h.Exec("XA ROLLBACK 'undone'", "XA COMMIT 'kept'", "XA COMMIT 'before the task'")
	h.Expect("c items id=2 name=kept", "c items id=1 name=early")
}

func xaPurged(h *mysqltest.Replay) {
	h.Exec(prepared("x", "INSERT INTO items VALUES (1, 'pen')")...)
	h.Exec("FLUSH BINARY LOGS", "PURGE BINARY LOGS TO 'binlog.000002'")
	h.Start()
	h.Exec("XA COMMIT 'x'")
	h.ExpectFailure("XA transaction", "has been purged")
}

// expectRollbackInBinlog makes sure that there was something for the connector to undo.
func expectRollbackInBinlog(h *mysqltest.Replay) {
	h.Helper()
	if !slices.ContainsFunc(h.Query("SHOW BINLOG EVENTS"), func(event []string) bool { return strings.HasPrefix(event[5], "ROLLBACK TO") }) {
		h.Error("the server did not log the rows that were undone")
	}
}

func savepoints(h *mysqltest.Replay) {
	insert := func(id int, name string) string { return fmt.Sprintf("INSERT INTO items VALUES (%d, '%s')", id, name) }
	h.Start()
	h.Exec("BEGIN", insert(1, "undone"), createTemporary, dropTemporary, "ROLLBACK",
		"BEGIN", insert(2, "kept"), "SAVEPOINT outer_one", insert(3, "undone"), "SAVEPOINT inner_one", insert(4, "undone"), createTemporary, dropTemporary,
		"ROLLBACK TO inner_one", insert(5, "undone"), "ROLLBACK TO outer_one", insert(6, "kept"), "COMMIT")
	h.Expect("c items id=2 name=kept", "c items id=6 name=kept")
	expectRollbackInBinlog(h)
}

// rollbackInLargeTransaction undoes more than the stream reads ahead, so the rollback is found on a second connection.
func rollbackInLargeTransaction(h *mysqltest.Replay) {
	h.Exec("ALTER TABLE items MODIFY name LONGTEXT")
	h.Start()
	h.Exec("BEGIN", "INSERT INTO items VALUES (1, REPEAT('x', 70000))", "SAVEPOINT here", "INSERT INTO items VALUES (2, 'undone')",
		"INSERT INTO items VALUES (3, REPEAT('x', 2200000))", createTemporary, dropTemporary, "ROLLBACK TO here", "INSERT INTO items VALUES (4, 'kept')", "COMMIT")
	h.Expect("c items id=1 name="+long, "c items id=4 name=kept")
	expectRollbackInBinlog(h)
}

// systemVersioning wants only the current rows, although the binlog has their old versions too.
func systemVersioning(h *mysqltest.Replay) {
	h.Start()
	h.Exec("ALTER TABLE items ADD SYSTEM VERSIONING", "INSERT INTO items VALUES (1, 'pen')", "UPDATE items SET name = 'ink'", "DELETE FROM items")
	h.Expect("c items id=1 name=pen", "u items id=1 name=ink", "d items id=1 name=ink", "tombstone items id=1")
}
