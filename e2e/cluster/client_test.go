//go:build compat

package cluster

import (
	"os/exec"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

func TestAPublishedClientDrivesAConnectorThroughAFollower(t *testing.T) {
	python, err := servers.ConnectClientPython(t.Context())
	check(t, err)
	group := newGroup(t)
	startWorker(t, group)
	follower := startWorker(t, group)
	if out, err := exec.CommandContext(t.Context(), python, "testdata/client_lifecycle.py", follower.URL, t.TempDir()).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	awaitValues(t, reader(t, "driven-lines"), "one")
}
