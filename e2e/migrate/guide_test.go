//go:build compat

package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// guideCommands returns the commands of the guide, in their order.
func guideCommands(t *testing.T) (lines []string) {
	guide, err := os.ReadFile("../../docs/guides/move-from-java.md")
	check(t, err)
	for _, block := range regexp.MustCompile("(?s)```(sh|console)\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		for line := range strings.Lines(block[2]) {
			if command, hasPrompt := strings.CutPrefix(strings.TrimSpace(line), "$ "); hasPrompt || block[1] == "sh" {
				lines = append(lines, command)
			}
		}
	}
	return lines
}

func TestTheGuideTakesAJavaClusterToMillraceAndBack(t *testing.T) {
	kafka, db := testenv.Kafka(t), testenv.StartMySQL(t)
	db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.orders (id INT PRIMARY KEY, step INT, status VARCHAR(9) DEFAULT 'new')",
		"INSERT INTO shop.orders VALUES (0, 0, 'old')")
	mirror, err := servers.MirrorJars(t.Context())
	check(t, err)
	debezium, err := servers.DebeziumJars(t.Context())
	check(t, err)
	secrets, archive := filepath.Join(t.TempDir(), "secrets"), filepath.Join(t.TempDir(), "archive")
	check(t, os.WriteFile(secrets, []byte("password="+db.Password), 0o600))
	worker := props(kafka.WorkerProps()).With(props{
		"plugin.path": filepath.Dir(debezium) + "," + filepath.Dir(mirror), "session.timeout.ms": "60000", "task.shutdown.graceful.timeout.ms": "60000",
		"value.converter.schemas.enable": "false", "millrace.file.connectors.enable": "true",
		"config.providers.env.class": "org.apache.kafka.common.config.provider.EnvVarConfigProvider",
		"config.providers":           "file,env", "config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider",
	})
	t.Setenv("SHOP_USER", db.User)
	java := testenv.StartJavaConnect(t, worker)
	configs := map[string]props{
		"orders": sourceConfig(db, kafka, "orders").With(props{"database.user": "${env:SHOP_USER}", "database.password": "${file:" + secrets + ":password}"}),
		"archive": {
			"name": "archive", "connector.class": "org.apache.kafka.connect.file.FileStreamSinkConnector", "topics": "orders.shop.orders", "file": archive,
			"value.converter": "org.apache.kafka.connect.storage.StringConverter",
		},
		"search": {
			"name": "search", "connector.class": "org.apache.kafka.connect.mirror.MirrorHeartbeatConnector", "source.cluster.alias": "here",
			"target.cluster.alias": "there", "target.cluster.bootstrap.servers": kafka.Addr, "heartbeats.topic.replication.factor": "1",
		},
	}
	for name, config := range configs {
		java.CreateConnector(t, name, config)
	}
	awaitCommit(t, java, "orders")
	finish := startWriter(t, db)

	var millrace *testenv.Worker
	sh, moves := newShell(t, worker), 0
	for _, line := range guideCommands(t) {
		line = strings.NewReplacer("http://connect:8083", java.URL, "--for 10m", "--for 8s").Replace(line)
		switch words := strings.Fields(line); words[1] {
		case "check":
			sh.start(t, line).expect(t, 1, "orders: runs", "archive: runs", "search: CANNOT RUN")
		case "compare":
			sh.start(t, line).expect(t, 0, `shop\.orders +[1-9]\d* +[1-9]\d* +0`, `topic orders +[1-9]`, `value\.after\.status: Java has "new", Millrace null`)
		case "worker":
			derived, err := workerconfig.ReadProperties(filepath.Join(sh.dir, words[2]), nil)
			check(t, err)
			millrace = testenv.StartWorker(t, derived)
			tryMovesThatFail(t, sh, java, worker)
		case "move":
			line = strings.ReplaceAll(line, "http://millrace:8083", millrace.URL)
			moves++
			if words[2] == "orders" { // The source's move is killed first.
				killed := sh.start(t, line)
				killed.await(t, "Stop the original")
				_ = killed.cmd.Process.Kill()
				killed.expect(t, -1)
			}
			sh.start(t, line).expect(t, 0, "It runs, and has committed a new offset")
			if moves == 2 {
				wantConnectors(t, java, "search")
				wantConnectors(t, millrace, "archive", "orders")
			}
		default:
			sh.start(t, line).expect(t, 0)
		}
		if t.Failed() {
			return
		}
	}
	if moves != 4 {
		t.Fatalf("the guide has %d moves", moves)
	}
	wantConnectors(t, millrace)
	for name, config := range configs {
		java.AwaitTasks(t, name, "RUNNING")
		var got props
		java.Call(t, http.MethodGet, "/connectors/"+name+"/config", nil, &got)
		if !maps.Equal(got, config) {
			t.Errorf("the config has become %v", got)
		}
	}
	checkArchive(t, archive, finish())
}

