package mysql_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

func TestReplayedGaps(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"floors of DDL":          recordsFloors,
		"cascades":               recordsCascades,
		"moved offsets":          recordsMovedOffsets,
		"new epoch":              recordsNewEpoch,
		"skipped records":        recordsSkips,
		"changed settings":       recordsSettings,
		"history without floors": addsFloorsToOldHistory,
	})
}

func gapsOf(h *mysqltest.Replay) *connect.Gaps {
	g, err := gaps.NewJournal(&h.History, "east").Gaps(h.Context())
	h.Check(err)
	return g
}

func stateOf(h *mysqltest.Replay, table string) connect.TableGaps {
	return gapsOf(h).Of(connect.TableName{Database: "shop", Table: table})
}

// expectStale wants one "table: part of its cause" for each open gap.
func expectStale(h *mysqltest.Replay, want ...string) {
	h.Helper()
	var got []string
	for name, state := range gapsOf(h).ByTable {
		for _, gap := range state.Stale {
			got = append(got, name.Table+": "+gap.Cause)
		}
	}
	slices.Sort(got)
	matches := func(got, want string) bool {
		table, cause, _ := strings.Cut(want, ": ")
		return strings.HasPrefix(got, table+": ") && strings.Contains(got, cause)
	}
	if !slices.EqualFunc(got, want, matches) {
		h.Fatalf("the gaps are %q; want %q", got, want)
	}
}

func recordsFloors(h *mysqltest.Replay) {
	h.Props["millrace.source.order"] = "true"
	h.Deliver = func(r *connect.Record) (string, error) {
		source := r.Value.Struct().Get("source").Struct()
		return fmt.Sprint(source.Get("order").Text(), " ", source.Get("pos").Int()), nil
	}
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Start()
	h.Drain()
	start := h.LastOffset()
	h.Exec("TRUNCATE items", "INSERT INTO items VALUES (2, 'ink')", "CREATE TABLE copied AS SELECT * FROM items",
		"ALTER TABLE items MODIFY name VARCHAR(2000)")
	h.Drain()
	for i, c := range []struct {
		table  string
		isDead bool
	}{{"items", true}, {"items", false}, {"copied", false}} {
		var row connect.Floor
		_, err := fmt.Sscan(h.AllLines()[i], &row.Order, &row.Pos)
		h.Check(err)
		if floor := stateOf(h, c.table).Emptied; floor.Order == "" || (row.Order < floor.Order) != c.isDead || (row.Pos < floor.Pos) != c.isDead {
			h.Errorf("row %d is at %+v, and its floor at %+v", i, row, floor)
		}
	}
	expectStale(h, "items: changed the values of the column name at binlog.000001:")
	before := gapsOf(h).ByTable
	h.Stop()
	h.Store(connect.SourceOffset{"file": start["file"], "pos": start["pos"]}, nil)
	h.Start()
	h.Drain()
	h.Equal("the gaps after a rewind", gapsOf(h).ByTable, before)
}

func recordsCascades(h *mysqltest.Replay) {
	h.Props["table.exclude.list"] = "shop.items"
	h.Exec("CREATE TABLE updated (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES items (id) ON UPDATE CASCADE)",
		"CREATE TABLE deleted (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES items (id) ON DELETE CASCADE)")
	h.Start()
	h.Exec("INSERT INTO items VALUES (1, 'pen'), (2, NULL), (3, ''), (4, 'cap')", "UPDATE items SET name = 'ink'",
		"SET foreign_key_checks = 0", "DELETE FROM items WHERE id = 4", "SET foreign_key_checks = 1", "RENAME TABLE items TO goods", "TRUNCATE deleted")
	h.Drain()
	h.Props["table.exclude.list"] = "shop.items,shop.goods"
	h.Restart()
	h.Exec("UPDATE goods SET name = 'cap'")
	h.Drain()
	expectStale(h, "goods: rename")
	h.Exec("UPDATE goods SET name = 'pen', id = IF(id = 3, 9, id)")
	h.Drain()
	expectStale(h, "goods: rename", "updated: foreign key")
	h.Exec("DELETE FROM goods WHERE id = 1", "DELETE FROM goods WHERE id = 2")
	h.Drain()
	expectStale(h, "deleted: foreign key", "goods: rename", "updated: foreign key")
}

func recordsMovedOffsets(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE gone (id INT PRIMARY KEY)")
	h.Start()
	h.Restart()
	h.Stop()
	expectStale(h)
	h.Exec("INSERT INTO items VALUES (1, 'pen')", "DROP TABLE gone")
	h.Store(h.Head(), nil)
	h.Start()
	h.Stop()
	expectStale(h, "items: moved forward")
	if stateOf(h, "gone").Emptied.Order == "" {
		h.Error("a table that was dropped in between has no floor")
	}
	h.Commits, h.Props["snapshot.mode"] = nil, "no_data"
	h.Start()
	expectStale(h, "items: started over", "items: moved forward")
}

