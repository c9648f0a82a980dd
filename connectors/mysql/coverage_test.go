//go:build servers

package mysql_test

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// TestChangesThatTheServerLeavesOut shares one server, which has no GTIDs at first.
func TestChangesThatTheServerLeavesOut(t *testing.T) {
	t.Parallel()
	db := startServer(t, testenv.GTIDs(false), testenv.MySQLFlags("--binlog-ignore-db=quiet", "--log-replica-updates=OFF"))
	runScenarios(t, db, []scenario{
		{"ignored database", ignoredDatabase, anyServer},
		{"replica that logs nothing", replicaThatLogsNothing, anyServer},
		{"reset without GTIDs", resetBinlog, anyServer},
		{"GTIDs turned on while the task is stopped", gtidsTurnedOnMeanwhile, anyServer},
		{"GTIDs turned on", gtidsTurnedOn, anyServer},
		{"partial set of GTIDs", partialGTIDs, anyServer},
		{"transactions without GTIDs after the offset", anonymousTransactionsAfterOffset, anyServer},
		{"reset with GTIDs", func(h *harness) {
			h.stepGTIDMode("ON_PERMISSIVE", "ON")
			resetBinlog(h)
		}, anyServer},
	})
}

func ignoredDatabase(h *harness) {
	h.Props["database.include.list"] = "shop,quiet"
	h.Start()
	h.Exec("CREATE DATABASE quiet", "CREATE TABLE quiet.t (id INT)")
	h.ExpectFailure("quiet.t", "binlog-ignore-db=quiet")
	h.Launch()
	h.ExpectFailure("quiet.t", "binlog-ignore-db=quiet")
	h.Props["table.exclude.list"] = "quiet.t"
	h.Start()
}

func replicaThatLogsNothing(h *harness) {
	h.Exec(fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST='%s', SOURCE_PORT=%d", h.db.Host, h.db.Port))
	h.Launch()
	h.ExpectFailure("log_replica_updates=ON", "RESET REPLICA ALL")
	h.Exec("RESET REPLICA ALL")
	h.Start()
}

// stepGTIDMode goes through modes, as the server allows only one step at a time.
func (h *harness) stepGTIDMode(modes ...string) {
	for _, mode := range modes {
		h.Exec("SET GLOBAL enforce_gtid_consistency = ON", "SET GLOBAL gtid_mode = "+mode)
	}
}

// resetBinlog writes the same again after a reset, so that the offset's place and GTIDs exist once more.
func resetBinlog(h *harness) {
	h.Exec("RESET BINARY LOGS AND GTIDS")
	h.Start()
	h.insertItem(1, "pen")
	h.Expect("c items id=1 name=pen")
	h.Stop()
	time.Sleep(time.Second) // A file's time has no fraction.
	h.Exec("RESET BINARY LOGS AND GTIDS")
	h.insertItem(2, "ink")
	h.insertItem(3, "cap")
	h.Launch()
	h.ExpectFailure("reset or restored", "when_needed")
}

func gtidsTurnedOnMeanwhile(h *harness) {
	h.Start()
	h.insertItem(1, "pen")
	h.Expect("c items id=1 name=pen")
	h.Stop()
	h.stepGTIDMode("OFF_PERMISSIVE", "ON_PERMISSIVE", "ON")
	for id := 2; id <= 3; id++ {
		h.insertItem(id, "ink")
		h.Start()
		h.Expect(fmt.Sprintf("c items id=%d name=ink", id))
		h.Stop()
	}
	if got, want := h.LastOffset()["gtids"], h.Query("SELECT @@GLOBAL.gtid_executed")[0][0]; got != want {
		h.Errorf("the offset has the GTIDs %v, and the server %s", got, want)
	}
}

func gtidsTurnedOn(h *harness) {
	h.stepGTIDMode("ON_PERMISSIVE")
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)", "INSERT INTO items VALUES (1, 'old')", "UPDATE items SET name = 'new'")
	h.Start()
	h.Expect("r items id=1 name=new")
	before := h.LastOffset()
	h.Exec("INSERT INTO pairs VALUES ('a', 'b')", swapNames, "INSERT INTO pairs VALUES ('b', 'a')")
	h.Expect("c pairs a=a b=b", "c pairs b=b a=a")
	h.Stop()
	h.stepGTIDMode("ON")
	h.Exec("INSERT INTO items VALUES (2, 'ink')")
	h.Start()
	h.Expect("c items id=2 name=ink")
	h.Stop()
	h.Store(before, nil)
	h.Start()
	h.Expect("c pairs a=a b=b", "c pairs b=b a=a", "c items id=2 name=ink")
}

// partialGTIDs starts from an offset that lists only the last of the GTIDs, with a checksum to match.
func partialGTIDs(h *harness) {
	h.stepGTIDMode("ON_PERMISSIVE", "ON")
	h.Exec("SET gtid_next = 'aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee:1'", "INSERT INTO items VALUES (1, 'old')", "SET gtid_next = AUTOMATIC")
	h.Start()
	h.Exec("UPDATE items SET name = 'new'")
	h.Expect("r items id=1 name=old", "u items id=1 name=new")
	h.Stop()
	own := h.Query("SELECT @@server_uuid")[0][0]
	_, last, _ := strings.Cut(h.LastOffset()["gtids"].(string), own+":1-")
	last, _, _ = strings.Cut(last, ",")
	h.Store(h.LastOffset(), withChecksumFor(h.LastOffset(), fmt.Sprintf("%s:%[2]s-%[2]s", own, last)))
	h.Exec("INSERT INTO items VALUES (2, 'ink')")
	h.Start()
	h.Expect("c items id=2 name=ink")
}

func withChecksumFor(offset connect.SourceOffset, gtids string) connect.SourceOffset {
	checksum := offset["millrace_seal"].(string)
	return connect.SourceOffset{"gtids": gtids, "millrace_seal": fmt.Sprintf("%s-%x", checksum[:strings.LastIndexByte(checksum, '-')], crc32.ChecksumIEEE([]byte(gtids)))}
}

func anonymousTransactionsAfterOffset(h *harness) {
	h.stepGTIDMode("ON_PERMISSIVE", "ON")
	h.Start()
	h.Drain()
	h.Stop()
	h.stepGTIDMode("ON_PERMISSIVE", "OFF_PERMISSIVE")
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.stepGTIDMode("ON_PERMISSIVE", "ON")
	h.Launch()
	h.ExpectFailure("transactions without GTIDs", "gtid_mode=ON_PERMISSIVE")
	h.stepGTIDMode("ON_PERMISSIVE")
	h.Start()
	h.Expect("c items id=1 name=pen")
}
