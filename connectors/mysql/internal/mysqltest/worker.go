package mysqltest

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

// Worker stands in for the runtime and Kafka, and outlives the tasks that it runs.
// A test may use its fields while no task runs, and its methods at any time.
type Worker struct {
	*Metrics
	// Deliver returns the line that stands for a record, or why the record cannot be delivered.
	// An empty line is not kept. The default is [Describe].
	Deliver func(*connect.Record) (string, error)
	// ToleratesErrors skips the records that Deliver refuses, as errors.tolerance=all does.
	ToleratesErrors bool
	// Commits are the offsets that tasks have emitted. The next task starts from the last.
	Commits []Commit
	// History and Signals are the schema history topic and the signal topic.
	History, Signals Topic
	// Batch is the one being delivered, and MostRecords the most that it has held at once.
	Batch       connect.SourceBatch
	MostRecords int

	// mu guards Commits, lines and log.
	mu           sync.Mutex
	lines        []string
	log          strings.Builder
	routes       map[string]http.Handler
	waits        sync.Map
	faultHandler connect.RecordFaultHandler
	skips        connect.SkipObserver
	// checksSchemas fails the task on a key or value that does not fit its schema.
	checksSchemas bool
}

// Commit is an offset, with the number of lines and of schema history records that preceded it.
type Commit struct {
	Offset         connect.SourceOffset
	Lines, History int
	byTest         bool
}

func newWorker() *Worker {
	return &Worker{
		Metrics: &Metrics{}, routes: map[string]http.Handler{},
		Deliver: func(r *connect.Record) (string, error) { return Describe(r), nil },
	}
}

func (w *Worker) env() *connect.SourceEnv {
	s := services{w}
	return &connect.SourceEnv{Offsets: s, TaskEnv: &connect.TaskEnv{
		Connector: "capture", Logger: slog.New(slog.NewTextHandler(s, nil)), Memory: connect.NewBudget(1 << 30),
		Metrics: w.Metrics, Logs: s, Routes: s, Supervisor: s,
	}}
}

// Emit delivers a batch at once, and commits its offsets.
func (w *Worker) Emit(ctx context.Context, _ int, fill func(*connect.SourceBatch) error) error {
	defer w.Batch.Reset()
	if err := ctx.Err(); err != nil {
		return err
	}
	var lines []string
	var failure error
	w.Batch.Drain = func() {
		for i := 0; i < len(w.Batch.Records) && failure == nil; i++ {
			var line string
			line, failure = w.deliver(ctx, &w.Batch.Records[i])
			if line != "" {
				lines = append(lines, line)
			}
		}
		w.MostRecords = max(w.MostRecords, len(w.Batch.Records))
	}
	if err := fill(&w.Batch); err != nil {
		return err
	}
	w.Batch.Drain()
	if failure != nil {
		return failure
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lines = append(w.lines, lines...)
	for _, position := range w.Batch.Positions {
		w.Commits = append(w.Commits, Commit{Offset: maps.Clone(position.Offset), Lines: len(w.lines), History: len(w.History.all())})
	}
	return nil
}

func (w *Worker) deliver(ctx context.Context, r *connect.Record) (line string, err error) {
	if w.checksSchemas {
		if err := errors.Join(connecttest.CheckValue(r.KeySchema, r.Key), connecttest.CheckValue(r.ValueSchema, r.Value)); err != nil {
			return "", err
		}
	}
	line, err = w.Deliver(r)
	if err != nil && w.ToleratesErrors {
		return "", w.skips.RecordSkipped(ctx, r)
	}
	if err != nil && w.faultHandler != nil {
		err = w.faultHandler.HandleRecordFault(ctx, r, err)
	}
	return line, err
}

// Sync has nothing to wait for.
func (*Worker) Sync(context.Context) error { return nil }

// AllLines returns the lines of all tasks so far.
func (w *Worker) AllLines() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.lines)
}

// AllCommits returns a copy of Commits.
func (w *Worker) AllCommits() []Commit {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.Commits)
}

// LastOffset returns the offset that the next task would start from, or nil.
func (w *Worker) LastOffset() connect.SourceOffset { return maps.Clone(w.lastCommit().Offset) }

func (w *Worker) lastCommit() Commit {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.Commits) == 0 {
		return Commit{}
	}
	return w.Commits[len(w.Commits)-1]
}

// LogText returns what the tasks have logged.
func (w *Worker) LogText() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

// WaitsFor reports whether the task says that it is waiting for something whose description holds a text.
func (w *Worker) WaitsFor(text string) bool {
	for _, what := range w.waits.Range {
		if strings.Contains(what.(string), text) {
			return true
		}
	}
	return false
}

// services is the worker as a task's environment sees it.
type services struct{ *Worker }

func (services) Fail(err error) { panic(err) }

func (s services) Waiting(what string) (done func()) {
	s.waits.Store(&what, what)
	return func() { s.waits.Delete(&what) }
}

func (s services) Offset(context.Context, connect.SourcePartition) (connect.SourceOffset, error) {
	return s.LastOffset(), nil
}

func (s services) OpenLog(_ context.Context, config connect.LogConfig) (connect.Log, error) {
	if config.Topic == "east-signal" {
		return &s.Signals, nil
	}
	return &s.History, nil
}

func (s services) Handle(name string, handler http.Handler) { s.routes[name] = handler }

func (s services) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

// Topic is a [connect.Log] in memory.
type Topic struct {
	// Records may be cut at either end while no task runs.
	Records []connect.LogRecord
	mu      sync.Mutex
}

func (t *Topic) all() []connect.LogRecord {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Records
}

func (t *Topic) Read(_ context.Context, from int64, visit func(connect.LogRecord) error) (next int64, _ error) {
	for _, record := range t.all() {
		next = record.Offset + 1
		if record.Offset < from {
			continue
		}
		if err := visit(record); err != nil {
			return 0, err
		}
	}
	return next, nil
}

func (t *Topic) Append(_ context.Context, records ...connect.LogRecord) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, record := range records {
		var offset int64
		if len(t.Records) > 0 {
			offset = t.Records[len(t.Records)-1].Offset + 1
		}
		t.Records = append(t.Records, connect.LogRecord{Offset: offset, Key: record.Key, Value: slices.Clone(record.Value)})
	}
	return nil
}

func (*Topic) Close() error { return nil }
