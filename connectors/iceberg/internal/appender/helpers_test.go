package appender

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/config"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type settings struct{ config config.Config }

func (s *settings) Define(d *connect.ConfigDef) { s.config.Define(d, func() bool { return false }) }

// world is a topic, a consumer group and a warehouse.
type world struct {
	t         testing.TB
	config    *config.Config
	warehouse *icebergtest.Warehouse
	// records has the JSON of each partition's records.
	records  [][]string
	tolerant bool
	budget   *connect.Budget

	mu       sync.Mutex
	commits  map[int32]connect.Commit
	owners   map[int32]*worker
	rejected []string
	workers  []*worker
}

func newWorld(t testing.TB, props connect.Props, records ...[]string) *world {
	var s settings
	must(0, connect.Parse(&s, connect.Props{"name": "sink", "iceberg.control.commit.threads": "1"}.With(props)))
	w := &world{
		t: t, config: &s.config, warehouse: icebergtest.New(nil), records: records, budget: connect.NewBudget(1 << 30),
		commits: map[int32]connect.Commit{}, owners: map[int32]*worker{},
	}
	t.Cleanup(w.closeWorkers)
	return w
}

func (w *world) closeWorkers() {
	for _, k := range w.workers {
		k.close()
	}
	if w.budget.Used() != 0 {
		w.t.Errorf("the tasks still hold %d bytes", w.budget.Used())
	}
}

func topicPartition(number int32) connect.TopicPartition {
	return connect.TopicPartition{Topic: "events", Partition: number}
}

// worker runs one task as Millrace's runner does.
type worker struct {
	world     *world
	task      *Task
	fault     func(*worker, icebergtest.Request) icebergtest.Fault
	positions map[int32]int64
	reopen    map[int32]bool
}

func (w *world) start(fault func(*worker, icebergtest.Request) icebergtest.Fault) (*worker, error) {
	if fault == nil {
		fault = func(*worker, icebergtest.Request) icebergtest.Fault { return icebergtest.None }
	}
	k := &worker{world: w, fault: fault, positions: map[int32]int64{}, reopen: map[int32]bool{}}
	env := connecttest.NewEnv()
	env.Connector, env.Task, env.Memory, env.Logger = "sink", len(w.workers), w.budget, slog.New(slog.DiscardHandler)
	w.workers = append(w.workers, k)
	catalog := w.warehouse.WithFaults(func(r icebergtest.Request) icebergtest.Fault { return k.fault(k, r) })
	task, err := NewTask(context.Background(), &connect.SinkEnv{TaskEnv: env, Committer: k, Rejecter: k, Seeker: k}, w.config, catalog)
	k.task = task
	return k, err
}

// compactInline has the task do its background work within its calls.
func (k *worker) compactInline() { k.task.tables.compaction.Synchronous = true }

func (k *worker) close() {
	if k.task != nil {
		must(0, k.task.Close())
		k.task = nil
	}
}

func (k *worker) Commit(_ context.Context, commits map[connect.TopicPartition]connect.Commit) error {
	fault := k.fault(k, icebergtest.Request{Operation: "kafka"})
	k.world.mu.Lock()
	defer k.world.mu.Unlock()
	for tp := range commits {
		if k.world.owners[tp.Partition] != k || fault == icebergtest.LostRequest {
			return connect.ErrPartitionsLost
		}
	}
	for tp, commit := range commits {
		k.world.commits[tp.Partition] = commit
	}
	if fault != icebergtest.None {
		return connect.ErrPartitionsLost
	}
	return nil
}

func (k *worker) Reject(_ context.Context, _ *connect.Record, cause error) error {
	k.world.rejected = append(k.world.rejected, cause.Error())
	if k.world.tolerant {
		return nil
	}
	return cause
}

func (*worker) Checkpoint(_ connect.TopicPartition, offset int64) connect.Checkpoint {
	return connect.Checkpoint{Offset: offset, Log: "id:0"}
}

func (k *worker) Reopen(partitions ...connect.TopicPartition) {
	for _, tp := range partitions {
		k.reopen[tp.Partition] = true
	}
}

// take makes the worker the partitions' owner, whether or not an earlier one has given them up.
func (k *worker) take(numbers ...int32) error {
	for _, number := range numbers {
		k.world.owners[number] = k
	}
	return k.open(numbers)
}

