package snapshot_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

func TestSnapshots(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"rows and markers":              rowsAndMarkers,
		"write after the position":      writeAfterPosition,
		"definitions":                   definitions,
		"key ranges":                    keyRanges,
		"tables by size":                tablesBySize,
		"custom query":                  customQuery,
		"DDL before a table is read":    ddlBeforeTableIsRead,
		"unfinished snapshot":           unfinishedSnapshot,
		"table without a key or a view": tableWithoutKeyOrView,
	})
}

func TestLocking(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"table locks":                tableLocks,
		"write without a lock":       writeWithoutLock,
		"DDL without a lock":         ddlWithoutLock,
		"database that is forbidden": forbiddenDatabase,
	})
}

const swapNames = "ALTER TABLE pairs CHANGE a b TEXT, CHANGE b a TEXT"

func rowsAndMarkers(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE nothing (n INT)", "CREATE TABLE parts (n INT)",
		"INSERT INTO items VALUES (1, 'pen'), (2, NULL), (3, 'cap')", "INSERT INTO parts VALUES (1), (2)")
	h.Deliver = func(r *connect.Record) (string, error) {
		return mysqltest.Describe(r) + " " + r.Value.Struct().Get("source").Struct().Get("snapshot").Text(), nil
	}
	h.Start()
	h.Expect("r items id=1 name=pen first", "r items id=2 name=null true", "r items id=3 name=cap last_in_data_collection",
		"r parts n=1 first_in_data_collection", "r parts n=2 last")
	if offset, head := h.LastOffset(), h.Head(); offset["file"] != head["file"] || offset["pos"] != head["pos"] {
		h.Errorf("the snapshot ended at %v, and the binlog at %v", offset, head)
	}
}

// writeAfterPosition wants a change from between the snapshot's position and its rows to come once, from the binlog.
func writeAfterPosition(h *mysqltest.Replay) {
	h.Exec("INSERT INTO items VALUES (1, 'old')")
	h.ExecAfter("UNLOCK TABLES", "UPDATE items SET name = 'new'", "INSERT INTO items VALUES (2, 'ink')")
	h.Start()
	h.Expect("r items id=1 name=old", "u items id=1 name=new", "c items id=2 name=ink")
}

func definitions(h *mysqltest.Replay) {
	h.Props["include.schema.changes"] = "true"
	h.Props["snapshot.mode"] = "no_data"
	h.Deliver = func(r *connect.Record) (string, error) {
		firstLine, _, _ := strings.Cut(r.Value.Struct().Get("ddl").Text(), "\n")
		return firstLine, nil
	}
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Start()
	h.Expect("SET character_set_server=utf8mb4, collation_server=utf8mb4_0900_ai_ci", "DROP TABLE IF EXISTS `shop`.`items`",
		"DROP DATABASE IF EXISTS `shop`", "CREATE DATABASE `shop` CHARSET utf8mb4 COLLATE utf8mb4_0900_ai_ci", "USE `shop`", "CREATE TABLE `items` (")
}

func keyRanges(h *mysqltest.Replay) {
	const count = 12
	h.Props["snapshot.max.threads"] = "2"
	h.Props["incremental.snapshot.chunk.size"] = "1"
	want := []string{"r keyless n=1"}
	for id := range count {
		h.Exec(fmt.Sprintf("INSERT INTO items VALUES (%d, 'pen')", id*id))
		want = append(want, fmt.Sprintf("r items id=%d name=pen", id*id))
	}
	h.Exec("CREATE TABLE keyless (n INT)", "INSERT INTO keyless VALUES (1)")
	h.ExecAfter("`id`>16 AND `id`<=81", "DO 'the second range has been read'")
	h.Start()
	h.Compare(slices.Sorted(slices.Values(h.Drain())), slices.Sorted(slices.Values(want)))
}

