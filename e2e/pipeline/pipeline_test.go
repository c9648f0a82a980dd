//go:build servers

// Package pipeline_test runs MySQL → Kafka → S3 on real servers and real worker processes.
package pipeline_test

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// sinkName is the name of the sink, and of its bucket, in every scenario.
const sinkName = "warehouse"

// pipeline runs the connectors of one folder in testdata. They name their topics and bucket, so it has a broker and a
// store of its own.
type pipeline struct {
	dir   string
	kafka *testenv.KafkaServer
	store *testenv.S3Server
	props map[string]string
	shops []*shop.Shop
}

func newPipeline(t *testing.T, scenario string) *pipeline {
	t.Helper()
	p := &pipeline{
		dir:   filepath.Join("testdata", scenario),
		kafka: testenv.StartKafka(t, nil),
		store: testenv.StartMinIO(t),
	}
	p.store.CreateBucket(t, sinkName)
	p.props = p.kafka.WorkerProps()
	p.props["consumer.session.timeout.ms"] = "6000"
	p.props["consumer.heartbeat.interval.ms"] = "500"
	return p
}

// addShop starts a server with three order shards, users, and a table that the scenarios' filters leave out.
func (p *pipeline) addShop(t *testing.T, server string, options ...testenv.MySQLOption) *shop.Shop {
	t.Helper()
	db := testenv.StartMySQL(t, options...)
	s, err := shop.Create(t.Context(), db.Server(), server, 3, 25, uint64(len(p.shops)))
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	db.Exec(t, "CREATE TABLE shop.orders_archive (id INT PRIMARY KEY)", "INSERT INTO shop.orders_archive VALUES (1)")
	p.shops = append(p.shops, s)
	return s
}

func sourceName(s *shop.Shop) string { return "shop-" + s.Server }

func topicsOf(s *shop.Shop) []string {
	return []string{s.Server + ".shop.orders", s.Server + ".shop.users"}
}

// createSources posts source.json for each server, and waits for the snapshots to reach Kafka.
func (p *pipeline) createSources(t *testing.T, w *testenv.Worker) {
	t.Helper()
	for _, s := range p.shops {
		at := shop.Addresses{MySQL: s.DB, Kafka: p.kafka.Addr}
		post(t, w, load(t, filepath.Join(p.dir, "source.json"), at, "east", s.Server))
	}
	p.awaitCaptured(t, w)
}

func (p *pipeline) createSink(t *testing.T, w *testenv.Worker) {
	t.Helper()
	post(t, w, load(t, filepath.Join(p.dir, "sink.json"), shop.Addresses{S3URL: p.store.URL}))
}

func load(t *testing.T, path string, at shop.Addresses, oldNew ...string) shop.Connector {
	t.Helper()
	connector, err := shop.LoadConnector(path, at, oldNew...)
	check(t, err)
	return connector
}

func post(t *testing.T, w *testenv.Worker, connector shop.Connector) {
	t.Helper()
	w.Call(t, http.MethodPost, "/connectors", connector, nil)
	w.AwaitTasks(t, connector.Name, "RUNNING")
}

func resume(t *testing.T, w *testenv.Worker, connector string) {
	t.Helper()
	w.Call(t, http.MethodPut, "/connectors/"+connector+"/resume", nil, nil)
	w.AwaitTasks(t, connector, "RUNNING")
}

func (p *pipeline) connectors() []string {
	names := []string{sinkName}
	for _, s := range p.shops {
		names = append(names, sourceName(s))
	}
	return names
}

// eventually is testenv.Eventually, except that a task that fails ends the test at once, with its trace.
func (p *pipeline) eventually(t *testing.T, w *testenv.Worker, condition func() error) {
	t.Helper()
	testenv.Eventually(t, func() error {
		for _, name := range p.connectors() {
			w.RequireNoFailure(t, name)
		}
		return condition()
	})
}

// awaitOwners waits until every task runs, and their owners are exactly the given workers.
func (p *pipeline) awaitOwners(t *testing.T, workers ...*testenv.Worker) {
	t.Helper()
	var want []string
	for _, w := range workers {
		want = append(want, w.ID)
	}
	slices.Sort(want)
	p.eventually(t, workers[0], func() error {
		var owners []string
		for _, name := range p.connectors() {
			status, err := workers[0].REST.Status(t.Context(), name)
			if err := errors.Join(err, status.TasksAre("RUNNING")); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			for _, task := range status.Tasks {
				owners = append(owners, task.WorkerID)
			}
		}
		slices.Sort(owners)
		owners = slices.Compact(owners)
		if !slices.Equal(owners, want) {
			return fmt.Errorf("the tasks run on %v, want %v", owners, want)
		}
		return nil
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
