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
	playAll(t, db, []scenario{
		{"ignored database", ignoredDatabase, anyServer},
		{"replica that logs nothing", silentReplica, anyServer},
		{"reset without GTIDs", resetBinlog, anyServer},
		{"GTIDs turned on while the task is stopped", gtidsTurnedOnMeanwhile, anyServer},
		{"GTIDs turned on", gtidsTurnedOn, anyServer},
		{"partial set of GTIDs", partialGTIDs, anyServer},
		{"transactions without GTIDs after the offset", anonymousAfterOffset, anyServer},
		{"reset with GTIDs", func(r *rig) {
			r.stepGTIDMode("ON_PERMISSIVE", "ON")
			resetBinlog(r)
		}, anyServer},
	})
}

func ignoredDatabase(r *rig) {
	r.props["database.include.list"] = "shop,quiet"
	r.start()
	r.exec("CREATE DATABASE quiet", "CREATE TABLE quiet.t (id INT)")
	r.expectFailure("quiet.t", "binlog-ignore-db=quiet")
	r.launch()
	r.expectFailure("quiet.t", "binlog-ignore-db=quiet")
	r.props["table.exclude.list"] = "quiet.t"
	r.start()
}

func silentReplica(r *rig) {
	r.exec(fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST='%s', SOURCE_PORT=%d", r.db.Host, r.db.Port))
	r.launch()
	r.expectFailure("log_replica_updates=ON", "RESET REPLICA ALL")
	r.exec("RESET REPLICA ALL")
	r.start()
}

// stepGTIDMode goes through modes, as the server allows only one step at a time.
func (r *rig) stepGTIDMode(modes ...string) {
	for _, mode := range modes {
		r.exec("SET GLOBAL enforce_gtid_consistency = ON", "SET GLOBAL gtid_mode = "+mode)
	}
}

// resetBinlog writes the same again after a reset, so that the offset's place and GTIDs exist once more.
func resetBinlog(r *rig) {
	r.exec("RESET BINARY LOGS AND GTIDS")
	r.start()
	r.insertItem(1, "pen")
	r.expect("c items id=1 name=pen")
	r.stop()
	time.Sleep(time.Second) // A file's time has no fraction.
	r.exec("RESET BINARY LOGS AND GTIDS")
	r.insertItem(2, "ink")
	r.insertItem(3, "cap")
	r.launch()
	r.expectFailure("reset or restored", "when_needed")
}

func gtidsTurnedOnMeanwhile(r *rig) {
	r.start()
	r.insertItem(1, "pen")
	r.expect("c items id=1 name=pen")
	r.stop()
	r.stepGTIDMode("OFF_PERMISSIVE", "ON_PERMISSIVE", "ON")
	for id := 2; id <= 3; id++ {
		r.insertItem(id, "ink")
		r.start()
		r.expect(fmt.Sprintf("c items id=%d name=ink", id))
		r.stop()
	}
	if got, want := r.offset()["gtids"], r.db.Query(r, "SELECT @@GLOBAL.gtid_executed")[0][0]; got != want {
		r.Errorf("the offset has the GTIDs %v, and the server %s", got, want)
	}
}

func gtidsTurnedOn(r *rig) {
	r.stepGTIDMode("ON_PERMISSIVE")
	r.exec("CREATE TABLE pairs (a TEXT, b TEXT)", "INSERT INTO items VALUES (1, 'old')", "UPDATE items SET name = 'new'")
	r.start()
	r.expect("r items id=1 name=new")
	before := r.offset()
	r.exec("INSERT INTO pairs VALUES ('a', 'b')", swapNames, "INSERT INTO pairs VALUES ('b', 'a')")
	r.expect("c pairs a=a b=b", "c pairs b=b a=a")
	r.stop()
	r.stepGTIDMode("ON")
	r.exec("INSERT INTO items VALUES (2, 'ink')")
	r.start()
	r.expect("c items id=2 name=ink")
	r.stop()
	r.store(before, nil)
	r.start()
	r.expect("c pairs a=a b=b", "c pairs b=b a=a", "c items id=2 name=ink")
}

// partialGTIDs starts from an offset that lists only the last of the GTIDs, with a seal to match.
func partialGTIDs(r *rig) {
	r.stepGTIDMode("ON_PERMISSIVE", "ON")
	r.exec("SET gtid_next = 'aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee:1'", "INSERT INTO items VALUES (1, 'old')", "SET gtid_next = AUTOMATIC")
	r.start()
	r.exec("UPDATE items SET name = 'new'")
	r.expect("r items id=1 name=old", "u items id=1 name=new")
	r.stop()
	own := r.db.Query(r, "SELECT @@server_uuid")[0][0]
	_, last, _ := strings.Cut(r.offset()["gtids"].(string), own+":1-")
	last, _, _ = strings.Cut(last, ",")
	r.store(r.offset(), resealed(r.offset(), fmt.Sprintf("%s:%[2]s-%[2]s", own, last)))
	r.exec("INSERT INTO items VALUES (2, 'ink')")
	r.start()
	r.expect("c items id=2 name=ink")
}

func resealed(offset connect.SourceOffset, gtids string) connect.SourceOffset {
	seal := offset["millrace_seal"].(string)
	return connect.SourceOffset{"gtids": gtids, "millrace_seal": fmt.Sprintf("%s-%x", seal[:strings.LastIndexByte(seal, '-')], crc32.ChecksumIEEE([]byte(gtids)))}
}

func anonymousAfterOffset(r *rig) {
	r.stepGTIDMode("ON_PERMISSIVE", "ON")
	r.start()
	r.drain()
	r.stop()
	r.stepGTIDMode("ON_PERMISSIVE", "OFF_PERMISSIVE")
	r.exec("INSERT INTO items VALUES (1, 'pen')")
	r.stepGTIDMode("ON_PERMISSIVE", "ON")
	r.launch()
	r.expectFailure("transactions without GTIDs", "gtid_mode=ON_PERMISSIVE")
	r.stepGTIDMode("ON_PERMISSIVE")
	r.start()
	r.expect("c items id=1 name=pen")
}