func recordsNewEpoch(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE keyless (n INT)")
	h.Start()
	h.Stop()
	h.Equal("LogReplaced at first", gapsOf(h).LogReplaced, false)
	// The epoch's record is made to name another server, as it would after a failover.
	for i, entry := range h.History.Records {
		h.History.Records[i].Value = []byte(strings.Replace(string(entry.Value), `"server":"1/`, `"server":"2/`, 1))
	}
	h.Start()
	expectStale(h, "keyless: no key")
	h.Equal("LogReplaced", gapsOf(h).LogReplaced, true)
}

func recordsSkips(h *mysqltest.Replay) {
	h.Props["event.processing.failure.handling.mode"] = "warn"
	h.Exec("CREATE TABLE huge (id INT PRIMARY KEY)")
	h.Start()
	h.ExecUnlogged("ALTER TABLE items ADD size INT")
	h.Exec("INSERT INTO items VALUES (1, 'pen', 1)", "INSERT INTO items VALUES (2, 'ink', 2)")
	h.Expect()
	expectStale(h, "items: could not be captured")
	h.Stop()
	h.Props["millrace.set.aside.bad.tables"] = "true"
	h.Deliver = func(*connect.Record) (string, error) { return "", errors.New("too large") }
	h.Start()
	h.Exec("INSERT INTO huge VALUES (1)")
	h.Expect()
	expectStale(h, "huge: set aside", "items: could not be captured")
	h.Exec("TRUNCATE huge", "INSERT INTO huge VALUES (2)")
	h.Expect()
	expectStale(h, "huge: set aside", "items: could not be captured")
	h.Stop()
	h.ToleratesErrors = true
	h.Start()
	h.Exec("CREATE TABLE odd AS SELECT 1 AS n")
	h.Expect()
	expectStale(h, "huge: set aside", "items: could not be captured", "odd: errors.tolerance=all skipped a record at binlog.000001:")
}

type historyOpener struct{ log connect.Log }

func (o historyOpener) OpenLog(context.Context, connect.LogConfig) (connect.Log, error) {
	return o.log, nil
}

func recordsSettings(h *mysqltest.Replay) {
	h.Props["table.exclude.list"], h.Props["snapshot.include.collection.list"] = "shop.later", "shop.events"
	h.Exec("CREATE TABLE events (id INT PRIMARY KEY, at DATETIME(6))", "CREATE TABLE later (id INT PRIMARY KEY)")
	h.Start()
	h.Drain()
	h.Stop()
	changedAt := h.LastOffset()["pos"]
	maps.Copy(h.Props, connect.Props{"time.precision.mode": "isostring", "table.exclude.list": "shop.none", "column.mask.hash.MD5.with.salt.sesame": "shop.none.c"})
	h.Start()
	h.Exec("ALTER TABLE events ADD n INT")
	h.Drain()
	h.Stop()
	expectStale(h, "events: value formats", "later: added to the include lists")
	if slices.ContainsFunc(h.History.Records, func(r connect.LogRecord) bool { return strings.Contains(string(r.Value), "sesame") }) {
		h.Error("the history holds the salt")
	}

	connector := mysql.Plugins()[0].Instance().(connect.SourceConnector)
	h.Check(connect.Parse(connector, h.Props))
	db, err := connector.(connect.TableSource).OpenDatabase(h.Context(), historyOpener{&h.History})
	h.Check(err)
	defer db.Close()
	tables, err := db.Tables(h.Context())
	h.Check(err)
	var got []string
	for _, table := range tables[:2] {
		for _, v := range table.Versions {
			got = append(got, fmt.Sprint(table.Name, " ", len(v.Columns), " ", v.Columns[1].Schema.Name))
		}
	}
	h.Compare(got, []string{"events 2 io.debezium.time.MicroTimestamp", "events 2 io.debezium.time.IsoTimestamp", "events 3 io.debezium.time.IsoTimestamp", "items 2 "})
	h.Equal("where the settings changed", tables[0].Versions[1].Start.Pos, changedAt)
}

func addsFloorsToOldHistory(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE gone (id INT PRIMARY KEY)")
	h.Start()
	h.Exec("DROP TABLE gone")
	h.Drain()
	h.Stop()
	var old mysqltest.Topic
	for _, entry := range h.History.Records {
		if !strings.Contains(string(entry.Value), `"millrace-`) {
			h.Check(old.Append(h.Context(), entry))
		}
	}
	h.History.Records = old.Records
	h.Start()
	h.Restart()
	g := gapsOf(h)
	if floor := stateOf(h, "gone").Emptied; len(g.ByTable) != 1 || g.LogReplaced || floor.Order == "" || floor.Pos != h.LastOffset()["pos"] {
		h.Errorf("got %+v", g)
	}
	h.Exec("CREATE TABLE gone (id INT PRIMARY KEY)")
	h.Drain()
	if floor := stateOf(h, "gone").Emptied; floor.Order <= g.ByTable[connect.TableName{Database: "shop", Table: "gone"}].Emptied.Order {
		h.Error("the first floor lies above the rows of a new table")
	}
}
