//go:build compat || (servers && long)

package migrate

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type props = connect.Props

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shell runs commands in a folder, with millrace in its PATH.
type shell struct{ dir, binary string }

// newShell makes a folder that has the workers' properties as connect-distributed.properties.
func newShell(t *testing.T, worker props) shell {
	s := shell{t.TempDir(), testenv.Binary(t)}
	var text strings.Builder
	for key, value := range worker {
		fmt.Fprintf(&text, "%s=%s\r\n", key, value)
	}
	check(t, os.WriteFile(filepath.Join(s.dir, "connect-distributed.properties"), []byte(text.String()), 0o600))
	return s
}

// process is a command that has been started.
type process struct {
	cmd    *exec.Cmd
	output string
}

// start answers yes to any question.
func (s shell) start(t *testing.T, line string) process {
	t.Helper()
	p := process{exec.CommandContext(t.Context(), "bash", "-c", "exec "+line), filepath.Join(t.TempDir(), "output")}
	file, err := os.Create(p.output)
	check(t, err)
	defer file.Close()
	p.cmd.Dir, p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = s.dir, strings.NewReader("y\n"), file, file
	p.cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(s.binary)+":"+os.Getenv("PATH"))
	check(t, p.cmd.Start())
	return p
}

func (p process) text() string {
	text, _ := os.ReadFile(p.output)
	return string(text)
}

func (p process) await(t *testing.T, text string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if !strings.Contains(p.text(), text) {
			return fmt.Errorf("%s has not printed %q:\n%s", p.cmd, text, p.text())
		}
		return nil
	})
}

// expect waits for the end. Each pattern must match the output.
func (p process) expect(t *testing.T, status int, patterns ...string) string {
	t.Helper()
	_ = p.cmd.Wait()
	t.Logf("%s\n%s", p.cmd, p.text())
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		t.Errorf("the exit status is %d, want %d", got, status)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(p.text()) {
			t.Errorf("the output lacks %s", pattern)
		}
	}
	return p.text()
}

func compareLine(connector, address, flags string) string {
	return fmt.Sprintf("millrace compare %s --url %s --worker connect-distributed.properties %s", connector, address, flags)
}

var serverIDs = 5400

func sourceConfig(db *testenv.MySQLServer, kafka *testenv.KafkaServer, name string) props {
	serverIDs++
	return props{
		"name": name, "connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": name, "database.include.list": "shop",
		"database.hostname": db.Host, "database.port": strconv.Itoa(db.Port), "database.user": db.User, "database.password": db.Password,
		"database.server.id":                  strconv.Itoa(serverIDs),
		"schema.history.internal.kafka.topic": name + "-history", "schema.history.internal.kafka.bootstrap.servers": kafka.Addr,
	}
}

// awaitCommit waits until a source has committed an offset after its snapshot.
func awaitCommit(t *testing.T, w *testenv.Worker, connector string) {
	t.Helper()
	testenv.Within(t, 3*testenv.Timeout, func() error {
		w.RequireNoFailure(t, connector)
		var reply struct {
			Offsets []struct{ Offset map[string]any }
		}
		err := w.REST.Call(t.Context(), http.MethodGet, "/connectors/"+connector+"/offsets", nil, &reply)
		if err == nil && (len(reply.Offsets) == 0 || reply.Offsets[0].Offset["snapshot"] != nil && reply.Offsets[0].Offset["snapshot_completed"] != true) {
			err = fmt.Errorf("the offsets of %s are %v", connector, reply)
		}
		return err
	})
}

// showing returns the URL of a stand-in for the worker, which shows another config for every connector. So compare runs that config.
func showing(t *testing.T, w *testenv.Worker, config props) string {
	target, err := url.Parse(w.URL)
	check(t, err)
	routes := http.NewServeMux()
	routes.Handle("GET /", httputil.NewSingleHostReverseProxy(target))
	routes.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("compare has sent %s %s", r.Method, r.URL) })
	routes.HandleFunc("GET /connectors/{name}/config", func(out http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(out).Encode(config) })
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server.URL
}
