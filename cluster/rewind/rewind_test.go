package rewind

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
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

// rewindAgainst moves a source whose status shows each of states in turn, and which commits last as it stops.
// It returns the requests that change anything.
func rewindAgainst(t *testing.T, last connect.SourceOffset, states ...string) (requests string, err error) {
	t.Helper()
	offset := connect.SourceOffset{"file": "binlog.000001", "pos": 4}
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch request := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/connectors/c"); request {
		case "GET /status":
			fmt.Fprintf(w, `{"connector":{"state":%q}}`, states[0])
			states = states[min(1, len(states)-1):]
		case "GET /offsets":
			_ = json.NewEncoder(w).Encode(map[string]any{"offsets": []any{map[string]any{"partition": fakeLog{}.Partition(), "offset": offset}}})
		case "PUT /stop":
			states, offset = []string{"STOPPED"}, last
			fallthrough
		default:
			body, _ := io.ReadAll(r.Body)
			requests += request + string(body) + ";"
		}
	}))
	api, err := restclient.New(server.URL, restclient.DefaultPolicy())
	if err == nil {
		r := &Rewinder{Connector: connectapi.Connector{API: api, Name: "c"}, Out: io.Discard}
		err = r.CarryOut(t.Context(), r.moveSource(fakeLog{}, fakePosition{}))
	}
	server.Close()
	return requests, err
}

func TestARewindKeepsWhatTheSourceCommitsAsItStops(t *testing.T) {
	requests, err := rewindAgainst(t, connect.SourceOffset{"file": "binlog.000001", "pos": 9, "millrace_snapshot": "queued"}, "RUNNING")
	if err != nil || !strings.Contains(requests, `"millrace_snapshot":"queued"`) || !strings.HasSuffix(requests, "PUT /resume;") {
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
