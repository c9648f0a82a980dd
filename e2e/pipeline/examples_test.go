//go:build servers

package pipeline_test

import (
	"testing"

	"github.com/magiconair/properties"

	"github.com/millrace-cdc/millrace/e2e/internal/shop"
	"github.com/millrace-cdc/millrace/e2e/testenv"
)

// The three files in examples/ run together, and keep the values that the default settings lose.
func TestExamplesAreLossless(t *testing.T) {
	t.Parallel()
	kafka, store, db := testenv.Kafka(t), testenv.MinIO(t), testenv.StartMySQL(t)
	store.CreateBucket(t, sinkName)
	const values = "18446744073709551615, 12.30, NULL, '0001-01-01', 1.2345678"
	db.Exec(t, "CREATE DATABASE shop",
		"CREATE TABLE shop.orders_0 (id INT PRIMARY KEY, big BIGINT UNSIGNED, amount DECIMAL(6,2), n INT DEFAULT 7, day DATE, ratio FLOAT)",
		"INSERT INTO shop.orders_0 VALUES (1, "+values+")")

	file, err := properties.LoadFile("../../examples/worker.properties", properties.UTF8)
	check(t, err)
	props := file.Map()
	props["bootstrap.servers"] = kafka.Addr
	worker := testenv.StartWorker(t, props)
	at := shop.Addresses{MySQL: db.Server(), Kafka: kafka.Addr, S3URL: store.URL}
	post(t, worker, load(t, "../../examples/mysql-source.json", at))
	kafka.AwaitRecords(t, "mysql.shop.orders", 1)
	db.Exec(t, "INSERT INTO shop.orders_0 VALUES (2, "+values+")")
	post(t, worker, load(t, "../../examples/s3-sink.json", at))

	testenv.Eventually(t, func() error {
		landed, err := shop.ReadObjects(store.Objects(t, sinkName))
		check(t, err)
		got := map[string]int{}
		for _, row := range landed {
			got[row.Row.String()]++
		}
		return shop.Diff(got, map[string]int{
			`amount="12.30" big=18446744073709551615 day=-719162 id=1 n=null ratio=1.2345678`: 1, // from the snapshot
			`amount="12.30" big=18446744073709551615 day=-719162 id=2 n=null ratio=1.2345678`: 1, // from the binlog
		})
	})
}
