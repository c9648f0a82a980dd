package incremental_test

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

var chunkScenarios = mysqltest.Scenarios{
	"resume from each chunk":        resumeFromEachChunk,
	"changes while a chunk is read": changesWhileChunkIsRead,
}

func TestChunks(t *testing.T) {
	scenarios := mysqltest.Scenarios{
		"DDL while a chunk is read":               ddlWhileChunkIsRead,
		"rename while a chunk is read":            renameWhileChunkIsRead,
		"change as a table without a key is read": changeAsKeylessTableIsRead,
		"exchange while a chunk is read":          exchangeWhileChunkIsRead,
		"cascade while a chunk is read":           cascadeWhileChunkIsRead,
		"several connections":                     severalConnections,
		"long list of tables":                     longListOfTables,
		"table that is new to the lists":          tableNewToTheLists,
	}
	maps.Copy(scenarios, chunkScenarios)
	mysqltest.Run(t, mysqltest.MySQL, scenarios)
}

func TestChunksWithoutGTIDs(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQLWithoutGTIDs, chunkScenarios)
}

// firstChunk is part of the query for a table's first chunk.
const firstChunk = "WHERE TRUE AND `id`<="

// fill inserts the rows 1 to count, and returns the lines that a snapshot gives for them.
func fill(h *mysqltest.Replay, count int) (lines []string) {
	var rows []string
	for id := 1; id <= count; id++ {
		rows = append(rows, fmt.Sprintf("(%d, 'old')", id))
		lines = append(lines, fmt.Sprintf("r items id=%d name=old", id))
	}
	h.Exec("INSERT INTO items VALUES " + strings.Join(rows, ", "))
	return lines
}

func readInChunks(h *mysqltest.Replay, rows int) {
	h.Props["millrace.snapshot.resumable"] = "true"
	h.Props["incremental.snapshot.chunk.size"] = strconv.Itoa(rows)
}

func resumeFromEachChunk(h *mysqltest.Replay) {
	want := fill(h, 7)
	readInChunks(h, 2)
	h.Start()
	h.Expect(want...)
	cursors := 0
	for _, offset := range h.ExpectExactResumes() {
		if strings.Contains(fmt.Sprint(offset["millrace_snapshot"]), `"cursor"`) {
			cursors++
		}
	}
	if cursors < 3 {
		h.Errorf("%d offsets lay between the 4 chunks", cursors)
	}
}

// changesWhileChunkIsRead wants no stale row from the chunk to follow a change from the binlog.
func changesWhileChunkIsRead(h *mysqltest.Replay) {
	h.Props["skip.messages.without.change"] = "true"
	h.Props["column.exclude.list"] = "shop.items.hidden"
	fill(h, 5)
	h.Exec("ALTER TABLE items ADD hidden INT")
	readInChunks(h, 10)
	h.ExecAfter(firstChunk, "UPDATE items SET name = 'new' WHERE id = 1", "DELETE FROM items WHERE id = 2",
		"UPDATE items SET id = 9 WHERE id = 3", "UPDATE items SET hidden = 1 WHERE id = 4")
	h.Start()
	h.Expect("u items id=1 name=new", "d items id=2 name=old", "tombstone items id=2",
		"d items id=3 name=old", "tombstone items id=3", "c items id=9 name=old",
		"r items id=4 name=old", "r items id=5 name=old") // The update of row 4 gave no record, so the chunk must.
}

func ddlWhileChunkIsRead(h *mysqltest.Replay) {
	fill(h, 2)
	readInChunks(h, 10)
	h.ExecAfter(firstChunk, "ALTER TABLE items ADD size INT DEFAULT 7 FIRST")
	h.Start()
	h.Expect("r items size=7 id=1 name=old", "r items size=7 id=2 name=old")
}

func renameWhileChunkIsRead(h *mysqltest.Replay) {
	fill(h, 2)
	readInChunks(h, 10)
	h.ExecAfter(firstChunk, "RENAME TABLE items TO goods")
	h.Start()
	h.Expect("r goods id=1 name=old", "r goods id=2 name=old")
}

func gapsOf(h *mysqltest.Replay, table string) connect.TableGaps {
	all, err := gaps.NewJournal(&h.History, "east").Gaps(h.Context())
	h.Check(err)
	return all.Of(connect.TableName{Database: "shop", Table: table})
}

