//go:build servers

package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestAClusterWithNoLogin(t *testing.T) {
	t.Parallel()
	group := newGroup(t)
	leader := startWorker(t, group)
	follower := startWorker(t, group)
	counter := props{"connector.class": "Counter", "topic": testenv.Unique("masked"), "count": "1", "phrase": "hush-phrase"}

	t.Run("masks stand for the stored secrets", func(t *testing.T) {
		checkEditsWithMasks(t, leader.REST, group, "direct", counter)
		checkEditsWithMasks(t, follower.REST, group, "forwarded", counter)
	})
	t.Run("no route shows a secret", func(t *testing.T) {
		follower.AwaitTasks(t, "forwarded", "RUNNING")
		for _, path := range []string{"/connectors?expand=info&expand=status", "/connectors/forwarded"} {
			expect(t, follower.REST, 200, http.MethodGet, path, nil, mask)
		}
		expect(t, follower.REST, 200, http.MethodGet, "/connectors/forwarded/tasks", nil, `"copy":"`+mask)
		expect(t, follower.REST, 200, http.MethodGet, "/millrace/api/overview", nil, `"may_change":true`)
		avro := with(counter, "value.converter", "AvroConverter", "producer.override.bootstrap.servers", "http://u:hush-broker@nowhere")
		expect(t, follower.REST, 400, http.MethodPut, "/connectors/bad/config", avro, "u:"+mask+"@nowhere")
		reply := expect(t, follower.REST, 200, http.MethodPut, "/connector-plugins/Counter/config/validate", avro, "value.converter.schema.registry.url")
		if strings.Contains(string(reply), `"definition":null`) {
			t.Errorf("a setting has no definition: %s", reply)
		}
	})
	t.Run("a trace shows no secret", func(t *testing.T) {
		name := addCounter(t, follower, "phrase", "hush-phrase", "panic.in", "phrase")
		check(t, lacks("the trace", awaitState(t, follower, name, "FAILED"), "on purpose with "+mask))
		expect(t, follower.REST, 200, http.MethodGet, "/connectors/"+name+"/tasks/0/status", nil, mask)
		expect(t, follower.REST, 202, http.MethodPost, "/connectors/"+name+"/restart?includeTasks=true", nil, mask)
	})
	t.Run("a command reads the secrets from the config topic", func(t *testing.T) {
		for topic, want := range map[string]string{group["config.storage.topic"]: "direct is no MySQL", "another-clusters": "does not hold the config"} {
			file := writeProperties(t, with(group, "config.storage.topic", topic))
			out, _ := exec.CommandContext(t.Context(), program(t), "rewind", "direct", "--to", "1m", "--url", leader.URL, "--worker", file).CombinedOutput()
			check(t, lacks("millrace rewind", string(out), want))
		}
	})
	t.Run("a stored typing error is a warning", func(t *testing.T) { checkStoredTypo(t, follower, group, with(counter, "phrase", "")) })
	t.Run("each change has one log line", func(t *testing.T) {
		expect(t, follower.REST, 204, http.MethodDelete, "/connectors/forwarded", nil)
		follower.AwaitLog(t, `msg="a change was made" user=(none) address=127.0.0.1 connector=forwarded action="DELETE /connectors/forwarded" status=204`)
		for _, action := range []string{`"DELETE /connectors/forwarded" status=204`, `connector=forwarded action="POST /connectors" status=201`} {
			check(t, differ("the lines of "+action, strings.Count(leader.Log()+follower.Log(), action), 1))
		}
		for line := range strings.Lines(leader.Log() + follower.Log()) {
			if strings.Contains(line, "hush") && !strings.Contains(line, "on purpose") || strings.Contains(line, "open to the network") {
				t.Errorf("the log has a secret or a false warning: %s", line)
			}
		}
	})
}

func checkStoredTypo(t *testing.T, w *testenv.Worker, group, counter props) {
	stored := with(counter, "name", "old", "errors.tolerence", "all", "millrace.gone", "true", "value.converter.schemas.enable", "false")
	record, err := json.Marshal(map[string]any{"properties": stored})
	check(t, err)
	testenv.Kafka(t).Produce(t, &kgo.Record{Topic: group["config.storage.topic"], Key: []byte("connector-old"), Value: record})
	for _, count := range []string{"2", "3"} {
		status := w.AwaitTasks(t, "old", "RUNNING")
		check(t, lacks("the connector's trace", status.Connector.Trace, "did you mean errors.tolerance", "millrace.gone", "set value.converter too"))
		expect(t, w.REST, 200, http.MethodPut, "/connectors/old/config", with(stored, "count", count))
	}
	expect(t, w.REST, 200, http.MethodPatch, "/connectors/old/config", `{"errors.tolerence":null,"millrace.gone":null,"value.converter":"JsonConverter"}`)
	testenv.Eventually(t, func() error {
		status, err := w.REST.Status(t.Context(), "old")
		if err == nil && status.Connector.Trace != "" {
			err = fmt.Errorf("the warning stays: %s", status.Connector.Trace)
		}
		return err
	})
}
