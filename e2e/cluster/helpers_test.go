//go:build servers || compat || bench

package cluster

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

const (
	stringConverter = "org.apache.kafka.connect.storage.StringConverter"
	fileSource      = "org.apache.kafka.connect.file.FileStreamSourceConnector"
	fileSink        = "org.apache.kafka.connect.file.FileStreamSinkConnector"
	// endlessTimeout is longer than any test, so nothing that a test sees can be due to a timeout of this length.
	endlessTimeout = "600000"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && slices.Contains([]string{"worker", "check", "dev", "rewind"}, os.Args[1]) {
		millrace.Main(testPlugins()...)
	}
	testenv.Main(m)
}

type props = map[string]string

func with(base props, keysAndValues ...string) props {
	merged := maps.Clone(base)
	for pair := range slices.Chunk(keysAndValues, 2) {
		merged[pair[0]] = pair[1]
	}
	return merged
}

// newGroup returns the properties of a new cluster on the shared broker.
func newGroup(t testing.TB, keysAndValues ...string) props {
	t.Helper()
	return groupOn(testenv.Kafka(t), keysAndValues...)
}

func groupOn(kafka *testenv.KafkaServer, keysAndValues ...string) props {
	base := with(kafka.WorkerProps(), "key.converter", stringConverter, "value.converter", stringConverter,
		"millrace.file.connectors.enable", "true", "heartbeat.interval.ms", "100", "session.timeout.ms", "30000")
	return with(base, keysAndValues...)
}

func program(t testing.TB) string {
	t.Helper()
	path, err := os.Executable()
	check(t, err)
	return path
}

func startWorker(t testing.TB, group props, env ...string) *testenv.Worker {
	t.Helper()
	return testenv.StartWorkerFrom(t, program(t), group, env...)
}

// addCounter creates a counter that writes to the topic of its own name, which it returns.
func addCounter(t testing.TB, w *testenv.Worker, keysAndValues ...string) string {
	t.Helper()
	name := testenv.Unique("counter")
	w.CreateConnector(t, name, with(props{"connector.class": "Counter", "topic": name}, keysAndValues...))
	return name
}

// addFileSink creates a sink of a topic, and returns its name and a function that reads what it has written.
func addFileSink(t testing.TB, w *testenv.Worker, topic string, keysAndValues ...string) (name string, lines func() []string) {
	t.Helper()
	name = testenv.Unique("sink")
	path := filepath.Join(t.TempDir(), "out.txt")
	w.CreateConnector(t, name, with(props{"connector.class": fileSink, "topics": topic, "file": path}, keysAndValues...))
	return name, func() []string {
		text, _ := os.ReadFile(path) // The task may not have started.
		return strings.Fields(string(text[:strings.LastIndexByte(string(text), '\n')+1]))
	}
}

// awaitSpread waits until the connectors' tasks run, with the wanted number on each worker. It returns each task's worker.
func awaitSpread(t testing.TB, want map[*testenv.Worker]int, connectors ...string) map[string]string {
	t.Helper()
	wantByID, owners := map[string]int{}, map[string]string{}
	for w, tasks := range want {
		wantByID[w.ID] = tasks
	}
	for w := range want {
		testenv.Eventually(t, func() error {
			got := map[string]int{}
			for _, name := range connectors {
				status, err := w.REST.Status(t.Context(), name)
				if err := errors.Join(err, status.TasksAre("RUNNING")); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				for _, task := range status.Tasks {
					got[task.WorkerID]++
					owners[fmt.Sprint(name, "-", task.ID)] = task.WorkerID
				}
			}
			return differ("the tasks per worker", got, wantByID)
		})
	}
	return owners
}

func awaitState(t testing.TB, w *testenv.Worker, connector, state string) (trace string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		status, err := w.REST.Status(t.Context(), connector)
		err = errors.Join(err, status.TasksAre(state))
		if err == nil {
			trace = status.Tasks[0].Trace
		}
		return err
	})
	return trace
}

func metric(t testing.TB, w *testenv.Worker, series string) string {
	t.Helper()
	for line := range strings.Lines(string(w.Do(t, "GET", "/metrics", nil).Body)) {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			return strings.TrimSpace(value)
		}
	}
	return "absent"
}

func awaitGossip(t testing.TB, workers ...*testenv.Worker) {
	t.Helper()
	for _, w := range workers {
		testenv.Eventually(t, func() error {
			return differ("the gossip peers", metric(t, w, "millrace_worker_gossip_peers"), strconv.Itoa(len(workers)-1))
		})
	}
}

func valuesOf(records []*kgo.Record) []string {
	values := make([]string, len(records))
	for i, r := range records {
		values[i] = string(r.Value)
	}
	return values
}

// checkCounts checks that no task's values skip a number. It returns how far each has counted, and how many values repeat.
func checkCounts(t testing.TB, values []string) (reached map[string]int, repeats int) {
	t.Helper()
	reached = map[string]int{}
	for _, value := range values {
		task, text, _ := strings.Cut(value, ":")
		n, err := strconv.Atoi(text)
		check(t, err)
		switch {
		case n > reached[task]:
			t.Fatalf("task %s jumps to %d before %d", task, n, reached[task])
		case n == reached[task]:
			reached[task]++
		default:
			repeats++
		}
	}
	return reached, repeats
}

// awaitProgress waits until each of a counter's tasks has counted further than it had at the call.
func awaitProgress(t testing.TB, tasks int, read func() []string) {
	t.Helper()
	before, _ := checkCounts(t, read())
	testenv.Eventually(t, func() error {
		now, _ := checkCounts(t, read())
		for task := range tasks {
			if key := strconv.Itoa(task); now[key] < before[key]+3 {
				return fmt.Errorf("the tasks have counted to %v, from %v", now, before)
			}
		}
		return nil
	})
}

func reader(t testing.TB, topic string) func() []string {
	return func() []string { return valuesOf(testenv.Kafka(t).ReadTopic(t, topic)) }
}

func awaitValues(t testing.TB, read func() []string, want ...string) {
	t.Helper()
	testenv.Eventually(t, func() error { return differ("the values", read(), want) })
}

// differ returns an error if got and want do not print the same.
func differ[T any](what string, got, want T) error {
	if fmt.Sprint(got) != fmt.Sprint(want) {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}

// lacks returns an error if text lacks one of the words.
func lacks(what, text string, words ...string) error {
	for _, word := range words {
		if !strings.Contains(text, word) {
			return fmt.Errorf("%s does not say %q: %.2000s", what, word, text)
		}
	}
	return nil
}

func writeFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func writeProperties(t testing.TB, group props) string {
	t.Helper()
	var file strings.Builder
	for key, value := range group {
		file.WriteString(key + "=" + value + "\n")
	}
	return writeFile(t, t.TempDir(), "worker.properties", file.String())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
