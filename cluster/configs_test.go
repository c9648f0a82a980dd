package cluster

import (
	"maps"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/state"
)

func TestAPatchChangesTheKeyThatAConnectorWouldRead(t *testing.T) {
	type changes = map[string]*string
	for name, c := range map[string]struct {
		stored  connect.Props
		changes changes
		want    connect.Props
	}{
		"removing another spelling":  {connect.Props{"Topics ": "a", "name": "n"}, changes{"topics": nil}, connect.Props{"name": "n"}},
		"replacing another spelling": {connect.Props{"topics": "a"}, changes{" Topics": new("b")}, connect.Props{" Topics": "b"}},
		"mending a spelling":         {connect.Props{"Topics": "a"}, changes{"Topics": nil, "topics": new("a")}, connect.Props{"topics": "a"}},
		"replacing one of two":       {connect.Props{"db.T": "a", "db.t": "b"}, changes{"db.t": new("c")}, connect.Props{"db.T": "a", "db.t": "c"}},
		"removing one of two":        {connect.Props{"db.T": "a", "db.t": "b"}, changes{"db.t": nil}, connect.Props{"db.T": "a"}},
	} {
		if got := withChanges(c.stored, c.changes); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestNoNewConnectorSharesAnothersOffsets(t *testing.T) {
	snapshot := &state.Snapshot{Connectors: map[string]state.Connector{"orders": {}, "users ": {}}}
	for name, refused := range map[string]bool{"orders ": true, " orders": true, "users": true, "ord ers": false, "items ": false} {
		if err := refuseTwin(snapshot, name); (err != nil) != refused {
			t.Errorf("%q: %v", name, err)
		}
	}
}
