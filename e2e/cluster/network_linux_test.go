//go:build servers || compat

package cluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

const isolatedVariable = "MILLRACE_TEST_ISOLATED"

// isolated reports whether the test has a network namespace of its own. If not, it runs the test again in one.
// So the machine's own network stays untouched, and a user who is not root can build a network too.
func isolated(t *testing.T) bool {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		ip(t, "link set lo up")
		check(t, os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
		return true
	}
	// Download these first, since the namespace has no route to the outside.
	_, err := servers.KafkaJars(t.Context())
	check(t, err)
	_, err = servers.DebeziumJars(t.Context())
	check(t, err)
	again := exec.CommandContext(t.Context(), program(t), "-test.v", "-test.run", "^"+t.Name()+"$")
	again.Env = append(os.Environ(), isolatedVariable+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if os.Geteuid() != 0 {
		again.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		again.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	out, err := again.CombinedOutput()
	if again.ProcessState == nil {
		t.Fatalf("cannot make a network namespace; run the test as root, or allow unprivileged user namespaces: %v", err)
	}
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

// ip runs commands of iproute2 in the calling thread's network namespace.
func ip(t *testing.T, commands ...string) {
	t.Helper()
	check(t, runIP(t.Context(), commands...))
}

func runIP(ctx context.Context, commands ...string) error {
	cmd := exec.CommandContext(ctx, "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("the test needs iproute2 and the kernel's veth: ip %q: %w: %s", commands, err, out)
	}
	return nil
}

// machine is a network namespace with a link to the test's. One thread is inside it, and runs the calls.
type machine struct {
	address string
	calls   chan func()
}

// newMachine gives the machine the address 10.0.NUMBER.2, and Kafka at the broker's own loopback address.
func newMachine(t *testing.T, number int) *machine {
	t.Helper()
	m := &machine{address: fmt.Sprintf("10.0.%d.2", number), calls: make(chan func())}
	go func() {
		runtime.LockOSThread() // The thread ends with the goroutine.
		for call := range m.calls {
			call()
		}
	}()
	t.Cleanup(func() { close(m.calls) })
	var thread int
	check(t, m.do(func() error { thread = syscall.Gettid(); return syscall.Unshare(syscall.CLONE_NEWNET) }))
	link, gateway := fmt.Sprint("link", number), fmt.Sprintf("10.0.%d.1", number)
	ip(t, fmt.Sprintf("link add name %s type veth peer name eth0 netns %d", link, thread), "address add "+gateway+"/24 dev "+link, "link set "+link+" up")
	broker := testenv.Kafka(t).Addr
	var listener net.Listener
	check(t, m.do(func() (err error) {
		err = runIP(t.Context(), "link set lo up", "address add "+m.address+"/24 dev eth0", "link set eth0 up", "route add default via "+gateway)
		if err == nil {
			listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", broker)
		}
		return err
	}))
	relay(t, listener, broker)
	return m
}

// do runs call on the machine, where the sockets and processes that it makes stay.
func (m *machine) do(call func() error) error {
	done := make(chan error)
	m.calls <- func() { done <- call() }
	return <-done
}

// relay passes a listener's connections on to a server in the test's own namespace.
func relay(t *testing.T, listener net.Listener, server string) {
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer client.Close()
				upstream, err := new(net.Dialer).DialContext(t.Context(), "tcp", server)
				if err != nil {
					return
				}
				go func() { _, _ = io.Copy(upstream, client); _ = upstream.Close() }()
				_, _ = io.Copy(client, upstream)
			}()
		}
	}()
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