// changeAsKeylessTableIsRead wants the table stale, since the task cannot tell whether its query has seen the insert.
func changeAsKeylessTableIsRead(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE keyless (n INT)", "INSERT INTO keyless VALUES (1)")
	readInChunks(h, 10)
	h.ExecAfter("`keyless` WHERE TRUE", "INSERT INTO keyless VALUES (2)")
	h.Start()
	h.Expect("r keyless n=1", "c keyless n=2")
	if state := gapsOf(h, "keyless"); state.Reloaded.Order == "" || !strings.Contains(fmt.Sprint(state.Stale), "may count twice") {
		h.Errorf("the journal has %+v", state)
	}
}

// exchangeWhileChunkIsRead brings a row in behind the cursor, so a floor would be wrong.
func exchangeWhileChunkIsRead(h *mysqltest.Replay) {
	rows := fill(h, 3)
	h.Props["table.include.list"] = "shop.items"
	h.Exec("CREATE TABLE other LIKE items", "INSERT INTO other VALUES (0, 'new')",
		"ALTER TABLE items PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (1), PARTITION high VALUES LESS THAN MAXVALUE)")
	readInChunks(h, 2)
	h.ExecAfter("`id`>2", "ALTER TABLE items EXCHANGE PARTITION low WITH TABLE other")
	h.Start()
	h.Expect(rows...)
	if state := gapsOf(h, "items"); state.Reloaded.Order != "" || len(state.Stale) == 0 {
		h.Errorf("the journal has %+v", state)
	}
}

// cascadeWhileChunkIsRead moves a row behind the cursor without a record.
func cascadeWhileChunkIsRead(h *mysqltest.Replay) {
	fill(h, 5)
	h.Props["table.include.list"] = "shop.child"
	h.Exec("CREATE TABLE child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES items (id) ON UPDATE CASCADE)", "INSERT INTO child SELECT id FROM items")
	readInChunks(h, 2)
	h.ExecAfter("`id`>2", "UPDATE items SET id = 0 WHERE id = 5")
	h.Start()
	h.Expect("r child id=1", "r child id=2", "r child id=3", "r child id=4")
	if state := gapsOf(h, "child"); state.Reloaded.Order != "" || len(state.Stale) == 0 {
		h.Errorf("the journal has %+v", state)
	}
}

func severalConnections(h *mysqltest.Replay) {
	want := fill(h, 20)
	h.Exec("CREATE TABLE keyless (n INT)", "INSERT INTO keyless VALUES (1), (1)")
	readInChunks(h, 4)
	h.Props["snapshot.max.threads"] = "3"
	h.Start()
	h.Expect(append(want, "r keyless n=1", "r keyless n=1")...)
	h.Call("GET", "snapshot", "", 200, `"waiting":[]`, `{"table":"shop.items","state":"done","rows":20,`)
}

// longListOfTables has too many tables to repeat in each offset, so their list goes into the schema history.
func longListOfTables(h *mysqltest.Replay) {
	var statements, want []string
	for i := range 12 {
		name := fmt.Sprintf("%s_%02d", strings.Repeat("t", 60), i)
		statements = append(statements, "CREATE TABLE "+name+" (n INT)", "INSERT INTO "+name+" VALUES (1)")
		want = append(want, "r "+name+" n=1")
	}
	h.Exec(statements...)
	readInChunks(h, 10)
	h.CrashAt(want[9])
	h.Compare(h.Take(), want[:9])
	if queue := h.LastOffset()["millrace_snapshot"].(string); strings.Contains(queue, "ttt") {
		h.Errorf("the offset names the tables: %s", queue)
	}
	h.Start()
	h.Expect(want[9:]...)
}

func tableNewToTheLists(h *mysqltest.Replay) {
	h.Props["schema.history.internal.store.only.captured.tables.ddl"] = "true"
	h.Props["table.include.list"] = "shop.items"
	h.Exec("CREATE TABLE parts (id INT PRIMARY KEY)", "INSERT INTO parts VALUES (1)")
	want := fill(h, 1)
	h.Start()
	h.Expect(want...)
	h.Props["table.include.list"] = "shop.items,shop.parts"
	h.Restart()
	h.Await("the new table's row", func() bool { return len(h.AllLines()) > 1 })
	h.Expect("r parts id=1")
	h.Exec("INSERT INTO parts VALUES (2)")
	h.Expect("c parts id=2")
}
