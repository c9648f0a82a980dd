//go:build servers

package mysql_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

// createMany makes tables of one row each, and returns their names and what a snapshot gives.
func (h *harness) createMany(count int) (names, lines []string) {
	for i := range count {
		name := fmt.Sprintf("a_table_with_a_name_of_some_length_%05d", i)
		h.Exec("CREATE TABLE "+name+" (id INT PRIMARY KEY) ENGINE=MyISAM", "INSERT INTO "+name+" VALUES (1)")
		names, lines = append(names, name), append(lines, "r "+name+" id=1")
	}
	return names, lines
}

func (h *harness) expectSmallOffsets(from int) {
	h.Helper()
	for _, c := range h.AllCommits()[from:] {
		if text, _ := json.Marshal(c.Offset); len(text) > 1500 {
			h.Fatalf("an offset has %d bytes: %.2000s", len(text), text)
		}
	}
}

// rewindTo forgets all that came after the first offset behind so many lines.
func (h *harness) rewindTo(lines int) {
	h.Stop()
	h.Commits = h.Commits[:slices.IndexFunc(h.Commits, func(c mysqltest.Commit) bool { return c.Lines == lines })+1]
}

func longQueue(h *harness) {
	_, want := h.createMany(40)
	h.resumable("10")
	h.Start()
	h.Expect(want...)
	h.rewindTo(15)
	h.Start()
	h.Expect(want[15:]...)
	h.expectSmallOffsets(0)
}

func longInlineQueue(h *harness) {
	names, want := h.createMany(40)
	h.Start()
	h.Drain()
	h.Stop()
	h.Store(h.LastOffset(), connect.SourceOffset{"millrace_snapshot": `{"requests":[{"id":"x","kind":"initial","tables":[{"db":"shop","table":"` +
		strings.Join(names[5:], `"},{"db":"shop","table":"`) + `"}]}]}`})
	h.Start()
	h.Expect(want[5:]...)
	h.expectSmallOffsets(slices.IndexFunc(h.Commits, func(c mysqltest.Commit) bool { return c.Lines > len(want) }))
}

func longQueueWithoutHistory(h *harness) {
	_, want := h.createMany(40)
	h.resumable("10")
	h.Start()
	h.Drain()
	h.rewindTo(15)
	h.History.Records, h.Props["snapshot.mode"] = nil, "recovery"
	h.Start()
	h.Expect(want...)
}

func longLists(h *harness) {
	names, want := h.createMany(60)
	h.Props["schema.history.internal.store.only.captured.tables.ddl"] = "true"
	h.Props["table.include.list"] = "shop." + strings.Join(names[:30], ",shop.")
	h.Start()
	h.Expect(want[:30]...)
	h.Stop()
	h.Props["table.include.list"] = "shop." + strings.Join(names, ",shop.")
	h.Start()
	h.Await("the load", func() bool { return len(h.AllLines()) == len(want) })
	h.Expect(want[30:]...)
	h.rewindTo(40)
	h.Start()
	h.Expect(want[40:]...)
	h.expectSmallOffsets(0)
}

func tablesByRows(h *harness) {
	h.Exec("CREATE TABLE a (n INT) ENGINE=MyISAM", "CREATE TABLE b LIKE a", "INSERT INTO a VALUES (1)", "INSERT INTO b VALUES (2), (3)")
	h.Props["snapshot.tables.order.by.row.count"] = "descending"
	h.Start()
	h.Expect("r b n=2", "r b n=3", "r a n=1")
}
