//go:build servers || compat

package cluster

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// isolated is [testenv.Isolated] for a test that runs Kafka, or Java's worker.
func isolated(t *testing.T) bool {
	t.Helper()
	_, err := servers.KafkaJars(t.Context())
	check(t, err)
	_, err = servers.DebeziumJars(t.Context())
	check(t, err)
	return testenv.Isolated(t)
}

// machine reaches the shared broker, and runs workers.
type machine struct {
	address string
	do      func(call func() error) error
}

func newMachine(t *testing.T, number int) *machine {
	t.Helper()
	m := testenv.NewMachine(t, number, testenv.Kafka(t).Addr)
	return &machine{address: m.Address, do: m.Do}
}

// calling returns a client on the machine for the worker at an address. headers are names and values, and may name the Host.
func (m *machine) calling(address string, headers ...string) servers.REST {
	transport := &http.Transport{DialContext: func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		err = m.do(func() error { conn, err = new(net.Dialer).DialContext(ctx, network, address); return err })
		return conn, err
	}}
	return servers.REST{URL: "http://" + address + ":8083", Client: &http.Client{Transport: withHeaders{transport, with(props{}, headers...)}}}
}

type withHeaders struct {
	next    http.RoundTripper
	headers props
}

func (w withHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range w.headers {
		r.Header.Set(name, value)
	}
	r.Host = w.headers["Host"]
	return w.next.RoundTrip(r)
}

// start runs the program on the machine until its REST API is healthy, and returns a function that reads its log.
func (m *machine) start(t *testing.T, args ...string) (log func() string) {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	defer output.Close()
	cmd := exec.CommandContext(t.Context(), program(t), args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, m.do(cmd.Start))
	log = func() string {
		text, _ := os.ReadFile(output.Name()) // An empty log fails the test that needs it.
		return string(text)
	}
	t.Cleanup(func() {
		_ = cmd.Wait() // The test's context has killed it.
		if t.Failed() || strings.Contains(log(), "DATA RACE") {
			t.Errorf("the log of %s:\n%s", m.address, log())
		}
	})
	testenv.Eventually(t, func() error { return m.calling("127.0.0.1").Call(t.Context(), http.MethodGet, "/health", nil, nil) })
	return log
}

// startWorker adds no listener, so the worker has the default one.
func (m *machine) startWorker(t *testing.T, group props) (log func() string) {
	t.Helper()
	return m.start(t, "worker", writeProperties(t, group))
}

// checkSharedWork has a follower create connectors, so that each worker owns some, and then restarts each through each worker.
func checkSharedWork(t *testing.T, leader, follower servers.REST) {
	t.Helper()
	topic, owners := testenv.Unique("lines"), map[string]bool{}
	testenv.Kafka(t).CreateTopic(t, topic, 1)
	for i := range 2 {
		name := "shared" + strconv.Itoa(i)
		expect(t, follower, 201, http.MethodPut, "/connectors/"+name+"/config", props{"connector.class": fileSink, "topics": topic, "file": os.DevNull})
		testenv.Eventually(t, func() error {
			status, err := follower.Status(t.Context(), name)
			if err != nil {
				return err
			}
			owners[status.Connector.WorkerID] = true
			return status.TasksAre("RUNNING")
		})
		for _, via := range []servers.REST{leader, follower} {
			expect(t, via, 204, http.MethodPost, "/connectors/"+name+"/restart", nil)
		}
	}
	check(t, differ("the workers that own a connector", len(owners), 2))
}
