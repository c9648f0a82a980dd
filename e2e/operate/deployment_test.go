//go:build servers && long

package operate

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const examples = "../../examples/"

// site is the pipeline of examples on two workers that want a login, with rows changing all the time.
type site struct {
	workers []*testenv.Worker
	db      *testenv.MySQLServer
	store   *testenv.S3Server
	at      shop.Addresses
}

func startSite(t *testing.T) *site {
	t.Helper()
	kafka, dir := testenv.StartKafka(t, nil), t.TempDir()
	s := &site{db: testenv.StartMySQL(t), store: testenv.StartMinIO(t)}
	s.at = shop.Addresses{MySQL: s.db.Server(), Kafka: kafka.Addr, S3URL: s.store.URL}
	s.store.CreateBucket(t, "warehouse")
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
		s.workers = append(s.workers, w)
	}
	orders, err := shop.Create(t.Context(), s.db.Server(), "mysql", 3, 25, 1)
	check(t, err)
	source := s.load(t, "mysql-source.json")
	source.Config["millrace.set.aside.bad.tables"] = true
	for _, connector := range []shop.Connector{source, s.load(t, "s3-sink.json")} {
		s.workers[0].Call(t, http.MethodPost, "/connectors", connector, nil)
		s.workers[0].AwaitTasks(t, connector.Name, "RUNNING")
	}
	keepWriting(t, orders)
	return s
}

func keepWriting(t *testing.T, orders *shop.Shop) {
	const limit = 20_000
	ctx, cancel := context.WithCancel(t.Context())
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for n := 0; n < limit && err == nil && ctx.Err() == nil; n++ {
			err = orders.Transact()
			time.Sleep(rand.N(60 * time.Millisecond))
		}
		return err
	})
	t.Cleanup(func() { cancel(); check(t, writer.Wait()) })
}

// spoilTable makes the source set a table aside.
func (s *site) spoilTable(t *testing.T) {
	t.Helper()
	s.db.Exec(t, "SET SESSION binlog_format = STATEMENT", "UPDATE shop.orders_2 SET rev = rev + 1")
}

func (s *site) load(t *testing.T, file string) shop.Connector {
	t.Helper()
	connector, err := shop.LoadConnector(examples+file, s.at)
	check(t, err)
	return connector
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