func (k *worker) open(numbers []int32) error {
	var claims []connect.Claim
	for _, number := range numbers {
		commit, exists := k.world.commits[number]
		if !exists {
			commit.Offset = connect.NoOffset
		}
		k.positions[number] = max(commit.Offset, 0)
		delete(k.reopen, number)
		claims = append(claims, connect.Claim{TopicPartition: topicPartition(number), Committed: commit, Start: k.positions[number], LogID: "id"})
	}
	return k.task.Open(context.Background(), claims)
}

func (k *worker) give(numbers ...int32) error {
	var partitions []connect.TopicPartition
	for _, number := range numbers {
		partitions = append(partitions, topicPartition(number))
	}
	err := k.task.Revoke(context.Background(), partitions, false)
	for _, number := range numbers {
		delete(k.positions, number)
		delete(k.reopen, number)
	}
	return err
}

func (k *worker) partitions() []int32 { return slices.Sorted(maps.Keys(k.positions)) }

// read puts up to count records of each partition.
func (k *worker) read(count int) error {
	if numbers := slices.Sorted(maps.Keys(k.reopen)); len(numbers) > 0 {
		err := errors.Join(k.give(numbers...), k.open(numbers))
		if err != nil {
			return err
		}
	}
	for _, number := range k.partitions() {
		rest := k.world.records[number][k.positions[number]:]
		batch := &connect.SinkBatch{Original: topicPartition(number), Next: k.positions[number]}
		for _, text := range rest[:min(count, len(rest))] {
			r := connect.Record{Offset: batch.Next}
			if decoder := jsoncodec.NewDecoder(jsoncodec.Options{}); strings.HasPrefix(text, `{"schema"`) {
				var err error
				r.ValueSchema, r.Value, err = decoder.DecodeEnvelope(&batch.Arena, []byte(text))
				must(0, err)
			} else {
				r.Value = must(decoder.Decode(&batch.Arena, nil, []byte(text)))
			}
			batch.Records, batch.Next = append(batch.Records, r), batch.Next+1
		}
		if k.reopen[number] {
			continue
		}
		if err := k.task.Put(context.Background(), batch); err != nil {
			return err
		}
		k.positions[number] = batch.Next
	}
	return nil
}

func (k *worker) commit() error { return k.task.commit(context.Background()) }

// drain has a new task read every partition to its end.
func (w *world) drain() error {
	k, err := w.start(nil)
	defer k.close()
	for number := range int32(len(w.records)) {
		if err == nil {
			err = k.take(number)
		}
	}
	for first := true; err == nil && (first || len(k.reopen) > 0); first = false {
		err = k.read(1 << 30)
		if err == nil {
			err = k.commit()
		}
	}
	return err
}

func (w *world) table(name string) (*iceberg.Table, error) {
	parsed, _ := iceberg.ParseName(name)
	return iceberg.Open(context.Background(), w.warehouse, parsed, iceberg.Options{})
}

// rows returns a table's rows as sorted text, with only the named columns if there are any.
func (w *world) rows(name string, columns ...string) (rows []string) {
	table, err := w.table(name)
	if errors.Is(err, iceberg.ErrNoSuchTable) {
		return nil
	}
	described := table.Metadata().Schema()
	if columns != nil {
		described = must(described.Select(true, columns...))
	}
	schema := must(datafile.NewSchema(described))
	for _, live := range must(table.Files(context.Background())).Data {
		content := must(table.IO().Read(context.Background(), live.File.FilePath(), 0, -1))
		reader := must(must(datafile.Open(bytes.NewReader(content), live.File.FileSizeBytes())).NewReader(schema, datafile.ReadOptions{}))
		for row, err := reader.Next(); !errors.Is(err, io.EOF); row, err = reader.Next() {
			var texts []string
			for i, field := range schema.Fields {
				text := "null"
				if cell := must(row, err).Cell(i); cell != nil {
					text = fmt.Sprint(must(field.Literal(cell)))
				}
				texts = append(texts, text)
			}
			rows = append(rows, strings.Join(texts, ","))
		}
	}
	slices.Sort(rows)
	return rows
}

func (w *world) expectRows(name, want string) {
	w.t.Helper()
	if got := strings.Join(w.rows(name), " "); got != want {
		w.t.Errorf("%s has the rows %q, want %q", name, got, want)
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}
