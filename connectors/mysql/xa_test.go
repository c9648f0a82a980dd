//go:build servers

package mysql_test

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql"
)

var xaScenarios = []scenario{
	{"XA in the order of commits", xaCommitOrder, anyServer},
	{"XA prepared before the snapshot", xaBeforeSnapshot, anyServer},
	{"XA keeps a move to Java waiting", xaHoldsBackAMove, anyServer},
	{"XA too large to hold", xaTooLarge, anyServer},
	{"XA whose rows were purged", xaPurged, func(s server) bool { return !s.mariaDB }}, // MariaDB keeps the file.
}

// prepare leaves a prepared transaction, and returns the function that ends it.
func (h *harness) prepare(xid string, statements ...string) (end func(verb string)) {
	h.Helper()
	own, quoted := h.db.newSession(h.T), " '"+xid+"'"
	h.Check(own.Exec(slices.Concat([]string{"USE shop", "XA START" + quoted}, statements, []string{"XA END" + quoted, "XA PREPARE" + quoted})...))
	h.Cleanup(func() { _ = own.Exec("XA ROLLBACK" + quoted) }) // needed only after a failure
	return func(verb string) { h.Check(own.Exec("XA " + verb + quoted)) }
}

func xaCommitOrder(h *harness) {
	h.Start()
	first := h.prepare("first", "INSERT INTO items VALUES (1, 'first')")
	second := h.prepare("second", "INSERT INTO items VALUES (2, 'second')")
	undone := h.prepare("undone", "INSERT INTO items VALUES (3, 'undone')")
	h.Exec("INSERT INTO items VALUES (4, 'plain')")
	second("COMMIT")
	h.Expect("c items id=4 name=plain", "c items id=2 name=second")
	h.Stop()
	h.Exec("FLUSH BINARY LOGS")
	undone("ROLLBACK")
	first("COMMIT")
	h.Start()
	h.Expect("c items id=1 name=first")
}

func xaBeforeSnapshot(h *harness) {
	end := h.prepare("early", "INSERT INTO items VALUES (1, 'pen')")
	h.Start()
	end("COMMIT")
	h.Expect("c items id=1 name=pen")
}

func xaHoldsBackAMove(h *harness) {
	checkMove := func(toJava bool) error {
		checker := mysql.Plugins()[0].Instance().(connect.MoveChecker)
		return checker.CheckMove(connect.Move{ToJava: toJava, Offsets: []connect.SourcePosition{{Offset: h.LastOffset()}}})
	}
	h.Start()
	kept, undone := h.prepare("kept", "INSERT INTO items VALUES (1, 'kept')"), h.prepare("undone", "INSERT INTO items VALUES (2, 'undone')")
	h.Expect()
	h.Restart()
	kept("COMMIT")
	h.Expect("c items id=1 name=kept")
	h.ExpectError(checkMove(true), "XA RECOVER")
	h.Check(checkMove(false))
	undone("ROLLBACK")
	h.Expect()
	h.Check(checkMove(true))
}

func xaTooLarge(h *harness) {
	const rows = 10
	h.Exec("ALTER TABLE items MODIFY name LONGTEXT")
	h.Start()
	var inserts []string
	for id := range rows {
		inserts = append(inserts, fmt.Sprintf("INSERT INTO items VALUES (%d, REPEAT('x', 1000000))", id))
	}
	h.prepare("large", inserts...)("COMMIT")
	if lines := h.Drain(); len(lines) != rows {
		h.Errorf("got %d rows of %d", len(lines), rows)
	}
}

func xaPurged(h *harness) {
	end := h.prepare("old", "INSERT INTO items VALUES (1, 'pen')")
	h.purge()
	h.Start()
	end("COMMIT")
	h.ExpectFailure("XA transaction", "purged", "new snapshot")
}
