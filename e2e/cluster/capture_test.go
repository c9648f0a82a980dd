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

// busyTable is a MySQL table that keeps gaining rows.
type busyTable struct {
	db *testenv.MySQLServer
	// written counts the rows. Their ids start at 0.
	written atomic.Int64
}

func startBusyTable(t testing.TB) *busyTable {
	t.Helper()
	const pause, limit = 20 * time.Millisecond, 90_000
	table := &busyTable{db: testenv.StartMySQL(t)}
	table.db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.ticks (id INT PRIMARY KEY)")
	conn := table.db.Conn(t)
	ctx, cancel := context.WithCancel(t.Context())
	var writer errgroup.Group
	writer.Go(func() error {
		for ; table.written.Load() < limit && ctx.Err() == nil; time.Sleep(pause) {
			if _, err := conn.Execute(fmt.Sprintf("INSERT INTO shop.ticks VALUES (%d)", table.written.Load())); err != nil {
				return err
			}
			table.written.Add(1)
		}
		return nil
	})
	t.Cleanup(func() { cancel(); check(t, writer.Wait()) })
	return table
}

// capture creates a Debezium connector, and returns its name and its topic.
func (table *busyTable) capture(t testing.TB, w *testenv.Worker) (name, topic string) {
	t.Helper()
	name = testenv.Unique("ticks")
	w.CreateConnector(t, name, props{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": name,
		"database.hostname": table.db.Host, "database.port": strconv.Itoa(table.db.Port), "database.user": table.db.User, "database.password": table.db.Password,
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