// tryMovesThatFail moves connectors to workers that cannot run them. Each must end up running on Java.
func tryMovesThatFail(t *testing.T, sh shell, java *testenv.Worker, worker props) {
	for _, c := range []struct{ connector, providers, want string }{
		{"search", "file,env", "must stay where it is"},
		{"orders", "env", "database.password: its config providers cannot fill in"},
		{"orders", "file,env", "(?s)has failed on .*moved back to .*It runs"},
	} {
		target := testenv.StartWorker(t, worker.With(testenv.Kafka(t).WorkerProps()).With(props{"config.providers": c.providers}), "SHOP_USER=nobody")
		sh.start(t, fmt.Sprintf("millrace move %s --from %s --to %s --worker connect-distributed.properties", c.connector, java.URL, target.URL)).expect(t, 1, c.want)
		wantConnectors(t, target)
		target.Terminate(t)
		java.AwaitTasks(t, c.connector, "RUNNING")
	}
}

func wantConnectors(t *testing.T, w *testenv.Worker, want ...string) {
	t.Helper()
	var names []string
	w.Call(t, http.MethodGet, "/connectors", nil, &names)
	slices.Sort(names)
	if !slices.Equal(names, want) {
		t.Errorf("%s has %q, want %q", w.URL, names, want)
	}
}

// startWriter changes rows and columns until finish is called, which returns the changes in the form of [checkArchive].
func startWriter(t *testing.T, db *testenv.MySQLServer) (finish func() []string) {
	const maxSteps = 20000
	changes := []string{"r 0 step=0"}
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	group.Go(func() {
		column := "step"
		for id := 1; id < maxSteps && ctx.Err() == nil; id++ {
			var statements []string
			if id%20 == 0 {
				next := fmt.Sprint("step", id)
				statements, column = []string{fmt.Sprintf("ALTER TABLE shop.orders RENAME COLUMN %s TO %s", column, next)}, next
			}
			statements = append(statements, "BEGIN",
				fmt.Sprintf("INSERT INTO shop.orders VALUES (%d, 1, %s)", id, []string{"NULL", "'paid'"}[id%2]),
				fmt.Sprintf("UPDATE shop.orders SET %s = 2 WHERE id = %d", column, id), "COMMIT")
			changes = append(changes, fmt.Sprintf("c %d %s=1", id, column), fmt.Sprintf("u %d %s=2", id, column))
			if id%7 == 0 {
				statements = append(statements, fmt.Sprint("DELETE FROM shop.orders WHERE id = ", id))
				changes = append(changes, fmt.Sprintf("d %d %s=2", id, column), "null")
			}
			if err := db.Server().Exec(context.WithoutCancel(ctx), statements...); err != nil {
				t.Error(err)
				return
			}
			time.Sleep(100 * time.Millisecond)
		}
	})
	finish = func() []string {
		cancel()
		group.Wait()
		return changes
	}
	t.Cleanup(func() { finish() })
	return finish
}

// checkArchive wants the sink's file to hold each change once, in order and under the column names of its time. Only the first is from a snapshot.
func checkArchive(t *testing.T, path string, want []string) {
	var got, versions []string
	testenv.Eventually(t, func() error {
		text, err := os.ReadFile(path)
		check(t, err)
		got, versions = nil, nil
		for line := range strings.Lines(string(text)) {
			var event struct {
				Op            string
				Before, After map[string]any
				Source        struct{ Version string }
			}
			if json.Unmarshal([]byte(line), &event) != nil || event.Op == "" {
				got = append(got, strings.TrimSpace(line))
				continue
			}
			row := event.After
			if row == nil {
				row = event.Before
			}
			for column, value := range row {
				if strings.HasPrefix(column, "step") {
					got = append(got, fmt.Sprintf("%s %v %s=%v", event.Op, row["id"], column, value))
				}
			}
			versions = slices.Compact(append(versions, event.Source.Version))
		}
		if len(got) < len(want) && slices.Equal(got[:len(got)-1], want[:len(got)-1]) {
			return fmt.Errorf("%d of %d changes have landed", len(got), len(want))
		}
		return nil
	})
	for i, change := range got {
		if i >= len(want) || change != want[i] {
			t.Fatalf("change %d is %q, after %q", i, change, got[max(i-5, 0):i])
		}
	}
	if len(versions) != 3 || versions[0] != versions[2] {
		t.Errorf("the changes were captured by %q, want Debezium, Millrace and Debezium", versions)
	}
	t.Logf("%d changes have landed once each", len(got))
}
