//go:build servers && long

package mysql_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMariaDBReplicaWithWritesOfItsOwn(t *testing.T) {
	mariaDB := testenv.MySQLVersion(servers.MariaDB)
	primary := startServer(t, mariaDB)
	replica := replicaOf(t, primary, mariaDB)
	r := newRig(t, primary)
	r.exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	r.awaitReplica(replica)
	r.moveTo(replica)
	writeHere := func() {
		for range 30 {
			r.exec("CREATE OR REPLACE DATABASE scratch")
		}
	}
	swap := func(row string) {
		primary.Exec(t, "USE shop", swapNames, "INSERT INTO pairs VALUES "+row)
		r.awaitReplica(primary)
	}
	writeHere()
	r.start()
	r.drain()
	beforeSwaps := r.offset()
	swap("('b', 'a')")
	r.expect("c pairs b=b a=a")
	writeHere()
	r.exec("ALTER TABLE items ADD size INT")
	r.drain()
	r.restart()
	swap("('a', 'b')")
	r.expect("c pairs a=a b=b")
	r.restart()
	swap("('b', 'a')")
	r.expect("c pairs b=b a=a")
	r.exec("FLUSH BINARY LOGS")
	r.drain()

	for _, offset := range []connect.SourceOffset{beforeSwaps, {"gtids": beforeSwaps["gtids"]}, {"file": beforeSwaps["file"], "pos": beforeSwaps["pos"]}} {
		r.stop()
		r.store(offset, nil)
		r.start()
		r.expect("c pairs b=b a=a", "c pairs a=a b=b", "c pairs b=b a=a")
	}
	r.exec("PURGE BINARY LOGS TO '" + r.head()["file"].(string) + "'")
	r.restart()
	r.exec("INSERT INTO pairs VALUES ('b', 'a')", "INSERT INTO items VALUES (1, 'pen', 2)")
	r.expect("c pairs b=b a=a", "c items id=1 name=pen size=2")
}

// TestMariaDBServersInTurn writes as three servers in two domains, and starts again from each offset.
func TestMariaDBServersInTurn(t *testing.T) {
	r := newRig(t, startServer(t, testenv.MySQLVersion(servers.MariaDB11)))
	r.exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	r.start()
	random := rand.New(rand.NewPCG(*seed, 0))
	var numbers [2][3]int
	var offsets []connect.SourceOffset
	var lines []string
	for i := range 24 {
		r.drain()
		offsets = append(offsets, r.offset())
		row := [2]string{"a", "b"}
		for _, sql := range []string{swapNames, fmt.Sprintf("INSERT INTO pairs VALUES ('%s', '%s')", row[1-i%2], row[i%2])} {
			domain, writer := random.IntN(2), random.IntN(3)
			numbers[domain][writer] += 1 + 20*writer
			r.exec(fmt.Sprintf("SET gtid_domain_id = %d, server_id = %d, gtid_seq_no = %d", 1+domain, 1+writer, numbers[domain][writer]), sql)
		}
		lines = append(lines, fmt.Sprintf("c pairs %[1]s=%[1]s %[2]s=%[2]s", row[1-i%2], row[i%2]))
		r.expect(lines[i])
		if i%5 == 4 {
			r.exec("FLUSH BINARY LOGS")
		}
	}
	for i, offset := range offsets {
		r.stop()
		r.store(offset, nil)
		r.start()
		r.expect(lines[i:]...)
	}
}

func TestMariaDBThatBecomesASilentReplica(t *testing.T) {
	mariaDB := testenv.MySQLVersion(servers.MariaDB)
	primary := startServer(t, mariaDB)
	r := newRig(t, startServer(t, mariaDB, testenv.MySQLFlags("--log-slave-updates=OFF", "--binlog-do-db=shop")))
	r.start()
	r.exec(fmt.Sprintf("CHANGE MASTER 'east' TO MASTER_HOST='%s', MASTER_PORT=%d, MASTER_USER='root'", primary.Host, primary.Port), "START SLAVE 'east'")
	r.expectFailure("log_slave_updates=ON")
	r.exec("STOP SLAVE 'east'", "RESET SLAVE 'east' ALL", "CREATE DATABASE other", "CREATE TABLE other.t (id INT)")
	r.start()
	r.stop()
	delete(r.props, "database.include.list")
	r.launch()
	r.expectFailure("other.t", "binlog-do-db=shop")
}

func TestMemoryTableAfterARestart(t *testing.T) {
	for _, release := range []string{"5.7", "8.4", servers.MariaDB} {
		t.Run(release, func(t *testing.T) {
			r := newRig(t, startServer(t, testenv.MySQLVersion(release)))
			r.props["skipped.operations"] = "none"
			r.exec("CREATE TABLE cache (id INT) ENGINE=MEMORY", "INSERT INTO cache VALUES (1)")
			r.start()
			r.expect("r cache id=1")
			r.stop()
			r.db.Terminate(t)
			r.db.Restart(t)
			r.moveTo(r.db)
			r.exec("INSERT INTO cache VALUES (2)")
			r.start()
			r.expect("t cache", "c cache id=2")
		})
	}
}
