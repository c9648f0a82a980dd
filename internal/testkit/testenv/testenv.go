// Package testenv gives tests real servers, and fails the test when one cannot be installed or started.
//
// A test file that uses it carries the build tag "servers", and its package has
//
//	func TestMain(m *testing.M) { testenv.Main(m) }
//
// Kafka and MinIO return servers that all tests of the package share, so name things with Unique. Each Start function
// returns a server that ends with the test, and shows the end of its log if the test failed.
//
// It supports the project's own tests, and its API may change in any release.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// Timeout is how long a wait may take. It is generous, because only a failing test waits that long.
const Timeout = 90 * time.Second

// shared is what lives as long as the test binary. Package testing offers no way to hand it from TestMain to a test.
var shared struct {
	inMain atomic.Bool
	names  atomic.Int64
	kafka  lazy[*servers.Kafka]
	minio  lazy[*servers.MinIO]
	binary lazy[string]
}

// lazy is a value that is made on first use and released by Main.
type lazy[T any] struct {
	once    sync.Once
	value   T
	err     error
	release func(T) error
}

func (l *lazy[T]) get(t testing.TB, create func() (T, error), release func(T) error) T {
	t.Helper()
	if !shared.inMain.Load() {
		t.Fatal("this package needs: func TestMain(m *testing.M) { testenv.Main(m) }")
	}
	l.once.Do(func() {
		l.value, l.err = create()
		if l.err == nil {
			l.release = release
		}
	})
	check(t, l.err)
	return l.value
}

func (l *lazy[T]) close() error {
	if l.release == nil {
		return nil
	}
	return l.release(l.value)
}

// Main runs the tests, stops the shared servers and exits.
func Main(m *testing.M) {
	shared.inMain.Store(true)
	code := m.Run()
	if err := errors.Join(shared.kafka.close(), shared.minio.close(), shared.binary.close()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// Unique returns prefix-N, with an N that no other call in this test binary gets.
func Unique(prefix string) string {
	return prefix + "-" + strconv.FormatInt(shared.names.Add(1), 10)
}

// Eventually calls condition until it returns nil, and fails the test with its last error after Timeout.
func Eventually(t testing.TB, condition func() error) {
	t.Helper()
	Within(t, Timeout, condition)
}

// Within is Eventually with a deadline of the caller's.
func Within(t testing.TB, timeout time.Duration, condition func() error) {
	t.Helper()
	check(t, servers.Poll(t.Context(), timeout, condition))
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) int {
	t.Helper()
	ports, err := servers.FreePorts(t.Context(), 1)
	check(t, err)
	return ports[0]
}

// JavaClasspath returns a class path with the jars of Kafka, Connect and Debezium, for `java -cp PATH Program.java`.
func JavaClasspath(t testing.TB) string {
	t.Helper()
	path, err := servers.JavaClasspath(t.Context())
	check(t, err)
	return path
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
