//go:build servers && long

package operate

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// TestGoInstallRunsThePipeline installs the latest commit, not the work tree.
func TestGoInstallRunsThePipeline(t *testing.T) {
	const module = "github.com/millrace-cdc/millrace"
	root, err := filepath.Abs("../..")
	check(t, err)
	dir, commit := t.TempDir(), strings.TrimSpace(run(t, nil, "git", "rev-parse", "--short=12", "HEAD"))
	run(t, []string{
		"GOBIN=" + dir, "GOPRIVATE=" + module, "GIT_CONFIG_COUNT=1", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_KEY_0=url.file://" + root + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", module+"/cmd/millrace@"+commit)
	binary := filepath.Join(dir, "millrace")
	if out := run(t, nil, binary, "--version"); !strings.Contains(out, commit) {
		t.Errorf("the version is not %s: %s", commit, out)
	}
	kafka := testenv.StartKafka(t, nil)
	startPipeline(t, kafka.Addr, "mysql").run(t, testenv.StartWorkerFrom(t, binary, kafka.WorkerProps()).REST)
}
