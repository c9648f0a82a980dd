//go:build servers

package mysql_test

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// These scenarios move the offset by hand. offsetScenarios lists them.

// captureRename leaves the task stopped after a column's rename, and returns the offset from before it.
func (h *harness) captureRename() connect.SourceOffset {
	h.Start()
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Drain()
	before := h.LastOffset()
	h.Exec("INSERT INTO items VALUES (2, 'ink')", "ALTER TABLE items CHANGE name title TEXT", "FLUSH BINARY LOGS",
		"INSERT INTO items VALUES (3, 'cap')")
	h.Expect(afterRewind...)
	h.Stop()
	return before
}

var afterRewind = []string{"c items id=2 name=ink", "c items id=3 title=cap"}

func (h *harness) expectRewind(offset, edits connect.SourceOffset) {
	h.Helper()
	h.Store(offset, edits)
	h.Start()
	h.Expect(afterRewind...)
	h.Stop()
}

func rewindByPosition(h *harness) {
	before := h.captureRename()
	latest := h.LastOffset()
	h.expectRewind(connect.SourceOffset{"file": before["file"], "pos": before["pos"]}, nil)
	h.ExpectLog("reading the binlog", fmt.Sprint(before["file"], ":", before["pos"]))
	h.expectRewind(latest, connect.SourceOffset{
		"file": before["file"], "pos": fmt.Sprint(before["pos"]), "gtids": nil, "event": int64(2), "row": int64(1),
	})
	h.Exec("INSERT INTO items VALUES (4, 'nib')")
	h.Start() // The history now holds the rename more than once.
	h.Expect("c items id=4 title=nib")
}

func rewindByGTIDs(h *harness) {
	before := h.captureRename()
	latest := h.LastOffset()
	h.expectRewind(connect.SourceOffset{"gtids": before["gtids"]}, nil)
	h.expectRewind(latest, connect.SourceOffset{"gtids": before["gtids"]})
	h.expectRewind(latest, connect.SourceOffset{"gtids": before["gtids"], "file": before["file"], "pos": before["pos"]})
}

func disagreeingOffset(h *harness) {
	before := h.captureRename()
	h.Store(h.LastOffset(), connect.SourceOffset{"file": before["file"], "pos": before["pos"]})
	h.Launch()
	h.ExpectFailure("disagrees", `remove "gtids"`)
}

func misplacedOffset(h *harness) {
	h.Props["snapshot.mode"] = "when_needed"
	h.Start()
	h.Stop()
	start := h.Head()
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	events := h.Query(fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d", start["file"], start["pos"]))
	rowsEvent := events[len(events)-2][1]
	for _, pos := range []any{rowsEvent, start["pos"].(int64) + 1} {
		h.Store(start, connect.SourceOffset{"pos": pos})
		h.Launch()
		h.ExpectFailure("inside a transaction", fmt.Sprint(`set "pos" to `, start["pos"]))
	}
	h.Store(start, connect.SourceOffset{"pos": nil, "position": start["pos"]})
	h.Launch()
	h.ExpectFailure(`"position" must be spelled "pos"`)
	h.Store(start, connect.SourceOffset{"pos": int64(4)})
	h.Launch()
	h.ExpectFailure("begins after the offset")
}

// jumpOverDDL moves the offset past a statement that the history has never seen.
func jumpOverDDL(h *harness) {
	h.Exec("CREATE TABLE pairs (b TEXT, a TEXT)")
	h.Start()
	h.Exec(swapNames) // The history ends with it, and must not apply it twice.
	h.Drain()
	h.Stop()
	h.Exec("INSERT INTO pairs VALUES ('0', '0')", swapNames, "FLUSH BINARY LOGS", "CREATE TABLE fresh (n INT)")
	h.Store(h.Head(), nil)
	h.Exec("INSERT INTO pairs VALUES ('b', 'a')", "ALTER TABLE pairs CHANGE a c TEXT", "INSERT INTO fresh VALUES (1)")
	h.Start()
	h.Expect("c pairs b=b a=a", "c fresh n=1")
	h.Stop()
	h.Exec("INSERT INTO pairs VALUES ('b', 'c')")
	h.Start()
	h.Expect("c pairs b=b c=c")
}

const swapNames = "ALTER TABLE pairs CHANGE a b TEXT, CHANGE b a TEXT"

func jumpOverPurgedDDL(h *harness) {
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	h.Start()
	h.Stop()
	h.Exec(swapNames)
	h.purge()
	h.Store(h.Head(), nil)
	h.Exec("INSERT INTO pairs VALUES ('b', 'a')")
	h.Launch()
	h.ExpectFailure("shop.pairs", "snapshot.mode=recovery")
	h.Props["snapshot.mode"] = "recovery"
	h.Start()
	h.Expect("c pairs b=b a=a")
}

func rewindBeforeUnreadDDL(h *harness) {
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	h.Start()
	h.Stop()
	h.Exec("INSERT INTO pairs VALUES ('0', '0')")
	h.purge()
	h.Store(h.Head(), nil)
	h.Exec("INSERT INTO pairs VALUES ('a', 'b')", swapNames, "INSERT INTO pairs VALUES ('b', 'a')")
	h.Start()
	h.Expect("c pairs a=a b=b", "c pairs b=b a=a")
}

// rewindBetweenSnapshots goes back to either side of DDL that only the second snapshot has shown.
func rewindBetweenSnapshots(h *harness) {
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	h.Start()
	h.Stop()
	before := h.Head()
	h.Exec(swapNames)
	after := h.Head()
	h.Exec("INSERT INTO pairs VALUES ('b', 'a')")
	h.Commits = nil
	h.Start()
	h.Exec("ALTER TABLE pairs CHANGE a c TEXT", "INSERT INTO pairs VALUES ('b', 'c')")
	h.Expect("r pairs b=b a=a", "c pairs b=b c=c")
	h.Stop()
	history, want := h.History.Records, []string{"c pairs b=b a=a", "c pairs b=b c=c"}
	for _, offset := range []connect.SourceOffset{after, before} {
		h.History.Records = slices.Clone(history)
		h.Store(offset, nil)
		h.Start()
		h.Expect(want...)
		h.Stop()
		h.Exec("INSERT INTO pairs VALUES ('b', 'c')")
		want = append(want, "c pairs b=b c=c")
		h.Start()
		h.Expect("c pairs b=b c=c")
		h.Stop()
	}
}
