//go:build servers && long

package console

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// cluster is two workers that need a login. They land the shards of two MySQL servers, whose rows change all the time, in one bucket.
type cluster struct {
	kafka      *testenv.KafkaServer
	east, west *testenv.MySQLServer
	store      *testenv.S3Server
	// api is the first worker, which serves the page.
	api *testenv.Worker
}

type config = map[string]any

func startCluster(t *testing.T) *cluster {
	c := &cluster{kafka: testenv.StartKafka(t, nil), east: testenv.StartMySQL(t), west: testenv.StartMySQL(t), store: testenv.StartMinIO(t)}
	c.store.CreateBucket(t, "warehouse")
	c.api = c.startWorkers(t, 2, map[string]string{"group.id": "production"})[0]

	var writers errgroup.Group
	t.Cleanup(func() { check(t, writers.Wait()) })
	for name, db := range map[string]*testenv.MySQLServer{"east": c.east, "west": c.west} {
		orders, err := shop.Create(t.Context(), db.Server(), name, 4, 25, uint64(name[0]))
		check(t, err)
		c.api.CreateConnector(t, "shop-"+name, c.source(t, db, name, "shop"))
		c.api.AwaitTasks(t, "shop-"+name, "RUNNING")
		writers.Go(func() error { return orders.KeepTransacting(t.Context()) })
	}
	c.api.CreateConnector(t, "warehouse", c.sink(t, config{
		"millrace.sources": "shop-east,shop-west", "topics.regex": `(east|west)\.shop\..*`, "transforms.rename.regex": `\w+\.shop\.(.*)`,
	}))
	c.api.AwaitTasks(t, "warehouse", "RUNNING")
	return c
}

// startWorkers starts a group, with the accounts admin and viewer.
func (c *cluster) startWorkers(t *testing.T, count int, overrides map[string]string) (workers []*testenv.Worker) {
	accounts := writeFile(t, "admin=a\nviewer=v\n")
	props := c.kafka.WorkerProps()
	maps.Copy(props, map[string]string{
		"rest.extension.classes":          "org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension",
		"java.security.auth.login.config": writeFile(t, fmt.Sprintf("KafkaConnect { PropertyFileLoginModule required file=%q; };", accounts)),
		"millrace.rest.readonly.users":    "viewer",
		"millrace.file.connectors.enable": "true",
	})
	maps.Copy(props, overrides)
	for range count {
		w := testenv.StartWorker(t, props)
		w.REST.URL = "http://admin:a@" + w.ID
		workers = append(workers, w)
	}
	return workers
}

func (c *cluster) example(t *testing.T, file string, db *testenv.MySQLServer, overrides config) config {
	connector, err := shop.LoadConnector("../../examples/"+file, shop.Addresses{MySQL: db.Server(), Kafka: c.kafka.Addr, S3URL: c.store.URL})
	check(t, err)
	maps.Copy(connector.Config, overrides)
	return connector.Config
}

func (c *cluster) source(t *testing.T, db *testenv.MySQLServer, prefix, database string) config {
	return c.example(t, "mysql-source.json", db, config{
		"topic.prefix": prefix, "schema.history.internal.kafka.topic": "history." + prefix, "database.include.list": database,
		"database.server.id": crc32.ChecksumIEEE([]byte(prefix)) / 2, "millrace.set.aside.bad.tables": true,
	})
}

func (c *cluster) sink(t *testing.T, overrides config) config {
	return c.example(t, "s3-sink.json", c.east, overrides)
}

// fileSource reads a new file with one line into a new topic.
func fileSource(t *testing.T) config {
	return config{"connector.class": "FileStreamSource", "file": writeFile(t, "a line\n"), "topic": testenv.Unique("lines")}
}

func fileSink(t *testing.T, topic string) config {
	return config{"connector.class": "FileStreamSink", "file": writeFile(t, ""), "topics": topic, "value.converter": "StringConverter"}
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func pathOf(connector string) string { return "/connectors/" + url.PathEscape(connector) }

// add creates a connector until the test ends.
func (c *cluster) add(t *testing.T, name string, settings config) {
	t.Helper()
	c.removeLater(t, name)
	c.api.CreateConnector(t, name, settings)
}

func (c *cluster) removeLater(t *testing.T, name string) {
	t.Cleanup(func() {
		_, err := c.api.REST.Do(context.WithoutCancel(t.Context()), http.MethodDelete, pathOf(name), nil)
		check(t, err)
	})
}

// expectSetting reads the stored config as an admin, who sees secrets.
func (c *cluster) expectSetting(t *testing.T, connector, key, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var stored map[string]string
		err := c.api.REST.Call(t.Context(), http.MethodGet, pathOf(connector)+"/config", nil, &stored)
		if err == nil && stored[key] != want {
			err = fmt.Errorf("%s has %s=%q, want %q", connector, key, stored[key], want)
		}
		return err
	})
}
