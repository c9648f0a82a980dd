//go:build compat || bench

package cluster

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// ticker is a MySQL server in which a table gains a row all the time.
type ticker struct {
	db *testenv.MySQLServer
	// written counts the rows. Their ids start at 0.
	written atomic.Int64
}

func startTicker(t testing.TB) *ticker {
	t.Helper()
	const pause, limit = 20 * time.Millisecond, 90_000
	k := &ticker{db: testenv.StartMySQL(t)}
	k.db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.ticks (id INT PRIMARY KEY)")
	conn := k.db.Conn(t)
	ctx, cancel := context.WithCancel(t.Context())
	var writer errgroup.Group
	writer.Go(func() error {
		for ; k.written.Load() < limit && ctx.Err() == nil; time.Sleep(pause) {
			if _, err := conn.Execute(fmt.Sprintf("INSERT INTO shop.ticks VALUES (%d)", k.written.Load())); err != nil {
				return err
			}
			k.written.Add(1)
		}
		return nil
	})
	t.Cleanup(func() { cancel(); check(t, writer.Wait()) })
	return k
}

// capture creates a Debezium connector, and returns its name and its topic.
func (k *ticker) capture(t testing.TB, w *testenv.Worker) (name, topic string) {
	t.Helper()
	name = testenv.Unique("ticks")
	w.CreateConnector(t, name, props{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": name,
		"database.hostname": k.db.Host, "database.port": strconv.Itoa(k.db.Port), "database.user": k.db.User, "database.password": k.db.Password,
		"database.server.id": "5401", "schema.history.internal.kafka.bootstrap.servers": testenv.Kafka(t).Addr,
		"schema.history.internal.kafka.topic": name + "-history",
		"value.converter":                     "org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable": "false",
	})
	return name, name + ".shop.ticks"
}

// starters start a worker of either kind.
var starters = map[string]func(testing.TB, props) *testenv.Worker{
	"Java":     testenv.StartJavaConnect,
	"Millrace": func(t testing.TB, group props) *testenv.Worker { return startWorker(t, group) },
}
