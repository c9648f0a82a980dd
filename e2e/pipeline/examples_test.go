//go:build servers

package pipeline_test

import (
	"fmt"
	"testing"

	"github.com/magiconair/properties"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// examples holds the servers that the three files in examples/ are pointed at. They name their topics and bucket.
type examples struct {
	kafka        *testenv.KafkaServer
	store        *testenv.S3Server
	db           *testenv.MySQLServer
	props        map[string]string
	source, sink shop.Connector
}

// loadExamples reads the files from the given checkout.
func loadExamples(t *testing.T, root string) *examples {
	e := &examples{kafka: testenv.StartKafka(t, nil), store: testenv.StartMinIO(t), db: testenv.StartMySQL(t)}
	e.store.CreateBucket(t, sinkName)
	file, err := properties.LoadFile(root+"/examples/worker.properties", properties.UTF8)
	check(t, err)
	e.props = file.Map()
	e.props["bootstrap.servers"] = e.kafka.Addr
	at := shop.Addresses{MySQL: e.db.Server(), Kafka: e.kafka.Addr, S3URL: e.store.URL}
	e.source, e.sink = load(t, root+"/examples/mysql-source.json", at), load(t, root+"/examples/s3-sink.json", at)
	return e
}

const (
	extremeTable  = "CREATE TABLE shop.orders_0 (id INT PRIMARY KEY, big BIGINT UNSIGNED, amount DECIMAL(6,2), n INT DEFAULT 7, day DATE, ratio FLOAT)"
	extremeInsert = "INSERT INTO shop.orders_0 VALUES (%d, 18446744073709551615, 12.30, NULL, '0001-01-01', 1.2345678)"
	extremeLanded = `amount="12.30" big=18446744073709551615 day=-719162 id=%d n=null ratio=1.2345678`
)

// awaitExtremeRows waits until the bucket holds the rows from 1 to count, each once.
func (e *examples) awaitExtremeRows(t *testing.T, count int) {
	want := map[string]int{}
	for id := range count {
		want[fmt.Sprintf(extremeLanded, id+1)] = 1
	}
	testenv.Eventually(t, func() error {
		landed, err := shop.ReadObjects(e.store.Objects(t, sinkName))
		check(t, err)
		got := map[string]int{}
		for _, row := range landed {
			got[row.Row.String()]++
		}
		return shop.Diff(got, want)
	})
}

func TestExamples(t *testing.T) {
	t.Parallel()
	e := loadExamples(t, "../..")
	e.db.Exec(t, "CREATE DATABASE shop", extremeTable, fmt.Sprintf(extremeInsert, 1))
	worker := testenv.StartWorker(t, e.props)
	post(t, worker, e.source)
	e.kafka.AwaitRecords(t, "mysql.shop.orders", 1)
	e.db.Exec(t, fmt.Sprintf(extremeInsert, 2))
	post(t, worker, e.sink)
	e.awaitExtremeRows(t, 2)

	t.Run("random tables land as MySQL has them", func(t *testing.T) { checkRandomValues(t, e, worker) })
}
