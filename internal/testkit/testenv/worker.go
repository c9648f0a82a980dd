package testenv

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// Worker is a Connect worker, Millrace's or Java's, with a client for its REST API.
type Worker struct {
	process
	// URL is the worker's listener, and ID the host:port by which statuses name it.
	URL, ID string
	// REST returns errors where the worker's own methods fail the test, so it suits Eventually.
	REST servers.REST
}

// WorkerProps returns the properties of a new group on this broker, with JsonConverter and schemas, that commits
// offsets and notices deaths within seconds. Workers that are given the same map form one cluster.
func (k *KafkaServer) WorkerProps() map[string]string {
	props := servers.WorkerProperties(k.Addr, Unique("cluster"))
	props["offset.flush.interval.ms"] = "1000"
	props["scheduled.rebalance.max.delay.ms"] = "0"
	props["session.timeout.ms"] = "6000"
	props["heartbeat.interval.ms"] = "500"
	return props
}

// StartWorker runs `millrace worker` on a listener of its own, with env (NAME=value) added to its environment. A data
// race in the worker fails the test.
func StartWorker(t testing.TB, props map[string]string, env ...string) *Worker {
	t.Helper()
	return StartWorkerFrom(t, Binary(t), props, env...)
}

// StartWorkerFrom is StartWorker for a program with plugins of its own.
func StartWorkerFrom(t testing.TB, binary string, props map[string]string, env ...string) *Worker {
	t.Helper()
	w, err := servers.StartWorker(t.Context(), binary, props, env...)
	check(t, err)
	worker := newWorker(t, w)
	t.Cleanup(func() {
		w.Kill()
		if _, report, found := strings.Cut(w.Log(), "WARNING: DATA RACE"); found {
			t.Errorf("worker %s had a data race:%.8000s", w.ID(), report)
		}
	})
	return worker
}

// StartJavaConnect runs Apache Kafka's own worker on a listener of its own, with Debezium on its plugin path.
func StartJavaConnect(t testing.TB, props map[string]string) *Worker {
	t.Helper()
	w, err := servers.StartJavaConnect(t.Context(), props, false)
	check(t, err)
	return newWorker(t, w)
}

func newWorker(t testing.TB, w *servers.Worker) *Worker {
	return &Worker{process: own(t, w.Process), URL: w.URL, ID: w.ID(), REST: w.REST}
}

// Do sends a request and returns the reply, whatever its status. The body is as for [servers.REST.Do].
func (w *Worker) Do(t testing.TB, method, path string, body any) servers.Response {
	t.Helper()
	reply, err := w.REST.Do(t.Context(), method, path, body)
	check(t, err)
	return reply
}

// Call is Do for a request that must succeed. It decodes the reply into out, unless that is nil.
func (w *Worker) Call(t testing.TB, method, path string, body, out any) {
	t.Helper()
	check(t, w.REST.Call(t.Context(), method, path, body, out))
}

// CreateConnector posts a connector. config is a map.
func (w *Worker) CreateConnector(t testing.TB, name string, config any) {
	t.Helper()
	w.Call(t, http.MethodPost, "/connectors", map[string]any{"name": name, "config": config}, nil)
}

// AwaitTasks waits until a connector has tasks and all are in the given state. If a task fails,
// the test ends at once, unless the given state is FAILED.
func (w *Worker) AwaitTasks(t testing.TB, connector, state string) servers.Status {
	t.Helper()
	var status servers.Status
	Eventually(t, func() (err error) {
		t.Helper()
		status, err = w.REST.Status(t.Context(), connector)
		if err != nil {
			return err
		}
		if failure := status.Failure(); failure != nil && state != "FAILED" {
			t.Fatalf("%s: %v", connector, failure)
		}
		return status.TasksAre(state)
	})
	return status
}

// RequireNoFailure ends the test if a task of the connector has failed. The connector need not exist yet.
func (w *Worker) RequireNoFailure(t testing.TB, connector string) {
	t.Helper()
	if status, err := w.REST.Status(t.Context(), connector); err == nil && status.Failure() != nil {
		t.Fatalf("%s: %v", connector, status.Failure())
	}
}

// StopConnector stops a connector, and waits until its tasks are gone.
func (w *Worker) StopConnector(t testing.TB, connector string) {
	t.Helper()
	w.Call(t, http.MethodPut, "/connectors/"+connector+"/stop", nil, nil)
	Eventually(t, func() error {
		status, err := w.REST.Status(t.Context(), connector)
		return cmp.Or(err, status.Stopped())
	})
}

// Metric sums the worker's series of one name.
func (w *Worker) Metric(t testing.TB, name string) (sum float64) {
	t.Helper()
	for line := range strings.Lines(string(w.Do(t, http.MethodGet, "/metrics", nil).Body)) {
		if strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			check(t, err)
			sum += value
		}
	}
	return sum
}
