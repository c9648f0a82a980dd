//go:build servers

// Package plugin_test builds examples/plugin, a module of its own, and runs it.
package plugin_test

import (
	"fmt"
	"os/exec"
	"testing"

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
