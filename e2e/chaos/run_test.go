//go:build servers && long

package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// recoveryTimeout is how long recovery may take. Only a failing test waits that long.
const recoveryTimeout = 3 * time.Minute

// run is one seed: a new cluster, database and bucket on the env.
type run struct {
	*env
	name        string
	seed        uint64
	exactlyOnce bool
	workers     []*servers.Worker
	events      *events
	mirror      *mirror
	// statePartitions is how many the offset and status topics have.
	statePartitions int

	// writing is held for each transaction, and by whoever changes the primary.
	writing     sync.Mutex
	shop        *shop.Shop
	steps       int
	extraTables int
}

func (s *env) startRun(t *testing.T, seed uint64, exactlyOnce bool) *run {
	t.Helper()
	r := &run{env: s, name: testenv.Unique("run"), seed: seed, exactlyOnce: exactlyOnce, statePartitions: 2}
	r.events = &events{env: s, name: r.name + "-events", seen: map[string]bool{}}
	s.store.CreateBucket(t, r.events.name)
	check(t, r.events.recreate(t.Context(), 1))
	s.store.CreateBucket(t, r.name)
	check(t, s.primary.Exec(t.Context(), "DROP DATABASE IF EXISTS shop"))
	var err error
	r.shop, err = shop.Create(t.Context(), s.primary, r.name, 3, 25, seed)
	check(t, err)
	for range 3 {
		w, err := servers.StartWorker(t.Context(), testenv.Binary(t), r.workerProperties())
		check(t, err)
		t.Cleanup(func() { checkAndClose(t, w) })
		r.workers = append(r.workers, w)
	}
	r.createConnectors(t)
	r.startMirror(t)
	// A snapshot shows only a row's last state, so the changes begin after it.
	r.awaitLanded(t)
	return r
}

func checkAndClose(t *testing.T, w *servers.Worker) {
	t.Helper()
	w.Kill()
	log := w.Log()
	for _, sign := range []string{"WARNING: DATA RACE", "panic: ", "the task failed", "the connector failed", "millrace: "} {
		if i := strings.Index(log, sign); i >= 0 {
			t.Errorf("worker %s: %.3000s", w.ID(), log[i:])
		}
	}
	if t.Failed() {
		t.Log(w.LogTail())
	}
	check(t, w.Close())
}

func (r *run) workerProperties() map[string]string {
	props := servers.WorkerProperties(r.bootstrap(), r.name)
	maps.Copy(props, map[string]string{
		"config.storage.replication.factor": "3", "offset.storage.replication.factor": "3", "status.storage.replication.factor": "3",
		"offset.storage.partitions": strconv.Itoa(r.statePartitions), "status.storage.partitions": strconv.Itoa(r.statePartitions),
		"offset.flush.interval.ms": "1000", "scheduled.rebalance.max.delay.ms": "0", "inter.worker.key.ttl.ms": "10000", "millrace.pprof.enable": "true",
		// The log cleaner can compact every record of the config topic within seconds.
		"config.storage.segment.ms": "1000", "config.storage.min.cleanable.dirty.ratio": "0",
	})
	if r.exactlyOnce {
		props["exactly.once.source.support"] = "enabled"
	}
	return props
}

func (r *run) createConnectors(t *testing.T) {
	t.Helper()
	at := shop.Addresses{MySQL: r.primary, Kafka: r.bootstrap(), S3URL: "http://" + r.storeLink.Addr()}
	for file, edits := range map[string]map[string]any{
		"mysql-source.json": {
			"database.port": strconv.Itoa(r.mysqlLink.Port), "topic.prefix": r.name, "schema.history.internal.kafka.topic": r.name + "-history",
			"topic.creation.default.partitions": 2,
		},
		// With one directory for a table, the order of the objects' names is that of their offsets.
		"s3-sink.json": {
			"s3.bucket.name": r.name, "topics.regex": r.name + `\.shop\..*`, "tasks.max": 3, "path.format": "'all'", "flush.size": 200,
			"rotate.schedule.interval.ms": 1500, "consumer.override.group.id": r.name + "-sink",
		},
	} {
		connector, err := shop.LoadConnector("../../examples/"+file, at)
		check(t, err)
		maps.Copy(connector.Config, edits)
		check(t, r.workers[0].Call(t.Context(), http.MethodPost, "/connectors", connector, nil))
		if connector.Name == "warehouse" {
			connector.Name = "events"
			delete(connector.Config, "millrace.sources")
			maps.Copy(connector.Config, map[string]any{
				"s3.bucket.name": r.events.name, "topics.regex": r.events.name, "tasks.max": 2, "flush.size": 10,
				"partitioner.class": "DefaultPartitioner", "consumer.override.group.id": r.events.name,
			})
			check(t, r.workers[0].Call(t.Context(), http.MethodPost, "/connectors", connector, nil))
		}
	}
}

var connectors = []string{"shop", "warehouse", "events", "mirror"}

// keepWriting changes rows, and now and then columns, until stop is called.
func (r *run) keepWriting(t *testing.T, pause time.Duration) (stop func()) {
	const limit, perAlter = 200_000, 100
	ctx, cancel := context.WithCancel(t.Context())
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for r.steps < limit && err == nil && ctx.Err() == nil {
			r.writing.Lock()
			r.steps++
			switch step := r.steps / perAlter; {
			case r.steps%perAlter != 0:
				err = r.shop.Transact()
			case step%2 == 0 && step <= 2*shop.ColumnChanges:
				_, err = r.shop.AlterNext()
			default: // Two columns of one type change places, which a stale definition would not notice.
				pair := []string{"note VARCHAR(60) AFTER city", "city VARCHAR(60) AFTER note"}
				err = r.shop.Exec("ALTER TABLE shop.orders_1 MODIFY " + pair[step/2%2])
			}
			r.writing.Unlock()
			time.Sleep(pause)
		}
		return err
	})
	stop = func() { cancel(); check(t, writer.Wait()) }
	t.Cleanup(stop)
	return stop
}

// awaitLanded waits until every task runs, the sink has committed all that Kafka holds, the files pass verify, and the mirror equals MySQL.
func (r *run) awaitLanded(t *testing.T) (landed []shop.Landed) {
	t.Helper()
	testenv.Within(t, recoveryTimeout, func() error {
		for _, name := range connectors {
			status, err := r.workers[0].Status(t.Context(), name)
			if err := errors.Join(err, status.TasksAre("RUNNING")); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		if err := r.checkSinkCaughtUp(t.Context()); err != nil {
			return err
		}
		objects := r.store.Objects(t, r.name)
		maps.DeleteFunc(objects, func(key string, _ []byte) bool { return strings.Contains(key, "/_millrace/") }) // the floors
		err := errors.Join(r.checkExtraTables(objects), r.events.verify(t.Context()))
		if err != nil {
			return err
		}
		landed, err = shop.ReadObjects(objects)
		return errors.Join(err, verify(r.shop, landed, r.exactlyOnce), r.checkMirror(t.Context()))
	})
	return landed
}

func (r *run) checkSinkCaughtUp(ctx context.Context) error {
	lags, err := r.admin.Lag(ctx, r.name+"-sink")
	lag := lags[r.name+"-sink"]
	if err := errors.Join(err, lag.Error()); err != nil {
		return err
	}
	for _, partition := range lag.Lag.Sorted() {
		// A transaction's marker may follow the last record.
		if partition.Lag > 1 || partition.Lag == 1 && !r.exactlyOnce {
			return fmt.Errorf("the sink is %d offsets behind in %s-%d", partition.Lag, partition.Topic, partition.Partition)
		}
	}
	return nil
}
