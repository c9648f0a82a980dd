//go:build servers

package mysql_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// createMany makes tables of one row each, and returns their names and what a snapshot gives.
func (r *rig) createMany(count int) (names, lines []string) {
	for i := range count {
		name := fmt.Sprintf("a_table_with_a_name_of_some_length_%05d", i)
		r.exec("CREATE TABLE "+name+" (id INT PRIMARY KEY) ENGINE=MyISAM", "INSERT INTO "+name+" VALUES (1)")
		names, lines = append(names, name), append(lines, "r "+name+" id=1")
	}
	return names, lines
}

func (r *rig) expectSmallOffsets(from int) {
	r.Helper()
	for _, c := range locked(r.worker, func() []commit { return slices.Clone(r.commits[from:]) }) {
		if text, _ := json.Marshal(c.offset); len(text) > 1500 {
			r.Fatalf("an offset has %d bytes: %.2000s", len(text), text)
		}
	}
}

// backTo forgets all that came after the first offset behind so many lines.
func (r *rig) backTo(lines int) {
	r.stop()
	r.commits = r.commits[:slices.IndexFunc(r.commits, func(c commit) bool { return c.lines == lines })+1]
}

func longQueue(r *rig) {
	_, want := r.createMany(40)
	r.resumable("10")
	r.start()
	r.expect(want...)
	r.backTo(15)
	r.start()
	r.expect(want[15:]...)
	r.expectSmallOffsets(0)
}

func longInlineQueue(r *rig) {
	names, want := r.createMany(40)
	r.start()
	r.drain()
	r.stop()
	r.store(r.offset(), connect.SourceOffset{"millrace_snapshot": `{"requests":[{"id":"x","kind":"initial","tables":[{"db":"shop","table":"` +
		strings.Join(names[5:], `"},{"db":"shop","table":"`) + `"}]}]}`})
	r.start()
	r.expect(want[5:]...)
	r.expectSmallOffsets(slices.IndexFunc(r.commits, func(c commit) bool { return c.lines > len(want) }))
}

func longQueueWithoutHistory(r *rig) {
	_, want := r.createMany(40)
	r.resumable("10")
	r.start()
	r.drain()
	r.backTo(15)
	r.history, r.props["snapshot.mode"] = nil, "recovery"
	r.start()
	r.expect(want...)
}

func longLists(r *rig) {
	names, want := r.createMany(60)
	r.props["schema.history.internal.store.only.captured.tables.ddl"] = "true"
	r.props["table.include.list"] = "shop." + strings.Join(names[:30], ",shop.")
	r.start()
	r.expect(want[:30]...)
	r.stop()
	r.props["table.include.list"] = "shop." + strings.Join(names, ",shop.")
	r.start()
	r.await("the load", func() bool { return len(r.allLines()) == len(want) })
	r.expect(want[30:]...)
	r.backTo(40)
	r.start()
	r.expect(want[40:]...)
	r.expectSmallOffsets(0)
}

func tablesByRows(r *rig) {
	r.exec("CREATE TABLE a (n INT) ENGINE=MyISAM", "CREATE TABLE b LIKE a", "INSERT INTO a VALUES (1)", "INSERT INTO b VALUES (2), (3)")
	r.props["snapshot.tables.order.by.row.count"] = "descending"
	r.start()
	r.expect("r b n=2", "r b n=3", "r a n=1")
}
