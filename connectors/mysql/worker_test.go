//go:build servers

package mysql_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
)

// worker stands in for the runtime and Kafka, and outlives the tasks that it runs.
type worker struct {
	mu       sync.Mutex
	lines    []string
	commits  []commit
	history  []connect.LogRecord
	log      strings.Builder
	series   map[string]float64
	computed map[string]func() float64
	signals  *worker
	routes   map[string]http.Handler
	waits    sync.Map

	batch   connect.SourceBatch
	handler connect.RecordFaultHandler
	// mostRecords is the most that the batch has held at once.
	mostRecords int
	// deliver returns a record's line, or why it cannot be delivered. An empty line is not kept.
	deliver func(*connect.Record) (string, error)
}

// commit is an offset, with how many records and history entries there were then.
type commit struct {
	offset         connect.SourceOffset
	lines, history int
	edited         bool
}

func newWorker() *worker {
	return &worker{
		series: map[string]float64{}, computed: map[string]func() float64{}, routes: map[string]http.Handler{},
		deliver: func(r *connect.Record) (string, error) { return describe(r), nil },
	}
}

func (w *worker) env() *connect.SourceEnv {
	return &connect.SourceEnv{Offsets: w, TaskEnv: &connect.TaskEnv{
		Connector: "capture", Logger: slog.New(slog.NewTextHandler(w, nil)), Memory: connect.NewBudget(1 << 30),
		Metrics: w, Logs: w, Routes: w, Supervisor: supervisor{w},
	}}
}

type supervisor struct{ *worker }

func (supervisor) Fail(err error) { panic(err) }

func (w *worker) Waiting(what string) (done func()) {
	w.waits.Store(&what, what)
	return func() { w.waits.Delete(&what) }
}

func (w *worker) waitsFor(text string) bool {
	for _, what := range w.waits.Range {
		if strings.Contains(what.(string), text) {
			return true
		}
	}
	return false
}

func locked[T any](w *worker, read func() T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return read()
}

func (w *worker) Emit(ctx context.Context, _ int, fill func(*connect.SourceBatch) error) error {
	defer w.batch.Reset()
	if err := ctx.Err(); err != nil {
		return err
	}
	var lines []string
	var failure error
	w.batch.Drain = func() {
		for i := 0; i < len(w.batch.Records) && failure == nil; i++ {
			var line string
			line, failure = w.deliver(&w.batch.Records[i])
			if failure != nil && w.handler != nil {
				failure = w.handler.HandleRecordFault(ctx, &w.batch.Records[i], failure)
			}
			if line != "" {
				lines = append(lines, line)
			}
		}
		w.mostRecords = max(w.mostRecords, len(w.batch.Records))
	}
	if err := fill(&w.batch); err != nil {
		return err
	}
	w.batch.Drain()
	if failure != nil {
		return failure
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lines = append(w.lines, lines...)
	for _, position := range w.batch.Positions {
		w.commits = append(w.commits, commit{offset: maps.Clone(position.Offset), lines: len(w.lines), history: len(w.history)})
	}
	return nil
}

func (*worker) Sync(context.Context) error { return nil }

func (w *worker) Offset(context.Context, connect.SourcePartition) (connect.SourceOffset, error) {
	return w.offset(), nil
}

func (w *worker) offset() connect.SourceOffset {
	return locked(w, func() connect.SourceOffset {
		if len(w.commits) == 0 {
			return nil
		}
		return maps.Clone(w.commits[len(w.commits)-1].offset)
	})
}

func (w *worker) OpenLog(_ context.Context, config connect.LogConfig) (connect.Log, error) {
	if config.Topic == "east-signal" {
		return w.signals, nil
	}
	return w, nil
}

func (*worker) Close() error { return nil }

func (w *worker) Read(_ context.Context, from int64, visit func(connect.LogRecord) error) (int64, error) {
	records := locked(w, func() []connect.LogRecord { return slices.Clone(w.history) })
	for _, record := range records[max(from, 0):] {
		if err := visit(record); err != nil {
			return 0, err
		}
	}
	return int64(len(records)), nil
}

func (w *worker) Append(_ context.Context, records ...connect.LogRecord) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, record := range records {
		w.history = append(w.history, connect.LogRecord{Offset: w.nextOffset(), Key: record.Key, Value: slices.Clone(record.Value)})
	}
	return nil
}

// nextOffset allows for a history whose first records are gone.
func (w *worker) nextOffset() int64 {
	if len(w.history) == 0 {
		return 0
	}
	return w.history[len(w.history)-1].Offset + 1
}

func (w *worker) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(line)
}

func (w *worker) Handle(name string, handler http.Handler) { w.routes[name] = handler }

type series struct {
	w    *worker
	name string
}

func (s series) Add(delta float64) {
	s.w.mu.Lock()
	defer s.w.mu.Unlock()
	s.w.series[s.name] += delta
}

func (s series) Set(value float64) {
	s.w.mu.Lock()
	defer s.w.mu.Unlock()
	s.w.series[s.name] = value
}

func (s series) Compute(value func() float64) {
	s.w.mu.Lock()
	defer s.w.mu.Unlock()
	s.w.computed[s.name] = value
}

func (w *worker) Counter(name, _ string, labels ...string) connect.Counter {
	return series{w, seriesName(name, labels)}
}

func (w *worker) Gauge(name, _ string, labels ...string) connect.Gauge {
	return series{w, seriesName(name, labels)}
}

func seriesName(name string, labels []string) string {
	return strings.Join(append([]string{name}, labels...), " ")
}

// describe gives a change as "u items id=1 name=pen", with the row as it is afterwards, or as it was if deleted.
func describe(r *connect.Record) string {
	table := r.Topic[strings.LastIndexByte(r.Topic, '.')+1:]
	if r.Value.IsNull() {
		return "tombstone " + table + describeFields(r.Key)
	}
	value := r.Value.Struct()
	if value.Get("op").IsNull() {
		return table + describeFields(r.Value)
	}
	row := value.Get("after")
	if row.IsNull() {
		row = value.Get("before")
	}
	return value.Get("op").Text() + " " + table + describeFields(row) + describeFields(value.Get("transaction"))
}

const shownLength = 60

func describeFields(v connect.Value) string {
	if v.IsNull() {
		return ""
	}
	var text strings.Builder
	for i, field := range v.Struct().Schema.Fields {
		value := v.Struct().Values[i]
		shown := value.String()
		switch {
		case value.Type() == connect.TypeString:
			shown = cmp.Or(value.Text(), `""`)
		case value.Type().IsInteger():
			shown = fmt.Sprint(value.Int())
		}
		fmt.Fprintf(&text, " %s=%.*s", field.Name, shownLength, shown)
	}
	return text.String()
}
