//go:build servers && (long || deploy)

package operate

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const examples = "../../examples/"

// deployment is the pipeline of the folder examples, on two workers that need a login, with rows changing all the time.
type deployment struct {
	workers []*testenv.Worker
	db      *testenv.MySQLServer
	store   *testenv.S3Server
	at      shop.Addresses
}

func startDeployment(t *testing.T) *deployment {
	t.Helper()
	kafka, dir := testenv.StartKafka(t, nil), t.TempDir()
	d := &deployment{db: testenv.StartMySQL(t), store: testenv.StartMinIO(t)}
	d.at = shop.Addresses{MySQL: d.db.Server(), Kafka: kafka.Addr, S3URL: d.store.URL}
	d.store.CreateBucket(t, "warehouse")
	accounts, jaas := filepath.Join(dir, "accounts"), filepath.Join(dir, "jaas")
	write(t, accounts, "admin=a\nviewer=v\n")
	write(t, jaas, fmt.Sprintf("KafkaConnect { PropertyFileLoginModule required file=%q; };", accounts))
	props := kafka.WorkerProps()
	maps.Copy(props, map[string]string{
		"group.id": "millrace", "java.security.auth.login.config": jaas, "millrace.rest.readonly.users": "viewer",
		"rest.extension.classes": "org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension",
	})
	for range 2 {
		w := testenv.StartWorker(t, props)
		w.REST.URL = "http://admin:a@" + w.ID
		d.workers = append(d.workers, w)
	}
	orders, err := shop.Create(t.Context(), d.db.Server(), "mysql", 3, 25, 1)
	check(t, err)
	source := d.load(t, "mysql-source.json")
	source.Config["millrace.set.aside.bad.tables"] = true
	for _, connector := range []shop.Connector{source, d.load(t, "s3-sink.json")} {
		d.workers[0].Call(t, http.MethodPost, "/connectors", connector, nil)
		d.workers[0].AwaitTasks(t, connector.Name, "RUNNING")
	}
	keepWriting(t, orders)
	return d
}

// keepWriting changes rows until stop is called, or the test ends.
func keepWriting(t *testing.T, orders *shop.Shop) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var writer errgroup.Group
	writer.Go(func() error { return orders.KeepTransacting(ctx) })
	stop = func() { cancel(); check(t, writer.Wait()) }
	t.Cleanup(stop)
	return stop
}

// setTableAside changes a table in a way that the source cannot capture, so that it sets the table aside.
func (d *deployment) setTableAside(t *testing.T) {
	t.Helper()
	d.db.Exec(t, "SET SESSION binlog_format = STATEMENT", "UPDATE shop.orders_2 SET rev = rev + 1")
}

func (d *deployment) load(t *testing.T, file string) shop.Connector {
	t.Helper()
	connector, err := shop.LoadConnector(examples+file, d.at)
	check(t, err)
	return connector
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
