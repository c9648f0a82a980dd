package cluster

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

func TestAGapIsShownByItsTaskOrElseByTheConnector(t *testing.T) {
	status := Status{Name: "a sink", Tasks: map[int]state.Status{0: {Trace: new("it failed")}, 1: {}}}
	ofRemovedTask := slices.Repeat([]state.Gap{{Topic: "users", Task: 5}}, maxGapsInTrace+2)
	status.showGaps(append(ofRemovedTask, state.Gap{Topic: "orders", Partition: 3, First: 10, Last: 19, Task: 0}))

	if trace := *status.Tasks[0].Trace; !strings.HasPrefix(trace, "it failed\n\n") || !strings.Contains(trace, "offsets 10 to 19 of orders-3") {
		t.Errorf("the task's trace is %q", trace)
	}
	if trace := *status.Connector.Trace; !strings.Contains(trace, "GET /millrace/connectors/a%20sink/missed lists 2 more") || strings.Contains(trace, "orders") {
		t.Errorf("the connector's trace is %q", trace)
	}
	if trace := status.Tasks[1].Trace; trace != nil {
		t.Errorf("a task without gaps has the trace %q", *trace)
	}
}