func tablesBySize(h *mysqltest.Replay) {
	h.Props["snapshot.tables.order.by.row.count"] = "ascending"
	h.Exec("CREATE TABLE large (n INT PRIMARY KEY) ENGINE=MyISAM", "CREATE TABLE small LIKE large", "INSERT INTO large VALUES (1), (2)", "INSERT INTO small VALUES (3)")
	h.Start()
	h.Expect("r small n=3", "r large n=1", "r large n=2")
}

func customQuery(h *mysqltest.Replay) {
	const key = "snapshot.select.statement.overrides"
	h.Exec("INSERT INTO items VALUES (1, 'pen'), (2, 'ink')")
	h.Props[key] = "shop.items"
	h.Props[key+".shop.items"] = "SELECT name FROM shop.items"
	h.Launch()
	h.ExpectFailure("Unknown column 'id'", "must select each captured column")
	h.Props[key+".shop.items"] = "SELECT * FROM shop.items WHERE id > 1"
	h.Start()
	h.Expect("r items id=2 name=ink")
}

func ddlBeforeTableIsRead(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)", "INSERT INTO pairs VALUES ('a', 'b')")
	h.ExecAfter("UNLOCK TABLES", swapNames)
	h.Launch()
	h.ExpectRetry("cannot snapshot shop.pairs", "altered during the snapshot")
	h.Start()
	h.Expect("r pairs b=a a=b")
}

// unfinishedSnapshot wants a delete for a row that only the first attempt saw.
func unfinishedSnapshot(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE parts (n INT)", "INSERT INTO items VALUES (1, 'pen'), (2, 'ink')", "INSERT INTO parts VALUES (1)")
	h.CrashAt("r parts")
	h.Compare(h.Take(), []string{"r items id=1 name=pen", "r items id=2 name=ink"})
	h.Exec("DELETE FROM items WHERE id = 1")
	h.Launch()
	h.Expect("d items id=1 name=pen", "tombstone items id=1", "r items id=2 name=ink", "r parts n=1")
}

func tableWithoutKeyOrView(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE log (n INT) ENGINE=MyISAM")
	h.ExecAfter("UNLOCK TABLES", "INSERT INTO log VALUES (1)")
	h.Launch()
	h.ExpectFailure("cannot snapshot shop.log", "rows would be delivered twice")
	h.Props["snapshot.locking.mode"] = "extended"
	h.Launch()
	h.Expect("c log n=1", "r log n=1")
}

func tableLocks(h *mysqltest.Replay) {
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.UseAccount("REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "SELECT ON shop.*")
	h.Launch()
	h.ExpectFailure("may lock neither the server nor the captured tables", "GRANT RELOAD ON *.* TO 'limited'@'%'")
	h.Exec("GRANT LOCK TABLES ON shop.* TO limited")
	h.Start()
	h.Expect("r items id=1 name=pen")
	h.ExpectLog("refused the global lock")
}

// writeWithoutLock writes between the snapshot's position and its view. Such a change comes twice, and is never lost.
func writeWithoutLock(h *mysqltest.Replay) {
	h.Props["snapshot.locking.mode"] = "none"
	h.ExecAfter("gtid_owned", "INSERT INTO items VALUES (1, 'pen')")
	h.Start()
	h.Expect("r items id=1 name=pen", "c items id=1 name=pen")
}

// ddlWithoutLock alters a table after the snapshot's position, so that the stream would apply the statement a second time.
func ddlWithoutLock(h *mysqltest.Replay) {
	h.Props["snapshot.locking.mode"] = "none"
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	h.ExecAfter("gtid_owned", swapNames, "INSERT INTO pairs VALUES ('b', 'a')")
	h.Launch()
	h.ExpectRetry("cannot snapshot shop.pairs", "altered during the snapshot")
	h.Start()
	h.Expect("r pairs b=b a=a")
}

func forbiddenDatabase(h *mysqltest.Replay) {
	h.UseAccount("RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.*")
	h.Launch()
	h.ExpectFailure("GRANT SELECT ON `shop`.* TO 'limited'@'%'")
}
