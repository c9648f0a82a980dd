package resume_test

import (
	"fmt"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

func TestOffsetsWithGTIDs(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"edited offsets":              editedOffsets,
		"offsets that are wrong":      wrongOffsets,
		"offset of Debezium":          debeziumOffset,
		"purged binlog":               purgedBinlog,
		"reset binlog":                resetBinlog,
		"jump over DDL":               jumpOverDDL,
		"jump over purged DDL":        jumpOverPurgedDDL,
		"GTIDs that the server lacks": missingGTIDs,
	})
}

func TestOffsetsWithoutGTIDs(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQLWithoutGTIDs, mysqltest.Scenarios{
		"another server":       anotherServer,
		"purged binlog":        purgedBinlog,
		"reset binlog":         resetBinlog,
		"jump over DDL":        jumpOverDDL,
		"jump over purged DDL": jumpOverPurgedDDL,
		"GTIDs turned on":      gtidsTurnedOn,
	})
}

func TestOffsetsOfMariaDB(t *testing.T) {
	mysqltest.Run(t, mysqltest.MariaDB, mysqltest.Scenarios{"edited offsets": editedOffsets, "two servers in one domain": twoServersInOneDomain})
}

const swapNames = "ALTER TABLE pairs CHANGE a b TEXT, CHANGE b a TEXT"

// purge leaves only the second file. The server keeps a file while a dump is still reading it.
func purge(h *mysqltest.Replay) {
	h.Exec("FLUSH BINARY LOGS", "DO SLEEP(1.5)", "PURGE BINARY LOGS TO 'binlog.000002'")
}

// captureThreeRows returns the offsets after the first row and after the last, and leaves the task stopped.
func captureThreeRows(h *mysqltest.Replay) (early, latest connect.SourceOffset) {
	h.Start()
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Expect("c items id=1 name=pen")
	early = h.LastOffset()
	h.Exec("INSERT INTO items VALUES (2, 'ink')", "FLUSH BINARY LOGS", "ALTER TABLE items CHANGE name title TEXT", "INSERT INTO items VALUES (3, 'cap')")
	h.Expect("c items id=2 name=ink", "c items id=3 title=cap")
	h.Stop()
	return early, h.LastOffset()
}

func editedOffsets(h *mysqltest.Replay) {
	early, latest := captureThreeRows(h)
	file, pos, gtids := early["file"], early["pos"], early["gtids"]
	for _, c := range []struct{ offset, edits connect.SourceOffset }{
		{early, nil},
		{connect.SourceOffset{"file": file, "pos": pos}, nil},
		{connect.SourceOffset{"gtids": gtids}, nil},
		{latest, connect.SourceOffset{"gtids": gtids}},
		{latest, connect.SourceOffset{"file": file, "pos": pos, "gtids": nil}},
		{latest, connect.SourceOffset{"file": file, "pos": pos, "gtids": gtids}},
		{connect.SourceOffset{"file": "elsewhere.000009", "pos": pos, "gtids": gtids, "ts_sec": int64(1)}, nil},
	} {
		h.Store(c.offset, c.edits)
		h.Log("from", h.LastOffset())
		h.Start()
		h.Expect("c items id=2 name=ink", "c items id=3 title=cap")
		h.Stop()
	}
}

func wrongOffsets(h *mysqltest.Replay) {
	early, latest := captureThreeRows(h)
	h.Props["snapshot.mode"] = "when_needed" // A typing error must not start a snapshot.
	pos := early["pos"].(int64)
	for want, edits := range map[string]connect.SourceOffset{
		"the offset disagrees with itself":                     {"file": early["file"], "pos": pos},
		fmt.Sprint(`inside a transaction; set "pos" to `, pos): {"file": early["file"], "pos": pos + 1, "gtids": nil},
		`inside an event; set "pos" to 4`:                      {"pos": int64(5), "gtids": nil},
		"has no file binlog.000009":                            {"file": "binlog.000009"},
		"before position 999999":                               {"pos": int64(999999)},
	} {
		h.Store(latest, edits)
		h.Launch()
		h.ExpectFailure(want)
	}
}

// debeziumOffset starts within a rows event, from an offset that names its BEGIN and counts events and rows.
func debeziumOffset(h *mysqltest.Replay) {
	h.Start()
	h.Stop()
	before := h.LastOffset()
	h.Exec("INSERT INTO items VALUES (1, 'pen'), (2, 'ink'), (3, 'cap')")
	begin := h.Query(fmt.Sprint("SHOW BINLOG EVENTS FROM ", before["pos"]))[1][1]
	h.Store(connect.SourceOffset{"file": before["file"], "pos": begin, "gtids": before["gtids"], "event": int64(2), "row": int64(2), "ts_sec": int64(1)}, nil)
	h.Start()
	h.Expect("c items id=3 name=cap")
}

