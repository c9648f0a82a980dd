//go:build servers

package mysql_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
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

func (r *rig) awaitReplica(replica server) {
	r.Helper()
	executed := "SELECT @@GLOBAL.gtid_executed"
	if replica.mariaDB {
		executed = "SELECT @@gtid_binlog_pos"
	}
	testenv.Eventually(r, func() error {
		if got, want := replica.Query(r, executed)[0][0], r.db.Query(r, executed)[0][0]; got != want {
			return fmt.Errorf("the replica is at %s, and the primary at %s", got, want)
		}
		return nil
	})
}

func (r *rig) moveTo(db server) {
	r.db, r.session, r.props["database.port"] = db, db.Conn(r), strconv.Itoa(db.Port)
	r.exec("USE shop")
}

// failOver loses the primary inside a transaction, with DDL before and after.
func failOver(t *testing.T, options ...testenv.MySQLOption) {
	primary := startServer(t, options...)
	replica := replicaOf(t, primary, options...)
	r := newRig(t, primary)
	r.exec("CREATE TABLE pairs (a TEXT, b TEXT)", "FLUSH BINARY LOGS") // The replica's positions are lower.
	r.awaitReplica(replica)
	r.start()
	replica.Exec(t, replica.replication("STOP"))
	r.exec(swapNames, "INSERT INTO pairs VALUES ('b', 'a')")
	r.expect("c pairs b=b a=a")
	r.stop()

	r.props["database.port"] = strconv.Itoa(replica.Port)
	r.launch()
	r.expectRetry("has not executed", "catch up")

	r.moveTo(primary)
	r.exec("BEGIN")
	var unread []string
	for id := range 4 {
		r.exec(fmt.Sprintf("INSERT INTO items VALUES (%d, REPEAT('x', 40000))", id))
		unread = append(unread, fmt.Sprintf("c items id=%d name=%s", id, strings.Repeat("x", shownLength)))
	}
	r.exec("COMMIT")
	r.start()
	r.expect(unread...)
	r.stop()
	r.store(r.offsetInsideTransaction(), nil)
	r.exec(swapNames, "INSERT INTO pairs VALUES ('a', 'b')")
	replica.Exec(t, replica.replication("START"))
	r.awaitReplica(replica)
	primary.Kill(t)

	r.moveTo(replica)
	r.exec(replica.replication("STOP"), "ALTER TABLE pairs CHANGE a c TEXT", "INSERT INTO pairs VALUES ('c', 'b')")
	r.start()
	r.expect(append(unread, "c pairs a=a b=b", "c pairs c=c b=b")...) // Another server's events cannot be counted off.
	r.stop()

	rewound := r.head()
	r.exec("INSERT INTO pairs VALUES ('c', 'b')", "ALTER TABLE pairs DROP c", "INSERT INTO pairs VALUES ('b')")
	for range 2 {
		r.start()
		r.expect("c pairs c=c b=b", "c pairs b=b")
		r.stop()
		r.store(rewound, nil)
	}
}

func (r *rig) offsetInsideTransaction() connect.SourceOffset {
	r.Helper()
	for _, c := range slices.Backward(r.commits) {
		if c.offset["event"] != nil {
			return c.offset
		}
	}
	r.Fatal("no offset lies inside a transaction")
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
	orderAcrossServers(newRig(t, primary), replica)
}
