//go:build servers || compat

package spelling_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// settingsOf returns a line of a scope and a name for each setting that Kafka's jars and those in a folder define.
func settingsOf(t *testing.T, folder string) (lines []string) {
	t.Helper()
	kafka, err := servers.KafkaJars(t.Context())
	check(t, err)
	classPath := filepath.Join(folder, "*") + string(os.PathListSeparator) + filepath.Join(kafka, "*")
	out, err := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-cp", classPath, "testdata/Settings.java").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "setting debezium database.hostname\n") {
		t.Fatalf("%v\n%s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		if setting, ok := strings.CutPrefix(line, "setting "); ok {
			lines = append(lines, setting)
		}
	}
	return lines
}

func TestNoSettingOfTheJarsIsRefused(t *testing.T) {
	debezium, err := servers.DebeziumJars(t.Context())
	check(t, err)
	checkNoneIsRefused(t, strings.Join(settingsOf(t, debezium), ""))
}
