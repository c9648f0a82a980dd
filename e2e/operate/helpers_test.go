//go:build servers && (long || deploy)

package operate

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

const adminPassword = "s3cret"

// checkLogin checks that a worker wants a login, except on the open paths.
func checkLogin(t *testing.T, anonymous servers.REST, open ...string) {
	t.Helper()
	for _, path := range []string{"/health", "/metrics", "/connectors", "/admin/loggers", "/millrace/api/overview"} {
		want := http.StatusUnauthorized
		if slices.Contains(open, path) {
			want = http.StatusOK
		}
		reply, err := anonymous.Do(t.Context(), http.MethodGet, path, nil)
		check(t, err)
		if reply.Status != want {
			t.Errorf("with no login, %s answers %d", path, reply.Status)
		}
	}
}

// run returns what a program prints to standard output.
func run(t *testing.T, environment []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), environment...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", program, err, out, &stderr)
	}
	return string(out)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

// codeBlock returns the first block of a page that contains some text.
func codeBlock(t *testing.T, page, containing string) string {
	t.Helper()
	for _, block := range regexp.MustCompile("(?ms)^```\\w+\n(.*?)^```$").FindAllStringSubmatch(read(t, page), -1) {
		if strings.Contains(block[1], containing) {
			return block[1]
		}
	}
	t.Fatalf("%s has no block with %q", page, containing)
	return ""
}

func differ[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}
