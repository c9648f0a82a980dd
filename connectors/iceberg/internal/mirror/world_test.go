package mirror

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/config"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/cell"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

const testInterval = time.Minute

// world is a source named east, Kafka with one partition for each table, a catalog and a worker, on a fake clock.
type world struct {
	t         *testing.T
	pipeline  *tabletest.Pipeline
	warehouse *icebergtest.Warehouse

	// mu guards what the task's goroutines use.
	mu            sync.Mutex
	fault         func(icebergtest.Request) icebergtest.Fault
	sourceErr     error
	sourceHangs   bool
	gaps          map[connect.TableName]connect.TableGaps
	topics        map[connect.TopicPartition][]string
	committed     map[connect.TopicPartition]connect.Commit
	losses        []table.TopicLoss
	completeUntil time.Time

	task     *Task
	stopping chan struct{}
	// oldest is where the partitions start, and timestamp is that of every record.
	oldest, timestamp int64
	positions         map[connect.TopicPartition]int64
	reopen            []connect.TopicPartition
	// stalled is the longest that Put or Tick has taken.
	stalled time.Duration
}

func inWorld(t *testing.T, run func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t: t, pipeline: tabletest.New(t, tabletest.Unwrap, nil), warehouse: icebergtest.New(nil), gaps: map[connect.TableName]connect.TableGaps{},
			topics: map[connect.TopicPartition][]string{}, committed: map[connect.TopicPartition]connect.Commit{}, stopping: make(chan struct{}),
		}
		defer time.Sleep(time.Hour) // The regexes' clock has a goroutine, which ends only after a while.
		w.start()
		defer func() { w.check(w.task.Close()) }()
		run(w)
	})
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// start kills the task, if there is one, and starts another.
func (w *world) start() {
	if w.task != nil {
		w.check(w.task.Close())
	}
	var c Config
	w.check(connect.Parse(&c, connect.Props{SourcesSetting: "east", NamespaceSetting: "shop"}))
	env := &connect.SinkEnv{TaskEnv: connecttest.NewEnv(), Upstream: w, TopicRouter: w, Committer: w, Seeker: w, Stopping: w.stopping}
	env.Connector = "mirror"
	task, err := NewTask(w.t.Context(), env, &c, &config.Config{CommitInterval: testInterval}, w.warehouse.WithFaults(func(r icebergtest.Request) icebergtest.Fault {
		w.mu.Lock()
		fault := w.fault
		w.mu.Unlock()
		if fault == nil {
			return icebergtest.None
		}
		return fault(r)
	}))
	w.check(err)
	w.task, w.positions, w.reopen = task, map[connect.TopicPartition]int64{}, nil
	synctest.Wait()
}

// change runs while the task's goroutines are idle.
func (w *world) change(do func()) {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) create(name string, columns ...connect.Column) (created *tabletest.Table) {
	w.change(func() { created = w.pipeline.Create(name, columns...) })
	return created
}

func (w *world) write(t *tabletest.Table, operation string, numbers ...int32) {
	w.change(func() {
		var values []connect.Value
		for _, n := range numbers {
			values = append(values, connect.Int32(n))
		}
		tp := connect.TopicPartition{Topic: "east.shop." + t.Name}
		w.topics[tp] = append(w.topics[tp], w.pipeline.Files.Content[t.Land(operation, values...)][0])
	})
}

// run does what a worker does with its task.
func (w *world) run(span time.Duration) {
	w.t.Helper()
	ctx := w.t.Context()
	for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(500 * time.Millisecond) {
		w.openPartitions(ctx)
		began := time.Now()
		for tp, from := range w.positions {
			batch := &connect.SinkBatch{Original: tp, Next: int64(len(w.topics[tp])), InKafkaBy: began}
			for i, line := range w.topics[tp][from:] {
				name, _ := w.RoutedTopic(tp.Topic)
				batch.Records = append(batch.Records, connect.Record{Topic: name, Offset: from + int64(i), Timestamp: w.timestamp, Value: connect.RawJSON([]byte(line))})
			}
			if from < batch.Next && !slices.Contains(w.reopen, tp) {
				w.check(w.task.Put(ctx, batch))
				w.positions[tp] = batch.Next
			}
		}
		w.check(w.task.Tick(ctx))
		w.stalled = max(w.stalled, time.Since(began))
	}
}

func (w *world) openPartitions(ctx context.Context) {
	if len(w.reopen) > 0 {
		w.check(w.task.Revoke(ctx, w.reopen, false))
		maps.DeleteFunc(w.positions, func(tp connect.TopicPartition, _ int64) bool { return slices.Contains(w.reopen, tp) })
		w.reopen = nil
	}
	commits := map[connect.TopicPartition]connect.Commit{}
	for tp := range w.topics {
		if _, isOpen := w.positions[tp]; !isOpen {
			commits[tp] = cmp.Or(w.committed[tp], connect.Commit{Offset: connect.NoOffset})
		}
	}
	if len(commits) == 0 {
		return
	}
	checkpoints, err := w.task.Checkpoints(ctx, commits)
	w.check(err)
	var claims []connect.Claim
	for tp, commit := range commits {
		w.positions[tp] = max(cmp.Or(checkpoints[tp], connect.Checkpoint{Offset: commit.Offset}).Offset, w.oldest)
		claims = append(claims, connect.Claim{TopicPartition: tp, Committed: commit, Start: w.positions[tp], End: int64(len(w.topics[tp]))})
	}
	w.check(w.task.Open(ctx, claims))
}

func (w *world) open(name string) *iceberg.Table {
	w.t.Helper()
	opened, err := iceberg.Open(w.t.Context(), w.warehouse, iceberg.Name{Namespace: "shop", Table: name}, iceberg.Options{})
	w.check(err)
	return opened
}

// expect takes a table's rows in order, each as name=value without the order.
func (w *world) expect(name string, want ...string) {
	w.t.Helper()
	set := fileset.New(fileset.Store{Table: w.open(name)})
	w.check(set.Sync(w.t.Context()))
	schema, err := datafile.NewSchema(set.Metadata.Schema())
	w.check(err)
	var rows []string
	for _, file := range set.Files {
		w.check(set.Store.Scan(w.t.Context(), file, file.Dead, schema, func(row datafile.Row, _ int64) error {
			var values []string
			for i, f := range schema.Fields[:len(schema.Fields)-1] {
				values = append(values, f.Name+"="+cell.Text(f, row.Cell(i)))
			}
			rows = append(rows, strings.Join(values, " "))
			return nil
		}))
	}
	slices.Sort(rows)
	if !slices.Equal(rows, want) {
		w.t.Errorf("%s has %q, want %q", name, rows, want)
	}
}
