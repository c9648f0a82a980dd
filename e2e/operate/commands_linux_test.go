//go:build servers && long

package operate

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// dailyWork is a worker with the file connectors, and the folder "p" for their files.
type dailyWork struct {
	t      *testing.T
	sh     shell
	kafka  *kfake.Cluster
	worker *testenv.Worker
}

func startDailyWork(t *testing.T) dailyWork {
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "lines"))
	check(t, err)
	t.Cleanup(kafka.Close)
	props := servers.WorkerProperties(kafka.ListenAddrs()[0], "daily")
	props["millrace.file.connectors.enable"], props["offset.flush.interval.ms"] = "true", "200"
	props["config.providers"], props["config.providers.env.class"] = "env", "EnvVarConfigProvider"
	worker := testenv.StartWorker(t, props, "MILLRACE_SECRET_KNOWN="+adminPassword)
	d := dailyWork{t, shell{t, t.TempDir(), worker.URL}, kafka, worker}
	check(t, os.Mkdir(d.path("p"), 0o700))
	write(t, d.path("in"), "one\n")
	var lines []string
	for key, value := range props {
		lines = append(lines, key+"="+value)
	}
	write(t, d.path("worker.properties"), strings.Join(lines, "\n"))
	d.writeSource("")
	d.writeSink("archive", "out")
	return d
}

func (d dailyWork) path(name string) string { return filepath.Join(d.sh.dir, name) }

func (d dailyWork) writeSource(more string) {
	write(d.t, d.path("p/reader.json"), fmt.Sprintf("{\"connector.class\": \"FileStreamSource\", \"topic\": \"lines\", \"file\": %q%s}", d.path("in"), more))
}

func (d dailyWork) writeSink(name, file string) {
	write(d.t, d.path("p/"+name+".json"), fmt.Sprintf(`{"config": {"connector.class": "FileStreamSink", "topics": "lines", "file": %q}}`, d.path(file)))
}

func (d dailyWork) connector(name string) (c consoleapi.Connector) {
	d.worker.Call(d.t, http.MethodGet, consoleapi.ConnectorPath+"?connector="+name, nil, &c)
	return c
}

func TestApply(t *testing.T) {
	d := startDailyWork(t)
	sh := d.sh
	d.writeSource(",\n\"batch.sise\": 5")
	sh.expect("apply p", 1, "nothing was changed", "reader.json:2: batch.sise", "did you mean batch.size")
	d.writeSource("")
	sh.expect("apply p --dry-run", 0, "+ create source reader", "+ create sink archive", "dry run")
	sh.expect("apply p", 0, "Created reader. Created archive. Running: archive, reader.")

	before, starts := d.connector("reader"), strings.Count(d.worker.Log(), "connector=reader")
	sh.expect("apply p --prune", 0, "Unchanged: archive, reader. Running")
	check(t, differ("the version", d.connector("reader").Summary.Version, before.Summary.Version))
	check(t, differ("the lines in the log", strings.Count(d.worker.Log(), "connector=reader"), max(starts, 1)))

	sh.expect("pause reader", 0, "reader is paused")
	d.writeSource(`, "batch.size": 5`)
	sh.expect("apply p", 0, "+ batch.size = 5", "Updated reader. Paused: reader.")

	// Someone edits the sink while apply waits for an answer.
	d.writeSource(`, "batch.size": 6`)
	d.writeSink("archive", "other")
	d.worker.CreateConnector(t, "stray", map[string]string{"connector.class": "FileStreamSink", "topics": "lines", "file": d.path("stray")})
	sh.expect("apply p --prune", 1, "- remove sink stray", "add --yes")
	asking := sh.startOnTerminal("apply p --prune").await("remove 1 connector? [y/N]")
	d.worker.Call(t, http.MethodPatch, "/connectors/archive/config", map[string]string{"owner": "someone"}, nil)
	asking.answer("y").expect(1, "Updated reader.", "cannot update archive", "1 of 3 changes made")
	check(t, differ("the other edit", d.connector("archive").Config["owner"], "someone"))
	sh.expect("apply p --prune --yes", 0, "- owner = someone", "Unchanged: reader. Updated archive. Removed stray.")

	d.writeSink("archive", "absent/out")
	sh.expect("apply p", 1, "archive: failed", "no such file", "Failed: archive.", "archive did not come up")
	d.writeSink("archive", "out")
	sh.expect("apply p", 0, "Running: archive.")
}

