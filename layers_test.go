package millrace_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/millrace-cdc/millrace"

// Imports point down this list. The runtime and the plugins stand side by side, and meet only in the base.
const (
	programs = iota
	entry
	commands
	runtime
	plugins
	base
)

// layerOf takes a folder for a part of the base unless it is listed, so a new one can import nothing above that.
func layerOf(importPath string) int {
	folder := strings.TrimPrefix(importPath+"/", module+"/")
	for layer, prefixes := range map[int]string{
		programs: "cmd/ examples/ e2e/",
		commands: "internal/cli/ internal/dev/ internal/readiness/ internal/restclient/ internal/warehouse/",
		runtime:  "rest/ cluster/ internal/task/ internal/state/ internal/kafka/ internal/spec/ internal/gossip/ internal/plugins/ internal/logging/",
		plugins:  "connectors/ transforms/ converters/",
	} {
		if slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool { return strings.HasPrefix(folder, prefix) }) {
			return layer
		}
	}
	if folder == "" {
		return entry
	}
	return base
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil || !strings.Contains(string(listing), module+"/cluster ") {
		t.Fatalf("go list: %v\n%s", err, listing)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer, from := paths[0], layerOf(paths[0])
		if strings.HasSuffix(importer, "test") { // Test support may start servers.
			continue
		}
		for _, imported := range paths[1:] {
			isKafkaClient := strings.HasPrefix(imported, "github.com/IBM/sarama") || strings.HasPrefix(imported, "github.com/twmb/franz-go/pkg/k")
			switch to := layerOf(imported); {
			case isKafkaClient && from > commands && importer != module+"/internal/kafka":
				t.Errorf("%s imports %s; only internal/kafka has Kafka clients", importer, imported)
			case strings.HasPrefix(imported, module) && (to < from || from == runtime && to == plugins):
				t.Errorf("%s may not import %s", importer, imported)
			}
		}
	}
}