func purgedBinlog(h *mysqltest.Replay) {
	h.Start()
	h.Stop()
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	purge(h)
	h.Launch()
	h.ExpectFailure("the offset is not in the binlog", "raise binlog_expire_logs_seconds")
	h.Props["snapshot.mode"] = "when_needed"
	h.Start()
	h.Expect("r items id=1 name=pen")
	h.ExpectWarning("binlog_gap", "")
}

// resetBinlog writes so much after a reset that the offset's position and GTIDs exist again.
func resetBinlog(h *mysqltest.Replay) {
	h.Start()
	h.Exec("INSERT INTO items VALUES (0, 'pen')")
	h.Expect("c items id=0 name=pen")
	h.Stop()
	h.Exec("DO SLEEP(1)", "RESET BINARY LOGS AND GTIDS") // Files are told apart by the second of their creation.
	for id := 1; id <= 4; id++ {
		h.Exec(fmt.Sprintf("INSERT INTO items VALUES (%d, 'ink')", id))
	}
	h.Launch()
	h.ExpectFailure("its binlog was reset or restored")
}

func jumpOverDDL(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	h.Start()
	h.Stop()
	h.Exec("INSERT INTO pairs VALUES ('skipped', 'row')", swapNames)
	h.Store(h.Head(), nil)
	h.Exec("INSERT INTO pairs VALUES ('b', 'a')")
	h.Start()
	h.Expect("c pairs b=b a=a")
}

func jumpOverPurgedDDL(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	h.Start()
	h.Stop()
	h.Exec(swapNames)
	purge(h)
	h.Store(h.Head(), nil)
	h.Launch()
	h.ExpectFailure("the columns of [shop.pairs] were changed before the offset")
}

func missingGTIDs(h *mysqltest.Replay) {
	h.Store(connect.SourceOffset{"gtids": "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee:1-5"}, nil)
	h.Launch()
	h.ExpectRetry("has not executed the transactions aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee:1-5")
}

func anotherServer(h *mysqltest.Replay) {
	h.Start()
	h.Stop()
	h.SetGlobal("server_id", "2")
	h.Launch()
	h.ExpectFailure("it was read from server 1", "is server 2")
	h.Store(connect.SourceOffset{"gtids": "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee:1"}, nil)
	h.Launch()
	h.ExpectFailure("does not use GTIDs")
}

// gtidsTurnedOn leaves an unread transaction without a GTID, which the server refuses to send under gtid_mode=ON.
func gtidsTurnedOn(h *mysqltest.Replay) {
	h.Start()
	h.Stop()
	h.Exec("INSERT INTO items VALUES (1, 'anonymous')", "SET GLOBAL enforce_gtid_consistency = ON",
		"SET GLOBAL gtid_mode = OFF_PERMISSIVE", "SET GLOBAL gtid_mode = ON_PERMISSIVE", "SET GLOBAL gtid_mode = ON", "INSERT INTO items VALUES (2, 'named')")
	h.Launch()
	h.ExpectFailure("transactions without GTIDs follow", "Set gtid_mode=ON_PERMISSIVE")
	h.Exec("SET GLOBAL gtid_mode = ON_PERMISSIVE")
	h.Start()
	h.Expect("c items id=1 name=anonymous", "c items id=2 name=named")
	if got, want := h.LastOffset()["gtids"], h.Query("SELECT @@GLOBAL.gtid_executed")[0][0]; got != want+"-1" {
		h.Errorf("the offset has the GTIDs %v, and the server %s", got, want)
	}
	h.Stop()
	h.Exec("SET GLOBAL gtid_mode = OFF_PERMISSIVE", "SET GLOBAL gtid_mode = OFF", "SET GLOBAL enforce_gtid_consistency = OFF")
}

// twoServersInOneDomain resumes from offsets that name only the latest writer, on either side of the other's DDL.
func twoServersInOneDomain(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	h.Start()
	h.Exec("SET server_id = 2", swapNames, "SET server_id = 1", "INSERT INTO pairs VALUES ('b', 'a')")
	h.Expect("c pairs b=b a=a")
	h.Exec("FLUSH BINARY LOGS", "INSERT INTO pairs VALUES ('b', 'a')")
	h.Expect("c pairs b=b a=a")
	h.Exec("SET server_id = 2", swapNames, "INSERT INTO pairs VALUES ('a', 'b')")
	h.Expect("c pairs a=a b=b")
	h.ExpectExactResumes()
}
