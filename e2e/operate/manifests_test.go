//go:build servers && long

package operate

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

const loginFolder, adminPassword = "/etc/millrace/login", "s3cret"

func TestThePodsVariablesRunThePipeline(t *testing.T) {
	python, err := servers.ManifestPython(t.Context())
	check(t, err)
	const manifests = examples + "kubernetes.yaml"
	if out := run(t, nil, filepath.Join(filepath.Dir(python), "kubernetes-validate"), "--strict", manifests); strings.Count(out, "passed for") != 4 {
		t.Fatal(out)
	}
	var variables []struct{ Name, Value string }
	check(t, json.Unmarshal([]byte(run(t, nil, python, "-c", `import json, sys, yaml
print(json.dumps(next(yaml.safe_load_all(open(sys.argv[1])))["spec"]["template"]["spec"]["containers"][0]["env"]))`, manifests)), &variables))

	jaas := run(t, nil, python, "-c", `import sys, yaml
print(next(m for m in yaml.safe_load_all(open(sys.argv[1])) if m["kind"] == "ConfigMap")["data"]["rest.jaas"])`, manifests)

	kafka, secrets, login := testenv.StartKafka(t, nil), t.TempDir(), t.TempDir()
	local := strings.NewReplacer("kafka:9092", kafka.Addr, "FACTOR=3", "FACTOR=1", "/etc/millrace/secrets", secrets, loginFolder, login,
		"7946", fmt.Sprint(testenv.FreePort(t)), "HOST_NAME=", "HOST_NAME=127.0.0.1")
	var environment []string
	for _, v := range variables {
		environment = append(environment, local.Replace(v.Name+"="+v.Value))
	}
	write(t, filepath.Join(login, "rest.jaas"), local.Replace(jaas))
	write(t, filepath.Join(login, "accounts"), "admin="+adminPassword)
	w := testenv.StartWorker(t, nil, environment...)
	logIn(t, w, "/health", "/metrics")
	write(t, filepath.Join(secrets, "mysql-password"), servers.MySQLPassword)
	checkPipeline(t, w, kafka, "${dir:"+secrets+":mysql-password}")
	for line := range strings.Lines(w.Log()) {
		var entry map[string]any
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry["action"] == nil && (entry["connector"] == nil) != (entry["task"] == nil) {
			t.Errorf("a log line is not JSON with both connector and task: %s", line)
		}
	}
}

func TestTheComposeFilesVariablesRunThePipeline(t *testing.T) {
	compose, err := servers.ComposeProgram(t.Context())
	check(t, err)
	var file struct {
		Services map[string]struct {
			Environment map[string]string
			Configs     []struct{ Source, Target string }
		}
		Configs map[string]struct{ Content string }
	}
	check(t, json.Unmarshal([]byte(run(t, []string{"MILLRACE_PASSWORD=" + adminPassword}, compose, "--file", examples+"compose.yaml", "config", "--format", "json")), &file))
	kafka := testenv.StartKafka(t, nil)
	local := strings.NewReplacer("kafka:9092", kafka.Addr, loginFolder, t.TempDir())
	for _, mount := range file.Services["worker"].Configs {
		write(t, local.Replace(mount.Target), local.Replace(file.Configs[mount.Source].Content))
	}
	var environment []string
	for name, value := range file.Services["worker"].Environment {
		environment = append(environment, name+"="+local.Replace(value))
	}
	w := testenv.StartWorker(t, nil, environment...)
	logIn(t, w, "/health")
	checkPipeline(t, w, kafka, servers.MySQLPassword)
}

// logIn first checks that the worker wants a login, except on the paths of probes and scrapers.
func logIn(t *testing.T, w *testenv.Worker, open ...string) {
	t.Helper()
	for _, path := range open {
		w.Call(t, http.MethodGet, path, nil, nil)
	}
	if reply := w.Do(t, http.MethodGet, "/connectors", nil); reply.Status != http.StatusUnauthorized {
		t.Errorf("with no login, the worker answers %d", reply.Status)
	}
	w.REST.URL = "http://admin:" + adminPassword + "@" + w.ID
}
