// Package pipeline is what the commands that work on live connectors share: it reads the connectors of a running cluster,
// and opens their database and their files.
package pipeline

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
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

func (c *Cluster) losses(ctx context.Context, sink string) (losses []table.TopicLoss, err error) {
	err = c.API.Get(ctx, "/millrace"+connectapi.Path(sink, "/losses"), &losses)
	return losses, err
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
	return c.API.Call(ctx, http.MethodPost, "/millrace"+connectapi.Path(connector, "/tasks/0/repair"), request, nil)
}
