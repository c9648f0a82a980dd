package rewind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
)

// fakeLog is a source's log whose offsets have a member snapshot during the first snapshot.
type fakeLog struct{ connect.ChangeLog }

func (fakeLog) Partition() connect.SourcePartition { return connect.SourcePartition{"server": "east"} }

func (fakeLog) Progress(offset connect.SourceOffset) connect.SourceProgress {
	return connect.SourceProgress{InSnapshot: offset["snapshot"] == true}
}

// fakePosition keeps all of an offset but its pos.
type fakePosition struct{ connect.LogPosition }

func (fakePosition) Offset(current connect.SourceOffset) connect.SourceOffset {
	moved := connect.SourceOffset{}
	maps.Copy(moved, current)
	moved["pos"] = 4
	return moved
}

// fakeSource is a source whose status shows each of states in turn, and which commits last as it stops.
type fakeSource struct {
	states       []string
	offset, last connect.SourceOffset
	// requests are those that change anything.
	requests string
}

func (f *fakeSource) Call(_ context.Context, method, path string, body, out any) error {
	var reply any
	switch request := method + " " + strings.TrimPrefix(path, "/connectors/c"); request {
	case "GET /status":
		reply = map[string]any{"connector": map[string]string{"state": f.states[0]}}
		f.states = f.states[min(1, len(f.states)-1):]
	case "GET /offsets":
		reply = map[string]any{"offsets": []any{map[string]any{"partition": fakeLog{}.Partition(), "offset": f.offset}}}
	case "PUT /stop":
		f.states, f.offset = []string{"STOPPED"}, f.last
		fallthrough
	default:
		if body != nil {
			request += fmt.Sprint(body)
		}
		f.requests += request + ";"
		return nil
	}
	text, err := json.Marshal(reply)
	return errors.Join(err, json.Unmarshal(text, out))
}

// rewindAgainst moves a [fakeSource], and returns its requests.
func rewindAgainst(t *testing.T, last connect.SourceOffset, states ...string) (requests string, err error) {
	t.Helper()
	source := &fakeSource{states: states, offset: connect.SourceOffset{"file": "binlog.000001", "pos": 4}, last: last}
	r := &Rewinder{Connector: connectapi.Connector{API: source, Name: "c"}, Out: io.Discard}
	err = r.CarryOut(t.Context(), r.moveSource(fakeLog{}, fakePosition{}))
	return source.requests, err
}

func TestARewindKeepsWhatTheSourceCommitsAsItStops(t *testing.T) {
	requests, err := rewindAgainst(t, connect.SourceOffset{"file": "binlog.000001", "pos": 9, "millrace_snapshot": "queued"}, "RUNNING")
	if err != nil || !strings.Contains(requests, "millrace_snapshot:queued pos:4") || !strings.HasSuffix(requests, "PUT /resume;") {
		t.Error(requests, err)
	}
}

func TestARewindLeavesASnapshotThatHasBegunMeanwhile(t *testing.T) {
	requests, err := rewindAgainst(t, connect.SourceOffset{"file": "binlog.000001", "pos": 9, "snapshot": true}, "RUNNING")
	if err == nil || !strings.Contains(err.Error(), "snapshot") || requests != "PUT /stop;PUT /resume;" {
		t.Error(requests, err)
	}
}

func TestARewindDoesNotResumeAPausedConnectorThatIsBetweenWorkers(t *testing.T) {
	requests, err := rewindAgainst(t, nil, "UNASSIGNED", "PAUSED")
	if err != nil || !strings.HasSuffix(requests, "PUT /pause;") {
		t.Error(requests, err)
	}
}
