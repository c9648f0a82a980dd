// Package pipeline is what the commands that work on live connectors share: it reads the connectors of a running cluster,
// and opens their database and their files.
package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/table"
)

// PollInterval is how often a command asks the cluster while it waits.
const PollInterval = 200 * time.Millisecond

const callTimeout = 2 * time.Minute

// Cluster is a group of workers, reached through the REST API of one of them.
type Cluster struct {
	API *restclient.Client
	// Worker holds the settings that connectors inherit.
	Worker *spec.Worker
}

// Status is the answer of /connectors/NAME/status.
type Status struct {
	Connector struct{ State, Trace string }
	Tasks     []struct{ State, Trace string }
}

// Status returns the states of a connector and its tasks.
func (c *Cluster) Status(ctx context.Context, connector string) (status Status, err error) {
	err = c.API.Get(ctx, restclient.ConnectorPath(connector, "/status"), &status)
	return status, err
}

func (c *Cluster) losses(ctx context.Context, sink string) (losses []table.TopicLoss, err error) {
	err = c.API.Get(ctx, "/millrace"+restclient.ConnectorPath(sink, "/losses"), &losses)
	return losses, err
}

// Action is a route that changes what a connector is meant to do.
type Action string

// The actions on a connector.
const (
	Stop   Action = "/stop"
	Pause  Action = "/pause"
	Resume Action = "/resume"
)

// Do stops, pauses or resumes a connector. Its tasks may follow later.
func (c *Cluster) Do(ctx context.Context, connector string, action Action) error {
	return c.API.Call(ctx, http.MethodPut, restclient.ConnectorPath(connector, string(action)), nil, nil)
}

// offsetList is the body of /connectors/NAME/offsets.
type offsetList struct {
	Offsets []offsetEntry `json:"offsets"`
}

type offsetEntry struct {
	Partition connect.SourcePartition `json:"partition"`
	Offset    connect.SourceOffset    `json:"offset"`
}

// Offset returns what a source has committed for a partition, or nil.
func (c *Cluster) Offset(ctx context.Context, connector string, partition connect.SourcePartition) (connect.SourceOffset, error) {
	var list offsetList
	if err := c.API.Get(ctx, restclient.ConnectorPath(connector, "/offsets"), &list); err != nil {
		return nil, err
	}
	for _, entry := range list.Offsets {
		if fmt.Sprint(entry.Partition) == fmt.Sprint(partition) { // As text, since numbers come back as json.Number.
			return entry.Offset, nil
		}
	}
	return nil, nil
}

// SetOffsets replaces offsets of a stopped connector.
func (c *Cluster) SetOffsets(ctx context.Context, connector string, positions []connect.SourcePosition) error {
	var list offsetList
	for _, p := range positions {
		list.Offsets = append(list.Offsets, offsetEntry(p))
	}
	return c.API.Call(ctx, http.MethodPatch, restclient.ConnectorPath(connector, "/offsets"), list, nil)
}

// RepairRequest asks a source to send some rows of a table again. A key is an object with a member for each of its columns.
type RepairRequest struct {
	Table string            `json:"table"`
	Keys  []json.RawMessage `json:"keys"`
	// NoDeletes means that nothing is sent for a key without a row.
	NoDeletes bool `json:"no_deletes,omitempty"`
}

// Repair returns when the source has sent the rows, or a delete for each key that has none.
func (c *Cluster) Repair(ctx context.Context, connector string, request RepairRequest) error {
	return c.API.Call(ctx, http.MethodPost, "/millrace"+restclient.ConnectorPath(connector, "/tasks/0/repair"), request, nil)
}