func TestApplyFillsInSecrets(t *testing.T) {
	d := startDailyWork(t)
	sh := d.sh
	const apply, variable = "apply p/reader.json --wait 0s", "MILLRACE_SECRET_A=" + adminPassword
	d.writeSource(`, "a.password": "${env:OTHER}"`)
	sh.expect("OTHER=1 "+apply, 1, "a.password: the worker cannot fill in its placeholder")

	const secrets = `, "a.password": "${env:MILLRACE_SECRET_A}", "b.password": "${env:MILLRACE_SECRET_KNOWN}"`
	d.writeSource(secrets)
	sh.expect("MILLRACE_SECRET_A= "+apply, 1, "set MILLRACE_SECRET_A")
	sh.startOnTerminal(apply).await("The worker lacks MILLRACE_SECRET_A.").answer(adminPassword).expect(0, "Created reader.")
	sh.expect(variable+" MILLRACE_SECRET_KNOWN=other "+apply, 0, "The worker lacks MILLRACE_SECRET_A", "Unchanged: reader.")
	sh.startOnTerminal(apply).expect(0, "The stored secrets of reader stay", "Unchanged: reader.")
	sh.expect(variable+"2 "+apply, 0, "~ a.password: the secret changes", "Updated reader.")

	d.writeSource(secrets + `, "a.host": "elsewhere.invalid"`)
	sh.expect(apply, 1, "set MILLRACE_SECRET_A", "not used with another address")
	d.writeSource(`, "batch.size": "${env:MILLRACE_SECRET_A}"`)
	sh.expect(variable+" "+apply, 1, "reader.json:1: batch.size")
}

func TestStatusAndTheShortCommands(t *testing.T) {
	d := startDailyWork(t)
	sh := d.sh
	d.writeSink("broken", "later/out")
	sh.expect("apply p", 1, "Created broken.")
	sh.eventually("status", 1, "3 connectors (1 failed, 2 ok) broken: failed", "no such file", "millrace restart broken", "PIPELINE", "trouble with broken")
	sh.expect("status reader", 0, "reader, a source", "State ok")
	check(t, os.Mkdir(d.path("later"), 0o700))
	sh.expect("restart broken", 0, "broken is restarting")
	sh.eventually("status", 0, "(3 ok)")
	var report struct{ OK bool }
	check(t, json.Unmarshal([]byte(sh.expect("status --json", 0, `"name":"broken"`)), &report))
	check(t, differ("ok", report.OK, true))

	sh.expect("stop archive raeder", 1, "no connector raeder; did you mean reader?")
	check(t, differ("the target", d.connector("archive").Summary.Target, consoleapi.TargetRunning))
	testenv.Eventually(t, func() error { return differ("the copies", strings.Count(read(t, d.path("out")), "one"), 1) })
	sh.expect("stop archive reader", 0)
	sh.eventually("status", 0, "(1 ok, 2 stopped)")
	sh.expect("resume archive reader", 0)
	sh.expect("reset reader --yes", 0)
	testenv.Eventually(t, func() error { return differ("the copies", strings.Count(read(t, d.path("out")), "one"), 2) })
	const rewind = "rewind archive --worker worker.properties --yes --to "
	sh.expect(rewind+"other:0:1", 1, "does not read the topic other")
	sh.expect(rewind+"lines:0:1", 0, "offset 1")
	testenv.Eventually(t, func() error { return differ("the copies", strings.Count(read(t, d.path("out")), "one"), 3) })
	sh.expect("reload archive shop.orders", 1, "archive is a sink")
	check(t, differ("the completions", strings.Fields(sh.expect("__complete pause archive b", 0))[0], "broken"))

	sh.expect("remove broken", 1, "add --yes")
	sh.startOnTerminal("remove broken").await("Remove broken?").answer("n").expect(1, "nothing was changed")
	sh.startOnTerminal("remove broken").await("Remove broken?").answer("y").expect(0, "broken is removed")

	watch := sh.start("status --watch").await("2 connectors (2 ok)")
	d.worker.Kill(t)
	watch.await("(2 ok)", "Nothing is known", "cannot reach the cluster")
	sh.expect("status --json", 1, `{"ok":false,"error":"cannot reach the cluster`)
	d.worker.Restart(t)
	watch.await("Nothing is known", "(2 ok)")
	d.kafka.Close()
	watch.await("Nothing is known", "(2 ok)", "(2 unknown)", "Kafka does not answer")
	sh.expect("status", 1, "cannot reach Kafka")
	sh.expect("pause reader", 1, "cannot reach Kafka")
	check(t, watch.cmd.Process.Signal(os.Interrupt))
	watch.expect(0)
	d.worker.Kill(t) // It could not end cleanly without Kafka.
}
