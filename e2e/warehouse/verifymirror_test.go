//go:build servers && long

package warehouse_test

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/icebergdev"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// startMirror starts the source east, whose records are envelopes in the default formats, and mirrors it with the sink warehouse.
func startMirror(t *testing.T, db *testenv.MySQLServer, formatVersion string) *pipeline {
	s, kafka := newPipeline(t, map[string]*testenv.MySQLServer{"east": db}), testenv.Kafka(t)
	converters := props{"value.converter": "JsonConverter", "value.converter.schemas.enable": "false"}
	s.worker.CreateConnector(t, "east", merged(converters, props{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "database.user": "cdc", "database.password": "cdc",
		"database.hostname": db.Host, "database.port": strconv.Itoa(db.Port), "database.include.list": "shop", "topic.prefix": s.prefix("east"),
		"schema.history.internal.kafka.bootstrap.servers": kafka.Addr, "schema.history.internal.kafka.topic": "history." + s.prefix("east"),
		"millrace.source.order": "true",
	}))
	s.worker.CreateConnector(t, "warehouse", merged(converters, icebergdev.Start(t).SinkSettings(), props{
		"connector.class": "org.apache.iceberg.connect.IcebergSinkConnector", "millrace.mirror.sources": "east", "millrace.mirror.namespace": "lake",
		"iceberg.control.commit.interval-ms": "500", "iceberg.tables.auto-create-props.format-version": formatVersion,
		"topics.regex": s.prefix("east") + `\.shop\..*`, "consumer.override.group.id": s.tag, "consumer.override.metadata.max.age.ms": "500",
		"transforms": "name", "transforms.name.type": "RegexRouter", "transforms.name.regex": `.*\.shop\.([^_]*).*`, "transforms.name.replacement": "$1",
	}))
	s.worker.AwaitTasks(t, "east", "RUNNING")
	s.worker.AwaitTasks(t, "warehouse", "RUNNING")
	return s
}

func TestVerifyFindsAndRepairsAMirrorsDifferences(t *testing.T) {
	db := startShop(t)
	db.Exec(t, append(untouched(300), "USE shop", "SET sql_mode = ''", "CREATE TABLE nothing (id INT PRIMARY KEY)",
		"CREATE TABLE every (id INT PRIMARY KEY, price DECIMAL(10,2), huge DECIMAL(65,30), day DATE, made DATETIME(6), span TIME(3), bits BIT(12), "+
			"flag BOOL, one BIT(1), small FLOAT, large DOUBLE, year YEAR, choice ENUM('a','b'), choices SET('a','b'), line LINESTRING)",
		"INSERT INTO every VALUES (1, -0.50, 1.5, '1000-01-01', '1969-12-31 23:59:59.999999', '-838:59:58.5', 258, TRUE, 1, 3.4e38, 1e-300, 2155, 'b', 'a,b', "+
			"LINESTRING(POINT(0, 0), POINT(1, 1))), (2, 0, 0, '0000-00-00', '0000-00-00', 0, 0, FALSE, 0, 0.1, 0.1, 0, 'a', '', NULL)")...)
	s := startMirror(t, db, "2")
	s.verify(t).expect(t, 0, "every: 2 rows in MySQL", "keyless: 2 rows in MySQL", "nothing: 0 rows in MySQL")

	alter(t, db)
	db.Exec(t, oddRow("binlog"), "UPDATE shop.every SET id = id + 2", "TRUNCATE shop.keyless", "INSERT INTO shop.keyless VALUES (7), (7), (8)")
	s.verify(t).expect(t, 0, "keyless: 3 rows in MySQL")

	unlogged(t, db, "UPDATE orders_0 SET price = price + 0.0001 WHERE id = 300", "DELETE FROM orders_1 WHERE id = 300", "INSERT INTO orders_1 (id) VALUES (301)",
		"UPDATE `odd-one` SET spot = POINT(1, 3) WHERE `select` = 'binlog'", "DELETE FROM keyless WHERE n = 7 LIMIT 1")
	want := []string{
		"missing east shop.orders_1 id=301", `stale east shop.odd-one select="binlog" day=2024-02-29 (spot)`, "stale east shop.orders_0 id=300 (price)",
		"undeleted east shop.keyless n=7", "undeleted east shop.orders_1 id=300",
	}
	s.verify(t).expect(t, 1, "the mirror differs").expectDifferences(t, want...)
	s.verify(t, "--table", "orders", "--from-key", "301", "--json").expect(t, 1, `"missing":1,"stale":0,"undeleted":0`)
	s.verify(t, "--repair").expect(t, 1, "4 keys were sent again", "since its table has no key").expectDifferences(t, want...)
	s.verify(t, "--skip-table", "keyless").expect(t, 0)

	s.millrace(t, "hive", "east", "warehouse").expect(t, 1, "is a mirror")
	s.millrace(t, "rewind", "warehouse", "--to", "1h", "--yes").expect(t, 0, "A mirror keeps the latest change")
	s.verify(t, "--skip-table", "keyless").expect(t, 0)
}

func TestVerifyIsQuietOnABusyMirror(t *testing.T) {
	db := startShop(t)
	s, conn := startMirror(t, db, "3"), db.Conn(t)
	var writing sync.WaitGroup
	stop := make(chan struct{})
	writing.Go(func() {
		for i, statement := range traffic(rand.New(rand.NewPCG(3, 3)), 50000, "note") {
			// Each of these rows exists only for a moment, so most are in no snapshot.
			passing := "INSERT INTO shop.keyless VALUES (" + strconv.Itoa(i) + ")"
			for _, statement := range []string{statement, "DELETE FROM shop.keyless", passing} {
				if _, err := conn.Execute(statement); err != nil {
					t.Error(err)
					return
				}
			}
			select {
			case <-stop:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	})
	defer writing.Wait()
	defer close(stop)
	for range 4 {
		s.verify(t).expect(t, 0, "keyless: ", "orders: ")
	}
}
