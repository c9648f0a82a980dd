//go:build servers && long

package setup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// offline needs no worker, and init connects to neither address.
const offline = " --kafka 127.0.0.1:1 --iceberg http://127.0.0.1:1"

func TestThePrintedStatementsMendAServer(t *testing.T) {
	for _, release := range []string{"5.7", "8.0", "8.4", "9", "mariadb", "mariadb11"} {
		t.Run(release, func(t *testing.T) {
			db := testenv.StartMySQL(t, testenv.MySQLVersion(release), testenv.GTIDs(false))
			db.Exec(t, "SET GLOBAL binlog_format = 'MIXED', GLOBAL binlog_row_image = 'MINIMAL'",
				"CREATE DATABASE `o'd``d_0`", "CREATE TABLE `o'd``d_0`.t (id INT PRIMARY KEY)",
				"CREATE DATABASE `o'd``dx0`", "CREATE TABLE `o'd``dx0`.private (id INT PRIMARY KEY)")
			sh := newShell(t)
			mend := func(output string) {
				for _, statement := range offered(output, "[A-Z]") {
					db.Exec(t, strings.Replace(statement, "<password>", "'"+password+"'", 1))
				}
			}

			db.Exec(t, "CREATE USER `o'neil`@'%' IDENTIFIED BY '"+password+"'")
			narrow := `millrace init narrow --mysql "o'neil@` + db.Addr() + `"` + offline
			chosen := narrow + " --database \"o'd\\`d_*\""
			mend(sh.fail(t, chosen, "binlog_format=MIXED", "binlog_row_image=MINIMAL", "REPLICATION SLAVE", "REPLICATION CLIENT", "GRANT SELECT"))
			if output := sh.run(t, chosen, "with 1 table in o'd`d_0"); strings.Contains(output, "Warning") {
				t.Error("init is not content")
			}
			sh.run(t, narrow, "with 1 table in o'd`d_0", "Only the databases that the account may read")

			db.Exec(t, "CREATE DATABASE `o'd``d_1`", "CREATE TABLE `o'd``d_1`.t (id INT PRIMARY KEY)")
			sh.run(t, narrow, "with 2 tables", "the pipeline already has the table")
			sh.run(t, strings.Replace(narrow, "narrow", "anew", 1), "2 shards")

			fresh := "millrace init fresh --mysql newcomer@" + db.Addr() + offline
			mend(sh.fail(t, fresh, "refused the login"))
			sh.run(t, fresh, "with 3 tables")

			if release == "5.7" {
				return
			}
			db.Exec(t, "CREATE ROLE capture", "GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO capture",
				"CREATE USER member IDENTIFIED BY '"+password+"'", "GRANT capture TO member")
			if strings.HasPrefix(release, "mariadb") {
				db.Exec(t, "SET DEFAULT ROLE capture FOR member")
			} else {
				db.Exec(t, "SET DEFAULT ROLE capture TO member")
			}
			sh.run(t, "millrace init role --mysql member@"+db.Addr()+offline, "with 3 tables")
		})
	}
}

