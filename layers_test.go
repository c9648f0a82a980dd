package millrace_test

import (
	"os/exec"
	"strings"
	"testing"
)

const module = "github.com/millrace-cdc/millrace"

// A package may import its own layer and the layers after it.
// The runtime and the plugins stand side by side, and meet only in the base.
type layer int

const (
	programs layer = iota
	entry
	commands
	runtime
	plugins
	base
)

// layerOf reads the layer from the start of the path, so a new package needs no entry here.
func layerOf(importPath string) layer {
	folder := strings.TrimPrefix(importPath+"/", module+"/")
	top, below, _ := strings.Cut(folder, "/")
	group, _, _ := strings.Cut(below, "/")
	switch {
	case top == "":
		return entry
	case top == "rest", top == "cluster", top == "internal" && (group == "runtime" || group == "kafka"):
		return runtime
	case top == "connectors", top == "transforms", top == "converters":
		return plugins
	case top == "internal" && group == "command":
		return commands
	case top == "connect", top == "internal" && group != "testkit":
		return base
	}
	return programs
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil || !strings.Contains(string(listing), module+"/cluster ") {
		t.Fatalf("go list: %v\n%s", err, listing)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer := paths[0]
		if strings.HasSuffix(importer, "test") { // Test support may start servers.
			continue
		}
		for _, imported := range paths[1:] {
			if rule := brokenRule(importer, imported); rule != "" {
				t.Errorf("%s imports %s: %s", importer, imported, rule)
			}
		}
	}
}

func brokenRule(importer, imported string) string {
	within := func(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }
	from, to := layerOf(importer), layerOf(imported)
	switch {
	case within(imported, "github.com/IBM/sarama"), within(imported, "github.com/twmb/franz-go") && !strings.HasSuffix(imported, "/sr"):
		if from > commands && !within(importer, module+"/internal/kafka") {
			return "only internal/kafka has Kafka clients"
		}
	case !within(imported, module):
	case to < from:
		return "imports point down the layers"
	case from == runtime && to == plugins:
		return "the runtime knows plugins only through package connect"
	case from > commands && within(importer, module+"/internal") && !within(imported, module+"/internal") && !within(imported, module+"/connect"):
		return "of internal, only command and testkit import the top-level packages"
	}
	return ""
}

// The race detector needs cgo, so the other tests would pass with a library that the static binary cannot hold.
func TestTheBinaryNeedsNoCgo(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}`, "./cmd/millrace")
	list.Env = append(list.Environ(), "CGO_ENABLED=1")
	if listing, err := list.CombinedOutput(); err != nil || len(listing) > 0 {
		t.Fatalf("these packages use cgo (%v):\n%s", err, listing)
	}
}
