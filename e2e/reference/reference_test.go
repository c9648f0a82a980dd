// Package reference_test checks the manual: its links, the commands of its tutorial, and docs/reference/settings,
// which it writes from the settings that the code declares.
package reference_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/connectors/file"
)

const folder = "../../docs/reference/settings"

var update = flag.Bool("update", false, "rewrite docs/reference/settings")

func builtIn() []connect.Plugin { return slices.Concat(millrace.Plugins(), file.Plugins()) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPagesAreCurrent(t *testing.T) {
	want := pages(t)
	if *update {
		check(t, os.RemoveAll(folder))
		check(t, os.Mkdir(folder, 0o755))
		for name, text := range want {
			check(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644))
		}
	}
	for name, text := range want {
		if got, _ := os.ReadFile(filepath.Join(folder, name)); string(got) != text {
			t.Errorf("docs/reference/settings/%s is stale; run make reference", name)
		}
	}
	files, err := os.ReadDir(folder)
	check(t, err)
	for _, file := range files {
		if want[file.Name()] == "" {
			t.Errorf("docs/reference/settings/%s describes nothing; run make reference", file.Name())
		}
	}
}

func TestDeclarationsAreSound(t *testing.T) {
	for _, plugin := range builtIn() {
		if err := connecttest.CheckPlugin(plugin); err != nil {
			t.Error(err)
		}
	}
}