func TestInitWithoutAWorker(t *testing.T) {
	db := testenv.StartMySQL(t)
	db.Exec(t, "ALTER USER cdc IDENTIFIED BY '"+password+"' REQUIRE SSL", "CREATE DATABASE shop", "CREATE TABLE shop.orders (id INT PRIMARY KEY)")
	sh := newShell(t)
	init := func(dir string) string { return "millrace init " + dir + " --mysql cdc@" + db.Addr() }

	t.Run("it names what is missing", func(t *testing.T) {
		sh.fail(t, "millrace init a --kafka 127.0.0.1:1", "Add --mysql", "Add --iceberg or --bucket")
		sh.fail(t, init("a")+" --kafka 127.0.0.1:1 --bucket s3://lake", "Add --region")
		sh.fail(t, "env -u MILLRACE_SECRET_MYSQL_PASSWORD "+init("a")+offline, "variable MILLRACE_SECRET_MYSQL_PASSWORD")
		sh.fail(t, init("a")+offline+" --mysql-tls disabled", "refused the login", "set MILLRACE_SECRET_A_MYSQL_PASSWORD")
		sh.fail(t, init("a")+offline+" --mysql-tls verify_identity", "certificate")
		sh.fail(t, init("a")+offline+" --mysql cdc@localhost:"+fmt.Sprint(db.Port), "are one server")
		sh.fail(t, init("a")+offline+" --source-setting column.exclude.lsit=x", "column.exclude.list")
		sh.fail(t, "ls a")
	})
	t.Run("it refuses a server beside its replica", func(t *testing.T) {
		replica := testenv.StartMySQL(t)
		replica.Exec(t, fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST='localhost', SOURCE_PORT=%d, SOURCE_USER='root', SOURCE_AUTO_POSITION=1", db.Port), "START REPLICA")
		applied := replica.Query(t, "SELECT WAIT_FOR_EXECUTED_GTID_SET('"+db.Query(t, "SELECT @@gtid_executed")[0][0]+"', 90)")
		if applied[0][0] != "0" {
			t.Fatal("the replica has not caught up")
		}
		sh.fail(t, init("a")+offline+" --mysql cdc@"+replica.Addr(), "replicates the rows that "+db.Addr()+" has")
	})
	t.Run("the sinks accept every destination", func(t *testing.T) {
		for i, flags := range []string{
			"--bucket s3://lake --region eu-west-1", "--bucket s3://lake/a/b --endpoint http://127.0.0.1:1 --catalog thrift://127.0.0.1:1",
			"--bucket s3://lake --region eu-west-1 --catalog glue --time-zone Asia/Tokyo", "--bucket oss://lake --endpoint oss-cn-hangzhou.aliyuncs.com",
			"--iceberg glue --warehouse s3://lake/lake --region eu-west-1", "--iceberg http://127.0.0.1:1 --warehouse lake --iceberg-login oauth2",
			"--iceberg http://127.0.0.1:1 --iceberg-login token --endpoint http://127.0.0.1:1", "--iceberg http://127.0.0.1:1 --iceberg-login sigv4 --region eu-west-1",
			"--iceberg thrift://127.0.0.1:1 --warehouse oss://lake/lake --endpoint oss-cn-hangzhou.aliyuncs.com",
		} {
			sh.run(t, init(fmt.Sprint("to-", i))+" --kafka 127.0.0.1:1 "+flags, "Wrote")
		}
	})
	t.Run("the history gets the workers' login to Kafka", func(t *testing.T) {
		check(t, os.WriteFile(filepath.Join(sh.dir, "worker.properties"), []byte("bootstrap.servers=127.0.0.1:1\r\nsecurity.protocol=SASL_SSL\r\n"+
			"sasl.mechanism=PLAIN\r\nsasl.jaas.config="+testenv.KafkaJAAS+"\r\n"), 0o600))
		sh.run(t, init("sasl")+" --worker worker.properties --iceberg http://127.0.0.1:1")
		sh.run(t, "cat sasl/sasl-mysql.json", `"schema.history.internal.consumer.sasl.jaas.config": "${env:MILLRACE_SECRET_KAFKA_SASL_JAAS_CONFIG}"`)
		sh.fail(t, "grep -r s3cret sasl")
	})
	t.Run("partial revokes", func(t *testing.T) {
		db.Exec(t, "SET GLOBAL partial_revokes = ON", "CREATE DATABASE hr_0", "CREATE TABLE hr_0.t (id INT PRIMARY KEY)", "REVOKE SELECT ON hr_0.* FROM cdc")
		db.Exec(t, offered(sh.fail(t, init("revoked")+offline, "may not read all of hr_0"), "GRANT")...)
		sh.run(t, init("revoked")+offline, "with 2 tables")
	})
}
