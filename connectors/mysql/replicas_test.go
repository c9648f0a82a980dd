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
	h := newHarness(t, primary)
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	h.awaitReplica(replica)
	h.moveTo(replica)
	writeHere := func() {
		for range 30 {
			h.Exec("CREATE OR REPLACE DATABASE scratch")
		}
	}
	swap := func(row string) {
		primary.Exec(t, "USE shop", swapNames, "INSERT INTO pairs VALUES "+row)
		h.awaitReplica(primary)
	}
	writeHere()
	h.Start()
	h.Drain()
	beforeSwaps := h.LastOffset()
	swap("('b', 'a')")
	h.Expect("c pairs b=b a=a")
	writeHere()
	h.Exec("ALTER TABLE items ADD size INT")
	h.Drain()
	h.Restart()
	swap("('a', 'b')")
	h.Expect("c pairs a=a b=b")
	h.Restart()
	swap("('b', 'a')")
	h.Expect("c pairs b=b a=a")
	h.Exec("FLUSH BINARY LOGS")
	h.Drain()

	for _, offset := range []connect.SourceOffset{beforeSwaps, {"gtids": beforeSwaps["gtids"]}, {"file": beforeSwaps["file"], "pos": beforeSwaps["pos"]}} {
		h.Stop()
		h.Store(offset, nil)
		h.Start()
		h.Expect("c pairs b=b a=a", "c pairs a=a b=b", "c pairs b=b a=a")
	}
	h.Exec("PURGE BINARY LOGS TO '" + h.Head()["file"].(string) + "'")
	h.Restart()
	h.Exec("INSERT INTO pairs VALUES ('b', 'a')", "INSERT INTO items VALUES (1, 'pen', 2)")
	h.Expect("c pairs b=b a=a", "c items id=1 name=pen size=2")
}

// TestMariaDBServersInTurn writes as three servers in two domains, and starts again from each offset.
func TestMariaDBServersInTurn(t *testing.T) {
	h := newHarness(t, startServer(t, testenv.MySQLVersion(servers.MariaDB11)))
	h.Exec("CREATE TABLE pairs (a TEXT, b TEXT)")
	h.Start()
	random := rand.New(rand.NewPCG(*seed, 0))
	var numbers [2][3]int
	var offsets []connect.SourceOffset
	var lines []string
	for i := range 24 {
		h.Drain()
		offsets = append(offsets, h.LastOffset())
		row := [2]string{"a", "b"}
		for _, sql := range []string{swapNames, fmt.Sprintf("INSERT INTO pairs VALUES ('%s', '%s')", row[1-i%2], row[i%2])} {
			domain, writer := random.IntN(2), random.IntN(3)
			numbers[domain][writer] += 1 + 20*writer
			h.Exec(fmt.Sprintf("SET gtid_domain_id = %d, server_id = %d, gtid_seq_no = %d", 1+domain, 1+writer, numbers[domain][writer]), sql)
		}
		lines = append(lines, fmt.Sprintf("c pairs %[1]s=%[1]s %[2]s=%[2]s", row[1-i%2], row[i%2]))
		h.Expect(lines[i])
		if i%5 == 4 {
			h.Exec("FLUSH BINARY LOGS")
		}
	}
	for i, offset := range offsets {
		h.Stop()
		h.Store(offset, nil)
		h.Start()
		h.Expect(lines[i:]...)
	}
}

func TestMariaDBThatBecomesASilentReplica(t *testing.T) {
	mariaDB := testenv.MySQLVersion(servers.MariaDB)
	primary := startServer(t, mariaDB)
	h := newHarness(t, startServer(t, mariaDB, testenv.MySQLFlags("--log-slave-updates=OFF", "--binlog-do-db=shop")))
	h.Start()
	h.Exec(fmt.Sprintf("CHANGE MASTER 'east' TO MASTER_HOST='%s', MASTER_PORT=%d, MASTER_USER='root'", primary.Host, primary.Port), "START SLAVE 'east'")
	h.ExpectFailure("log_slave_updates=ON")
	h.Exec("STOP SLAVE 'east'", "RESET SLAVE 'east' ALL", "CREATE DATABASE other", "CREATE TABLE other.t (id INT)")
	h.Start()
	h.Stop()
	delete(h.Props, "database.include.list")
	h.Launch()
	h.ExpectFailure("other.t", "binlog-do-db=shop")
}

func TestMemoryTableAfterARestart(t *testing.T) {
	for _, release := range []string{"5.7", "8.4", servers.MariaDB} {
		t.Run(release, func(t *testing.T) {
			h := newHarness(t, startServer(t, testenv.MySQLVersion(release)))
			h.Props["skipped.operations"] = "none"
			h.Exec("CREATE TABLE cache (id INT) ENGINE=MEMORY", "INSERT INTO cache VALUES (1)")
			h.Start()
			h.Expect("r cache id=1")
			h.Stop()
			h.db.Terminate(t)
			h.db.Restart(t)
			h.moveTo(h.db)
			h.Exec("INSERT INTO cache VALUES (2)")
			h.Start()
			h.Expect("t cache", "c cache id=2")
		})
	}
}
