//go:build servers

package mysql_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

var mendScenarios = []scenario{
	{"mend that is killed under writes", mendKilledUnderWrites, anyServer},
	{"floors of whole loads only", floorsOfWholeLoads, anyServer},
	{"floor after a kill at the last row", floorAfterKillAtLastRow, anyServer},
	{"mend that yields", mendThatYields, anyServer},
	{"reload without a key", reloadWithoutKey, anyServer},
}

func shopTable(name string) connect.TableName {
	return connect.TableName{Database: "shop", Table: name}
}

// gapsOf reads the journal as a sink would.
func (h *harness) gapsOf(table string) connect.TableGaps {
	all, err := gaps.NewJournal(&h.History, "east").Gaps(h.Context())
	h.Check(err)
	return all.Of(shopTable(table))
}

// requestMend acts as a sink that has lost some of a table's records.
func (h *harness) requestMend(table string) {
	journal, tables := gaps.NewJournal(&h.History, "east"), []connect.TableName{shopTable(table)}
	id := h.gapsOf(table).Reloaded.Order
	h.Check(journal.ReportLoss(h.Context(), connect.Loss{Sink: "lake", ID: id, Tables: tables, Cause: "Kafka removed some records"}))
	h.Check(journal.RequestMend(h.Context(), tables))
}

func (h *harness) awaitMended(table string) {
	h.Helper()
	h.Await("the mend of "+table, func() bool { return len(h.gapsOf(table).Stale) == 0 })
}

func (h *harness) awaitGauge(name, table string, want float64) {
	h.Helper()
	h.Await(name, func() bool { return h.Metric("millrace_mysql_table_"+name, "table", "shop."+table) == want })
}

// dropBelow removes the versions that a floor makes dead.
func (m *mirror) dropBelow(floor connect.Floor) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, v := range m.greatest {
		if v.order < floor.Order {
			delete(m.greatest, id)
			delete(m.last, id)
		}
	}
}

func mendKilledUnderWrites(h *harness) {
	h.insertEach("items", 600, "$n, 'first'")
	h.Props["incremental.snapshot.chunk.size"] = "50"
	m := h.mirror()
	var dying atomic.Bool
	deliver := h.Deliver
	h.Deliver = func(r *connect.Record) (string, error) {
		if m.rowsRead() > 800 && dying.Swap(false) {
			return "", errors.New("the worker died")
		}
		return deliver(r)
	}
	h.StartServing()
	first := h.gapsOf("items").Reloaded
	h.ExecUnlogged("DELETE FROM items WHERE id % 7 = 0", "UPDATE items SET name = 'unlogged' WHERE id % 7 = 1", "INSERT INTO items VALUES (900, 'unlogged')")
	dying.Store(true)
	finishWriting := h.keepWriting(300)
	h.requestMend("items")
	h.ExpectFailure("the worker died")
	if state := h.gapsOf("items"); state.Reloaded != first || len(state.Stale) == 0 || !strings.Contains(fmt.Sprint(h.LastOffset()), `"floor"`) {
		h.Fatalf("half a mend has left %+v, and the offset %v", state, h.LastOffset())
	}
	h.Start()
	h.awaitMended("items")
	finishWriting()
	h.Drain()
	h.Equal("mends", strings.Count(h.LogText(), `msg="mending a stale table"`), 1)
	m.dropBelow(h.gapsOf("items").Reloaded)
	h.expectMirrored(m)
	h.awaitGauge("stale", "items", 0)
	h.Call("GET", "stale", "", 200, "[]")
}

func floorsOfWholeLoads(h *harness) {
	h.Exec("CREATE TABLE parts (id INT PRIMARY KEY)", "CREATE TABLE added (id INT PRIMARY KEY)", "INSERT INTO items VALUES (1, 'pen')")
	h.Props["table.include.list"] = "shop.items,shop.parts"
	h.Props["snapshot.select.statement.overrides"] = "shop.parts"
	h.Props["snapshot.select.statement.overrides.shop.parts"] = "SELECT * FROM shop.parts WHERE id > 5"
	floors := map[string]string{}
	expect := func(load, table string, raised bool) {
		h.Helper()
		h.Drain()
		floor := h.gapsOf(table).Reloaded.Order
		h.Equal(load+" raises the floor", floor > floors[table], raised)
		floors[table] = floor
	}
	request := func(table, rest string, raised bool) {
		h.Helper()
		h.Call("POST", "snapshot", `{"data-collections":["shop.`+table+`"]`+rest+`}`, 200)
		expect(table+rest, table, raised)
	}
	h.StartServing()
	expect("an initial snapshot", "items", true)
	expect("an override", "parts", false)
	request("items", "", true)
	request("items", `,"type":"blocking"`, true)
	request("items", `,"additional-condition":"id > 0"`, false)
	request("parts", `,"type":"blocking"`, false)
	request("parts", "", true) // An incremental snapshot ignores the override.
	h.Stop()
	h.Props["table.include.list"] += ",shop.added"
	h.StartServing()
	expect("a table that is added", "added", true)
	h.Stop()
	h.Props["skipped.operations"] = "u"
	h.StartServing()
	request("items", "", false)
}

