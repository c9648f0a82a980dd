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
			r := newRig(t, db)
			r.useAccount(captureGrants)
			r.exec("ALTER USER limited REQUIRE SSL", "INSERT INTO items VALUES (1, 'pen')")
			r.props["database.ssl.mode"], r.props["database.ssl.truststore"] = mode, store
			r.start()
			r.expect("r items id=1 name=pen")
		})
	}
}

func TestWatermarkBehindANamedConnection(t *testing.T) {
	mariaDB := testenv.MySQLVersion(servers.MariaDB)
	primary, replica := startServer(t, mariaDB), startServer(t, mariaDB, testenv.MySQLFlags("--log-slave-updates", "--slave-net-timeout=2"))
	replica.Exec(t, fmt.Sprintf("CHANGE MASTER 'east' TO MASTER_HOST='%s', MASTER_PORT=%d, MASTER_USER='root', MASTER_USE_GTID=slave_pos",
		primary.Host, primary.Port), "START SLAVE 'east'")
	r := newRig(t, primary)
	r.useAccount(captureGrants)
	r.awaitReplica(replica)
	r.moveTo(replica)
	r.refuseLateRecords()
	r.start()
	r.await("the task to ask for a grant", func() bool { return r.waitsFor("GRANT SLAVE MONITOR ON *.* TO 'limited'") })
	r.stop()
	r.exec("SET sql_log_bin=0", "GRANT SLAVE MONITOR ON *.* TO limited")
	r.start()
	r.await("a watermark", func() bool { return r.watermark().UnixMilli() > 0 })
	r.exec("STOP SLAVE 'east'")
	primary.Exec(t, "INSERT INTO shop.items VALUES (1, 'pen')")
	time.Sleep(4 * time.Second) // The watermark gets its chance to pass the row that has not arrived.
	r.await("the task to say what it waits for", func() bool { return r.waitsFor("replication from " + primary.Host) })
	r.exec("START SLAVE 'east'")
	r.await("the row", func() bool { return len(r.allLines()) == 1 })
	now := time.Now()
	r.await("the watermark to move on", func() bool { return r.watermark().After(now) })
}

func TestWatermarkBehindASilentLink(t *testing.T) {
	primary, replica := startServer(t), startServer(t)
	link := testenv.StartRelay(t, primary.Addr())
	replica.Exec(t, fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST='%s', SOURCE_PORT=%d, SOURCE_USER='root', SOURCE_AUTO_POSITION=1",
		link.Host, link.Port), "START REPLICA")
	r := newRig(t, primary)
	r.awaitReplica(replica)
	r.moveTo(replica)
	r.refuseLateRecords()
	r.start()
	r.await("a watermark", func() bool { return r.watermark().UnixMilli() > 0 })
	link.StallAfter(0)
	primary.Exec(t, "INSERT INTO shop.items VALUES (1, 'pen')")
	time.Sleep(4 * time.Second) // The watermark gets its chance to pass the row that has not arrived.
	link.Release()
	r.await("the row", func() bool { return len(r.allLines()) == 1 })
}

func TestMariaDBReadsThePresent(t *testing.T) {
	db := startServer(t, testenv.MySQLVersion(servers.MariaDB))
	db.Exec(t, "SET GLOBAL system_versioning_asof='2001-01-01'")
	r := newRig(t, db)
	r.exec("CREATE TABLE prices (id INT PRIMARY KEY) WITH SYSTEM VERSIONING", "INSERT INTO prices VALUES (1)")
	r.start()
	r.expect("r prices id=1")
}
