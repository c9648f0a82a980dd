//go:build long

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func TestAConnectorSaysWhyItHasNoTasks(t *testing.T) {
	c := newTestCluster(t)
	leader, _ := c.start(t, "a:1")
	c.start(t, "b:1")
	c.isLeaderUnreachable.Store(true)
	names := []string{"c", "d"} // One of them runs on the follower.
	for _, name := range names {
		_, err := leader.Configs.Create(t.Context(), name, idleConfig.With(connect.Props{"name": name}), "")
		must(t, err)
	}
	observe := func() string {
		tasks, warnings := 0, 0
		for _, name := range names {
			status, _ := leader.Statuses.Status(name)
			tasks += len(status.Tasks)
			if trace := status.Connector.Trace; trace != nil && strings.Contains(*trace, "does not store their configs: no route") {
				warnings++
			}
		}
		return fmt.Sprint(tasks, " tasks, ", warnings, " warnings")
	}
	await(t, "1 tasks, 1 warnings", observe)
	c.isLeaderUnreachable.Store(false)
	await(t, "2 tasks, 0 warnings", observe)
}
