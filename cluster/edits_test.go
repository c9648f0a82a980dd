package cluster

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

func TestNoNewConnectorSharesAnothersOffsets(t *testing.T) {
	snapshot := &state.Snapshot{Connectors: map[string]state.Connector{"orders": {}, "users ": {}}}
	for name, refused := range map[string]bool{"orders ": true, " orders": true, "users": true, "ord ers": false, "items ": false} {
		if err := refuseSimilarName(snapshot, name); (err != nil) != refused {
			t.Errorf("%q: %v", name, err)
		}
	}
}
