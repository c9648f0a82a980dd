package testenv

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// process controls a server on behalf of a test.
type process struct{ p *servers.Process }

// own makes a server end with the test, and shows the end of its log if the test failed.
func own(t testing.TB, p *servers.Process) process {
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.LogTail())
		}
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return process{p}
}

// Kill sends SIGKILL and waits for the server to end.
func (s process) Kill(t testing.TB) {
	t.Helper()
	t.Logf("kill -9 %d", s.p.PID())
	s.p.Kill()
}

// Terminate sends SIGTERM and waits. The test fails unless the server ends cleanly.
func (s process) Terminate(t testing.TB) {
	t.Helper()
	check(t, s.p.Terminate())
}

// Freeze suspends the server, as a long pause of its machine would, until thaw is called.
func (s process) Freeze(t testing.TB) (thaw func()) {
	t.Helper()
	check(t, syscall.Kill(s.p.PID(), syscall.SIGSTOP))
	return func() { check(t, syscall.Kill(s.p.PID(), syscall.SIGCONT)) }
}

// Restart kills the server if it is running, starts it on the same ports and data, and waits until it is ready.
func (s process) Restart(t testing.TB) {
	t.Helper()
	check(t, s.p.Restart(t.Context()))
}

// Log returns all that the server has printed.
func (s process) Log() string { return s.p.Log() }

// AwaitLog waits until the server has printed text.
func (s process) AwaitLog(t testing.TB, text string) {
	t.Helper()
	Eventually(t, func() error {
		if !strings.Contains(s.Log(), text) {
			return fmt.Errorf("the log does not say %q", text)
		}
		return nil
	})
}

// PID returns the id of the server's latest process.
func (s process) PID() int { return s.p.PID() }
