//go:build servers && long

package operate

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func checkRelease(t *testing.T, binary, version string) {
	t.Helper()
	if out := run(t, nil, binary, "--version"); !strings.Contains(out, version) {
		t.Errorf("the version is not %s: %s", version, out)
	}
	kafka := testenv.StartKafka(t, nil)
	checkPipeline(t, testenv.StartWorkerFrom(t, binary, kafka.WorkerProps()), kafka, servers.MySQLPassword)
}

func TestTheArchiveRunsThePipeline(t *testing.T) {
	dir, name := t.TempDir(), "millrace-v9.8.7-"+runtime.GOOS+"-"+runtime.GOARCH
	run(t, nil, "make", "-C", "../..", "dist", "VERSION=v9.8.7", "DIST="+dir, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	run(t, nil, "tar", "-C", dir, "-xzf", filepath.Join(dir, name+".tar.gz"))
	checkRelease(t, filepath.Join(dir, name, "millrace"), "9.8.7")
}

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
	checkRelease(t, filepath.Join(dir, "millrace"), commit)
}
