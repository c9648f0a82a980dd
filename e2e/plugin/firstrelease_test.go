//go:build servers

package plugin_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// firstRelease is the commit whose Go API every later one keeps.
const firstRelease = "228213e"

func TestExampleOfTheFirstReleasePassesUnchanged(t *testing.T) {
	root, err := filepath.Abs("../..")
	check(t, err)
	old := t.TempDir()
	extract := exec.CommandContext(t.Context(), "sh", "-c", `git -C "$1" archive "$2" examples/plugin | tar -x -C "$3"`, "sh", root, firstRelease, old)
	if output, err := extract.CombinedOutput(); err != nil {
		t.Fatalf("cannot read %s, which needs the repository's history: %v\n%s", firstRelease, err, output)
	}
	// Only the workspace file changes: it must point at this checkout, and ask for the Go version that this needs.
	dir := filepath.Join(old, "examples", "plugin")
	workspace, err := os.ReadFile(filepath.Join(example, "go.work"))
	check(t, err)
	workspace = []byte(strings.ReplaceAll(string(workspace), "../..", strconv.Quote(root)))
	check(t, os.WriteFile(filepath.Join(dir, "go.work"), workspace, 0o600))

	// The tests are in package main, so this also compiles and links the program.
	output := goCommand(t, dir, "test", "-count=1", "-v", ".")
	for _, name := range []string{"TestCounterAndAddLength", "TestCsvSink"} {
		if !strings.Contains(output, "--- PASS: "+name) {
			t.Errorf("%s has not run:\n%s", name, output)
		}
	}
}