// floorAfterKillAtLastRow starts from the last offset before the floor's record, without that record.
func floorAfterKillAtLastRow(h *harness) {
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Props["millrace.snapshot.resumable"] = "true"
	h.Start()
	h.Expect("r items id=1 name=pen")
	h.Stop()
	floor := h.gapsOf("items").Reloaded.Order
	floorAt := slices.IndexFunc(h.History.Records, func(entry connect.LogRecord) bool {
		r, _ := gaps.Decode("east", entry.Value)
		return r.Kind == gaps.Reloaded
	})
	var last mysqltest.Commit
	for _, commit := range h.Commits {
		if commit.History <= floorAt {
			last = commit
		}
	}
	h.History.Records = h.History.Records[:last.History]
	h.Equal("the floor before its record", h.gapsOf("items").Reloaded.Order, "")
	h.Store(last.Offset, nil)
	h.Start()
	h.Expect()
	if got := h.gapsOf("items").Reloaded.Order; got == "" || got != floor {
		h.Errorf("the floor is %q, want %q", got, floor)
	}
}

// mendThatYields has a slow mend overtaken by a user's snapshot, and by the mend of a smaller table.
func mendThatYields(h *harness) {
	h.insertEach("items", 1000, "$n, 'first'")
	h.Exec("CREATE TABLE small (id INT PRIMARY KEY)", "CREATE TABLE asked (id INT PRIMARY KEY)", "ANALYZE TABLE items")
	h.StartServing()
	h.Stop()
	h.Props["millrace.snapshot.max.rows.per.second"] = "10"
	h.Props["incremental.snapshot.chunk.size"] = "1"
	h.requestMend("items")
	h.Start()
	h.Await("the mend", func() bool { return len(h.AllLines()) > 1000 })
	before := h.gapsOf("asked").Reloaded
	h.Call("POST", "snapshot", `{"data-collections":["shop.asked"]}`, 200)
	h.Await("the user's snapshot", func() bool { return h.gapsOf("asked").Reloaded != before })
	h.requestMend("small")
	h.awaitMended("small")
	isReading := func() bool { return h.Metric("millrace_mysql_snapshot_seconds_left", "table", "shop.items") > 0 }
	h.Await("the mend to go on", isReading)
	h.Call("POST", "signal", `{"type":"pause-snapshot"}`, 200, `"waiting":["shop.items"]`)
	h.Await("the pause", func() bool { return !isReading() })
	h.Call("GET", "snapshot", "", 200, `{"table":"shop.items","state":"waiting"`)
	h.Call("POST", "signal", `{"type":"stop-snapshot"}`, 200, `"paused":false`)
	if state := h.gapsOf("items"); len(state.Stale) == 0 || !state.MendRequested {
		h.Errorf("a mend that was stopped has left %+v", state)
	}
}

func reloadWithoutKey(h *harness) {
	h.Exec("CREATE TABLE keyless (n INT)", "INSERT INTO keyless VALUES (1), (1)")
	h.StartServing()
	h.Equal("gaps after the first load", len(h.gapsOf("keyless").Stale), 0)
	expectAfterSnapshot := func(rest, cause string) {
		h.Helper()
		h.Call("POST", "snapshot", `{"data-collections":["shop.keyless"]`+rest+`}`, 200)
		h.Drain()
		if stale := h.gapsOf("keyless").Stale; (len(stale) == 0) != (cause == "") || !strings.Contains(fmt.Sprint(stale), cause) {
			h.Errorf("the gaps are %v, want %q", stale, cause)
		}
	}
	expectAfterSnapshot("", "twice at one binlog position")
	h.Exec("INSERT INTO keyless VALUES (2)")
	expectAfterSnapshot("", "")
	h.Exec("INSERT INTO keyless VALUES (3)")
	expectAfterSnapshot(`,"additional-condition":"n > 1"`, "its rows count twice")
	h.Exec("INSERT INTO keyless VALUES (4)")
	h.Check(gaps.NewJournal(&h.History, "east").RequestMend(h.Context(), []connect.TableName{shopTable("keyless")}))
	h.awaitMended("keyless")
}
