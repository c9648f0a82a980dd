//go:build servers && iceberg

package iceberg_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type props = map[string]string

// createCounters creates a database whose one table has rows that only ever count up.
func createCounters(t *testing.T, db *testenv.MySQLServer, name string) {
	db.Exec(t, "CREATE DATABASE "+name, "CREATE TABLE "+name+".counters (id INT PRIMARY KEY, n INT NOT NULL, label VARCHAR(20))",
		"INSERT INTO "+name+".counters WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 200) SELECT i, 0, CONCAT('row ', i) FROM r")
}

// connectors returns a source and a mirror of a database. The namespace has the database's name.
func connectors(db *testenv.MySQLServer, kafkaAddr, name string, sink props) map[string]props {
	mirror := props{
		"connector.class": "org.apache.iceberg.connect.IcebergSinkConnector", "topics": name + "." + name + ".counters",
		"millrace.mirror.sources": name, "millrace.mirror.namespace": name, "iceberg.control.commit.interval-ms": "500",
		"transforms": "name", "transforms.name.type": "RegexRouter", "transforms.name.regex": `.*\.(.*)`, "transforms.name.replacement": "$1",
		"consumer.override.metadata.max.age.ms": "500",
	}
	maps.Copy(mirror, sink)
	return map[string]props{name + "-mirror": mirror, name: {
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "database.hostname": db.Host, "database.port": strconv.Itoa(db.Port),
		"database.user": servers.MySQLUser, "database.password": servers.MySQLPassword, "database.include.list": name, "topic.prefix": name,
		"schema.history.internal.kafka.bootstrap.servers": kafkaAddr, "schema.history.internal.kafka.topic": "history." + name, "millrace.source.order": "true",
	}}
}

// awaitCounters waits until a reader finds MySQL's rows.
func awaitCounters(t *testing.T, db *testenv.MySQLServer, reader testenv.IcebergReader, name string) {
	t.Helper()
	lines := func(rows [][]string) (all []string) {
		for _, row := range rows {
			all = append(all, strings.Join(row[:3], " "))
		}
		return slices.Sorted(slices.Values(all))
	}
	query := "SELECT * FROM " + name + ".counters"
	want := lines(db.Query(t, query))
	testenv.Within(t, 4*time.Minute, func() error {
		got, err := reader.Session.Query(t.Context(), query)
		if err == nil && !slices.Equal(lines(got.Rows), want) {
			err = fmt.Errorf("%s has %q,\nwant %q", name, lines(got.Rows), want)
		}
		if err != nil {
			time.Sleep(time.Second) // Each look costs a lot.
		}
		return err
	})
}
