//go:build compat

package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestTakeoverFromJavaAndBack(t *testing.T) {
	mirror, err := servers.MirrorJars(t.Context())
	check(t, err)
	group, dir := newGroup(t, "plugin.path", filepath.Dir(mirror)), t.TempDir()
	input := writeFile(t, dir, "in.txt", "0:0\n")
	java := testenv.StartJavaConnect(t, group)
	for _, name := range []string{"running", "paused", "stopped", "deleted"} {
		java.CreateConnector(t, name, props{"connector.class": fileSource, "file": input, "topic": name})
		awaitValues(t, reader(t, name), "0:0")
	}
	sink, lines := addFileSink(t, java, "running")
	awaitValues(t, lines, "0:0")
	java.CreateConnector(t, "foreign", props{
		"connector.class": "org.apache.kafka.connect.mirror.MirrorHeartbeatConnector", "source.cluster.alias": "here", "target.cluster.alias": "there",
		"target.cluster.bootstrap.servers": testenv.Kafka(t).Addr, "heartbeats.topic.replication.factor": "1",
	})
	java.Call(t, http.MethodPut, "/connectors/paused/pause", nil, nil)
	java.Call(t, http.MethodPut, "/connectors/stopped/stop", nil, nil)
	java.Call(t, http.MethodDelete, "/connectors/deleted", nil, nil)
	states := props{"running": "RUNNING RUNNING", "paused": "PAUSED PAUSED", "stopped": "STOPPED", sink: "RUNNING RUNNING", "foreign": "RUNNING RUNNING"}
	awaitStates(t, java, states)
	checkTheCheckCommand(t, java, group)

	// appendLine adds a line, which must come after the earlier ones with none repeated.
	want := []string{"0:0"}
	appendLine := func(w *testenv.Worker) {
		t.Helper()
		awaitStates(t, w, states)
		want = append(want, fmt.Sprint("0:", len(want)))
		file, err := os.OpenFile(input, os.O_APPEND|os.O_WRONLY, 0)
		check(t, err)
		_, err = fmt.Fprintln(file, want[len(want)-1])
		check(t, errors.Join(err, file.Close()))
		awaitValues(t, lines, want...)
	}
	java.Terminate(t)
	millrace := startWorker(t, group)
	states["foreign"] = "FAILED FAILED"
	appendLine(millrace)
	check(t, lacks("the trace", awaitState(t, millrace, "foreign", "FAILED"), "MirrorHeartbeatConnector", "no such plugin"))
	awaitValues(t, reader(t, "paused"), "0:0")

	t.Log("what Millrace stores, Java reads")
	millrace.Call(t, http.MethodPut, "/connectors/stopped/resume", nil, nil)
	awaitValues(t, reader(t, "stopped"), want...)
	millrace.Call(t, http.MethodPut, "/connectors/stopped/pause", nil, nil)
	millrace.Call(t, http.MethodPut, "/connectors/paused/stop", nil, nil)
	millrace.Call(t, http.MethodPost, "/connectors", map[string]any{
		"name": "new", "initial_state": "STOPPED", "config": props{"connector.class": "FileStreamSource", "file": input, "topic": "new"},
	}, nil)
	millrace.Call(t, http.MethodPatch, "/connectors/new/offsets", fmt.Sprintf(`{"offsets":[{"partition":{"filename":%q},"offset":{"position":4}}]}`, input), nil)
	millrace.Terminate(t)

	java = testenv.StartJavaConnect(t, group)
	states = with(states, "foreign", "RUNNING RUNNING", "stopped", "PAUSED PAUSED", "paused", "STOPPED", "new", "STOPPED")
	appendLine(java)
	java.Call(t, http.MethodPut, "/connectors/new/resume", nil, nil)
	awaitValues(t, reader(t, "new"), want[1:]...)
}

// awaitStates waits until the worker has exactly these connectors, each with its own state and those of its tasks.
func awaitStates(t *testing.T, w *testenv.Worker, want props) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var names []string
		err := w.REST.Call(t.Context(), http.MethodGet, "/connectors", nil, &names)
		got := props{}
		for _, name := range names {
			status, _ := w.REST.Status(t.Context(), name)
			if status.Connector.WorkerID == w.ID {
				got[name] = status.Connector.State
			}
			for _, task := range status.Tasks {
				got[name] += " " + task.State
			}
		}
		return errors.Join(err, differ("the states", got, want))
	})
}

func checkTheCheckCommand(t *testing.T, java *testenv.Worker, group props) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program(t), "check", java.URL, "--worker", writeProperties(t, group)).Output()
	check(t, differ("the end of millrace check", fmt.Sprint(err), "exit status 1"))
	check(t, lacks("the report", string(out), "foreign: CANNOT RUN", "paused: runs", "can run 4 of 5"))
}
