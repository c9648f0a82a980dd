package testenv

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const isolatedVariable = "MILLRACE_TEST_ISOLATED"

// Isolated reports whether the test has a network namespace of its own. If not, it runs the test again in one, through
// the wrapper command if there is one. So the machine's own network stays untouched, and a user who is not root can build a
// network too. The namespace has no route to the outside, so install programs first.
func Isolated(t *testing.T, wrapper ...string) bool {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		check(t, runIP(t.Context(), "link set lo up"))
		check(t, os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
		return true
	}
	self, err := os.Executable()
	check(t, err)
	command := slices.Concat(wrapper, []string{self, "-test.v", "-test.run", "^" + t.Name() + "$"})
	again := exec.CommandContext(t.Context(), command[0], command[1:]...)
	again.Env = append(os.Environ(), isolatedVariable+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		again.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		again.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	runtime.LockOSThread() // The parent-death signal comes when the thread that forked ends.
	defer runtime.UnlockOSThread()
	out, err := again.CombinedOutput()
	if again.ProcessState == nil {
		t.Fatalf("cannot make a network namespace; run the test as root, or allow unprivileged user namespaces: %v", err)
	}
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

// runIP runs commands of iproute2 in the calling thread's network namespace.
func runIP(ctx context.Context, commands ...string) error {
	cmd := exec.CommandContext(ctx, "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("the test needs iproute2 and the kernel's veth: ip %q: %w: %s", commands, err, out)
	}
	return nil
}

// Machine is a network namespace with a link to that of an [Isolated] test. One thread is inside it, and runs the calls.
type Machine struct {
	Address string
	// Namespace is the path by which a container joins the network.
	Namespace string

	calls chan func()
}

// NewMachine gives the machine the address 10.0.NUMBER.2, and the test's servers at their own loopback addresses.
func NewMachine(t testing.TB, number int, serverAddrs ...string) *Machine {
	t.Helper()
	m := &Machine{Address: fmt.Sprintf("10.0.%d.2", number), calls: make(chan func())}
	go func() {
		runtime.LockOSThread() // The thread ends with the goroutine.
		for call := range m.calls {
			call()
		}
	}()
	t.Cleanup(func() { close(m.calls) })
	var thread int
	check(t, m.Do(func() error { thread = syscall.Gettid(); return syscall.Unshare(syscall.CLONE_NEWNET) }))
	m.Namespace = fmt.Sprintf("/proc/%d/ns/net", thread)
	link, gateway := fmt.Sprint("link", number), fmt.Sprintf("10.0.%d.1", number)
	check(t, runIP(t.Context(), fmt.Sprintf("link add name %s type veth peer name eth0 netns %d", link, thread),
		"address add "+gateway+"/24 dev "+link, "link set "+link+" up"))
	check(t, m.Do(func() error {
		return runIP(t.Context(), "link set lo up", "address add "+m.Address+"/24 dev eth0", "link set eth0 up", "route add default via "+gateway)
	}))
	for _, server := range serverAddrs {
		var listener net.Listener
		check(t, m.Do(func() (err error) {
			listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", server)
			return err
		}))
		Forward(t, listener, server)
	}
	return m
}

// Do runs call on the machine, where the sockets and processes that it makes stay.
func (m *Machine) Do(call func() error) error {
	done := make(chan error)
	m.calls <- func() { done <- call() }
	return <-done
}

// Forward passes a listener's connections on to a server in the test's own namespace, until the test ends.
func Forward(t testing.TB, listener net.Listener, serverAddr string) {
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer client.Close()
				upstream, err := new(net.Dialer).DialContext(t.Context(), "tcp", serverAddr)
				if err != nil {
					return
				}
				go func() { _, _ = io.Copy(upstream, client); _ = upstream.Close() }()
				_, _ = io.Copy(client, upstream)
			}()
		}
	}()
}
