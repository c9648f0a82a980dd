//go:build servers && long

package mysql_test

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestTLSWithoutECDHE(t *testing.T) {
	authority := testcert.NewAuthority(t, "database")
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	identity := authority.Issue(t, testcert.Request{Name: "mysql", Hosts: []string{"127.0.0.1"}, Key: key})
	trust := testcert.File(t, authority.ChainPEM())
	db := startServer(t, testenv.MySQLVersion(servers.MariaDB), testenv.MySQLFlags("--tls-version=TLSv1.2",
		"--ssl-cipher=DHE-RSA-AES128-GCM-SHA256:AES128-GCM-SHA256", "--ssl-ca="+trust,
		"--ssl-cert="+testcert.File(t, identity.ChainPEM()), "--ssl-key="+testcert.File(t, identity.KeyPEM(t))))
	for mode, store := range map[string]string{"required": "", "preferred": trust} {
		t.Run(mode, func(t *testing.T) {
			h := newHarness(t, db)
			h.UseAccount(captureGrants)
			h.Exec("ALTER USER limited REQUIRE SSL", "INSERT INTO items VALUES (1, 'pen')")
			h.Props["database.ssl.mode"] = mode
			h.Props["database.ssl.truststore"] = store
			h.Start()
			h.Expect("r items id=1 name=pen")
		})
	}
}

func TestWatermarkBehindANamedConnection(t *testing.T) {
	mariaDB := testenv.MySQLVersion(servers.MariaDB)
	primary, replica := startServer(t, mariaDB), startServer(t, mariaDB, testenv.MySQLFlags("--log-slave-updates", "--slave-net-timeout=2"))
	replica.Exec(t, fmt.Sprintf("CHANGE MASTER 'east' TO MASTER_HOST='%s', MASTER_PORT=%d, MASTER_USER='root', MASTER_USE_GTID=slave_pos",
		primary.Host, primary.Port), "START SLAVE 'east'")
	h := newHarness(t, primary)
	h.UseAccount(captureGrants)
	h.awaitReplica(replica)
	h.moveTo(replica)
	h.refuseLateRecords()
	h.Start()
	h.Await("the task to ask for a grant", func() bool { return h.WaitsFor("GRANT SLAVE MONITOR ON *.* TO 'limited'") })
	h.Stop()
	h.Exec("SET sql_log_bin=0", "GRANT SLAVE MONITOR ON *.* TO limited")
	h.Start()
	h.Await("a watermark", func() bool { return h.watermark().UnixMilli() > 0 })
	h.Exec("STOP SLAVE 'east'")
	primary.Exec(t, "INSERT INTO shop.items VALUES (1, 'pen')")
	time.Sleep(4 * time.Second) // The watermark gets its chance to pass the row that has not arrived.
	h.Await("the task to say what it waits for", func() bool { return h.WaitsFor("replication from " + primary.Host) })
	h.Exec("START SLAVE 'east'")
	h.Await("the row", func() bool { return len(h.AllLines()) == 1 })
	now := time.Now()
	h.Await("the watermark to move on", func() bool { return h.watermark().After(now) })
}

func TestWatermarkBehindASilentLink(t *testing.T) {
	primary, replica := startServer(t), startServer(t)
	link := testenv.StartRelay(t, primary.Addr())
	replica.Exec(t, fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST='%s', SOURCE_PORT=%d, SOURCE_USER='root', SOURCE_AUTO_POSITION=1",
		link.Host, link.Port), "START REPLICA")
	h := newHarness(t, primary)
	h.awaitReplica(replica)
	h.moveTo(replica)
	h.refuseLateRecords()
	h.Start()
	h.Await("a watermark", func() bool { return h.watermark().UnixMilli() > 0 })
	link.StallAfter(0)
	primary.Exec(t, "INSERT INTO shop.items VALUES (1, 'pen')")
	time.Sleep(4 * time.Second) // The watermark gets its chance to pass the row that has not arrived.
	link.Release()
	h.Await("the row", func() bool { return len(h.AllLines()) == 1 })
}

func TestMariaDBReadsThePresent(t *testing.T) {
	db := startServer(t, testenv.MySQLVersion(servers.MariaDB))
	db.Exec(t, "SET GLOBAL system_versioning_asof='2001-01-01'")
	h := newHarness(t, db)
	h.Exec("CREATE TABLE prices (id INT PRIMARY KEY) WITH SYSTEM VERSIONING", "INSERT INTO prices VALUES (1)")
	h.Start()
	h.Expect("r prices id=1")
}
