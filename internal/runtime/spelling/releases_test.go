//go:build compat

package spelling_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

var record = flag.Bool("record", false, "store the names of the jars' settings")

func TestTheRecordedSettingsAreThoseOfTheJars(t *testing.T) {
	var lines []string
	add := func(folder string, err error) {
		check(t, err)
		lines = append(lines, settingsOf(t, folder)...)
	}
	add(servers.DebeziumJars(t.Context()))
	add(servers.DebeziumMariaDBJars(t.Context()))
	for _, version := range []string{"0.10.0.Final", "1.4.2.Final", "1.9.8.Final", "2.7.4.Final"} {
		add(servers.OldDebeziumJars(t.Context(), version))
	}
	slices.Sort(lines)
	want := "# Each line is a scope and a setting that Java's jars define there. `make compat-plugins RECORD=1` writes this file.\n" +
		strings.Join(slices.Compact(lines), "")
	if *record {
		check(t, os.WriteFile("jars.txt", []byte(want), 0o644))
	}
	if got, _ := os.ReadFile("jars.txt"); string(got) != want {
		t.Error("jars.txt is stale; run make compat-plugins RECORD=1")
	}
}
