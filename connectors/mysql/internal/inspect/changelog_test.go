package inspect

import (
	"maps"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

func TestAMovedOffsetKeepsAllButThePosition(t *testing.T) {
	const queue = `{"Requests":[{"Tables":[{}]}]}`
	current := connect.SourceOffset{"file": "binlog.000009", "pos": 9, "row": 2, "millrace_watermark": 5, "millrace_snapshot": queue}
	moved := (&logPosition{at: position.Position{File: "binlog.000001", Pos: 4}}).Offset(current)
	if want := (connect.SourceOffset{"file": "binlog.000001", "pos": int64(4), "millrace_snapshot": queue}); !maps.Equal(moved, want) {
		t.Errorf("got %v", moved)
	}
	d := &database{}
	if d.Progress(moved) != (connect.SourceProgress{Reloading: true}) || d.Progress(nil) != (connect.SourceProgress{}) ||
		!d.Progress(connect.SourceOffset{"file": "binlog.000001", "pos": int64(4), "snapshot": true}).InSnapshot {
		t.Errorf("got %+v", d.Progress(moved))
	}
}

func TestWhichOffsetsHaveReachedAPosition(t *testing.T) {
	const uuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
	gtids, err := position.ParseGTIDSet(uuid + ":1-5")
	if err != nil {
		t.Fatal(err)
	}
	p := &logPosition{at: position.Position{File: "binlog.000002", Pos: 100, GTIDs: gtids}, serverID: 1}
	for _, c := range []struct {
		offset connect.SourceOffset
		want   bool
	}{
		{nil, false},
		{connect.SourceOffset{"file": "binlog.000002", "pos": int64(99)}, false},
		{connect.SourceOffset{"file": "binlog.000002", "pos": int64(100)}, true},
		{connect.SourceOffset{"file": "binlog.000003", "pos": int64(4), "snapshot": true}, false},
		// After a failover the files are another server's, so the GTIDs decide.
		{connect.SourceOffset{"file": "binlog.000009", "pos": int64(4), "gtids": uuid + ":1-4", "server_id": int64(2)}, false},
		{connect.SourceOffset{"file": "binlog.000001", "pos": int64(4), "gtids": uuid + ":1-6", "server_id": int64(2)}, true},
	} {
		if got, err := p.ReachedBy(c.offset); got != c.want || err != nil {
			t.Errorf("%v: got %t, %v", c.offset, got, err)
		}
	}
}
