//go:build servers

package mysql_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// replicaOf starts a server that replicates all that the primary does.
func replicaOf(t *testing.T, primary server, options ...testenv.MySQLOption) server {
	replica := startServer(t, append(options, testenv.MySQLFlags("--log-slave-updates"))...)
	follow := "CHANGE MASTER TO MASTER_HOST='%s', MASTER_PORT=%d, MASTER_USER='root'"
	switch {
	case replica.mariaDB:
		follow += ", MASTER_USE_GTID=slave_pos"
	case replica.release >= 84:
		follow = "CHANGE REPLICATION SOURCE TO SOURCE_HOST='%s', SOURCE_PORT=%d, SOURCE_USER='root', SOURCE_AUTO_POSITION=1"
	default:
		follow += ", MASTER_AUTO_POSITION=1"
	}
	replica.Exec(t, fmt.Sprintf(follow, primary.Host, primary.Port), replica.replication("START"))
	return replica
}

func (s server) replication(verb string) string {
	if s.release == 57 {
		return verb + " SLAVE"
	}
	return verb + " REPLICA"
}

func (h *harness) awaitReplica(replica server) {
	h.Helper()
	executed := "SELECT @@GLOBAL.gtid_executed"
	if replica.mariaDB {
		executed = "SELECT @@gtid_binlog_pos"
	}
	testenv.Eventually(h, func() error {
		if got, want := replica.Query(h, executed)[0][0], h.Query(executed)[0][0]; got != want {
			return fmt.Errorf("the replica is at %s, and the primary at %s", got, want)
		}
		return nil
	})
}

func (h *harness) moveTo(db server) {
	h.db = db
	h.DB = db.newSession(h.T)
	h.Props["database.port"] = strconv.Itoa(db.Port)
	h.Exec("USE shop")
}

// failOver loses the primary inside a transaction, with DDL before and after.
func failOver(t *testing.T, options ...testenv.MySQLOption) {
	primary := startServer(t, options...)
	replica := replicaOf(t, primary, options...)
	h := newHarness(t, primary)
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)", "FLUSH BINARY LOGS") // The replica's positions are lower.
	h.awaitReplica(replica)
	h.Start()
	replica.Exec(t, replica.replication("STOP"))
	h.Exec(swapNames, "INSERT INTO pairs VALUES ('b', 'a')")
	h.Expect("c pairs b=b a=a")
	h.Stop()

	h.Props["database.port"] = strconv.Itoa(replica.Port)
	h.Launch()
	h.ExpectRetry("has not executed", "catch up")

	h.moveTo(primary)
	h.Exec("BEGIN")
	var unread []string
	for id := range 4 {
		h.Exec(fmt.Sprintf("INSERT INTO items VALUES (%d, REPEAT('x', 40000))", id))
		unread = append(unread, fmt.Sprintf("c items id=%d name=%s", id, strings.Repeat("x", mysqltest.ShownLength)))
	}
	h.Exec("COMMIT")
	h.Start()
	h.Expect(unread...)
	h.Stop()
	h.Store(h.offsetInsideTransaction(), nil)
	h.Exec(swapNames, "INSERT INTO pairs VALUES ('a', 'b')")
	replica.Exec(t, replica.replication("START"))
	h.awaitReplica(replica)
	primary.Kill(t)

	h.moveTo(replica)
	h.Exec(replica.replication("STOP"), "ALTER TABLE pairs CHANGE a c TEXT", "INSERT INTO pairs VALUES ('c', 'b')")
	h.Start()
	h.Expect(append(unread, "c pairs a=a b=b", "c pairs c=c b=b")...) // Another server's events cannot be counted off.
	h.Stop()

	rewound := h.Head()
	h.Exec("INSERT INTO pairs VALUES ('c', 'b')", "ALTER TABLE pairs DROP c", "INSERT INTO pairs VALUES ('b')")
	for range 2 {
		h.Start()
		h.Expect("c pairs c=c b=b", "c pairs b=b")
		h.Stop()
		h.Store(rewound, nil)
	}
	h.Equal("the gaps of a table with a key", h.gapsOf("items").Stale, []connect.Gap(nil))
	h.expectGap("pairs", "has no key")
}

func (h *harness) expectGap(table, cause string) {
	h.Helper()
	stale := h.gapsOf(table).Stale
	if !slices.ContainsFunc(stale, func(g connect.Gap) bool { return strings.Contains(g.Cause, cause) }) {
		h.Errorf("the gaps of %s are %+v; want one with %q", table, stale, cause)
	}
}

// TestGapsOfALostPrimary also has the new primary log an incident, by a statement that overflows the binlog's cache and cannot roll back.
func TestGapsOfALostPrimary(t *testing.T) {
	t.Parallel()
	primary := startServer(t)
	replica := replicaOf(t, primary)
	h := newHarness(t, primary)
	h.Exec("CREATE TABLE notes (note LONGTEXT) ENGINE = MyISAM")
	h.awaitReplica(replica)
	h.Start()
	replica.Exec(t, replica.replication("STOP"))
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Expect("c items id=1 name=pen")
	h.Stop()
	replica.Exec(t, "SET GLOBAL max_binlog_stmt_cache_size = 32768")
	h.moveTo(replica)
	h.Store(h.Head(), nil)
	h.Start()
	h.expectGap("items", "a failover has lost the transactions")

	h.ExpectError(h.DB.Exec("INSERT INTO notes VALUES ('')"+strings.Repeat(", (REPEAT('x', 9999))", 30)), "max_binlog_stmt_cache_size")
	h.Drain()
	h.expectGap("items", "its binlog may lack changes")
}

func (h *harness) offsetInsideTransaction() connect.SourceOffset {
	h.Helper()
	for _, c := range slices.Backward(h.Commits) {
		if c.Offset["event"] != nil {
			return c.Offset
		}
	}
	h.Fatal("no offset lies inside a transaction")
	return nil
}

func TestFailover(t *testing.T) {
	t.Parallel()
	failOver(t)
}

func TestOrderAcrossServers(t *testing.T) {
	t.Parallel()
	primary := startServer(t)
	replica := replicaOf(t, primary)
	orderAcrossServers(newHarness(t, primary), replica)
}
