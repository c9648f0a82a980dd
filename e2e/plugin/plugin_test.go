//go:build servers

// Package plugin_test builds examples/plugin, a module of its own, and runs it.
package plugin_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

const example = "../../examples/plugin"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// goCommand runs the go tool in dir. It builds with the flags of this test, so that the build cache already has the packages.
func goCommand(t *testing.T, dir, verb string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", append([]string{verb, "-buildvcs=false", fmt.Sprint("-race=", testenv.Race())}, args...)...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", verb, err, output)
	}
	return string(output)
}

func TestExamplePassesTheContractSuite(t *testing.T) { goCommand(t, example, "test", "-count=1", ".") }

func TestExampleRuns(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "millrace-plugin")
	goCommand(t, example, "build", "-o", binary, ".")
	dev, err := servers.StartDev(t.Context(), binary, "unused")
	check(t, err)
	defer dev.Close()
	for _, name := range []string{"source.json", "sink.json"} {
		body, err := os.ReadFile(filepath.Join(example, name))
		check(t, err)
		check(t, dev.Call(t.Context(), http.MethodPost, "/connectors", json.RawMessage(body), nil))
	}
	awaitRows(t, dev, 100)

	// A new task goes on from the offset, and so repeats no row.
	check(t, dev.Call(t.Context(), http.MethodPatch, "/connectors/counter/config", map[string]string{"limit": "150"}, nil))
	awaitRows(t, dev, 150)

	err = dev.Call(t.Context(), http.MethodPut, "/connectors/file/config", map[string]string{"connector.class": "FileStreamSource"}, nil)
	if err == nil || !strings.Contains(err.Error(), "no such plugin") {
		t.Errorf("the file connectors should be off by default; got %v", err)
	}
	check(t, dev.Terminate())
}

func awaitRows(t *testing.T, dev *servers.Dev, count int) {
	t.Helper()
	var want strings.Builder
	for n := 1; n <= count; n++ {
		label := fmt.Sprint("number ", n)
		fmt.Fprintf(&want, "%d,%s,%d\n", n, label, len(label))
	}
	testenv.Eventually(t, func() error {
		if got, err := os.ReadFile(filepath.Join(dev.Dir, "counts.csv")); string(got) != want.String() {
			return errors.Join(err, fmt.Errorf("want %d rows, got:\n%s\n%s", count, got, dev.LogTail()))
		}
		return nil
	})
}
