// Package warehouse holds the commands that work on a whole pipeline, from MySQL to
// the landed files: hive, verify and rewind.
//
// They read the connectors' configs from a live cluster. To learn what lands, they put
// rows through the very transforms, converters and format that those configs name.
package warehouse

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

var policy = restclient.Policy{
	Timeout: 2 * time.Minute, URLName: "--url",
	CheckStatus: func(request *http.Request, reply *http.Response) error {
		if reply.StatusCode < http.StatusMultipleChoices {
			return nil
		}
		var refusal struct{ Message string }
		_ = json.NewDecoder(reply.Body).Decode(&refusal) // The status alone will do.
		return fmt.Errorf("%s %s answered %s: %s", request.Method, request.URL.Redacted(), reply.Status, refusal.Message)
	},
}

// Cluster is a group of workers, reached through one's REST API.
type Cluster struct {
	api    *restclient.Client
	worker *spec.Worker
}

// NewCluster takes a worker's URL, and the settings that its connectors inherit.
func NewCluster(address string, worker *spec.Worker) (*Cluster, error) {
	api, err := restclient.New(address, policy)
	if err != nil {
		return nil, err
	}
	return &Cluster{api: api, worker: worker}, nil
}

// placedOffset is one entry of /connectors/NAME/offsets.
type placedOffset struct {
	Partition map[string]any `json:"partition"`
	Offset    map[string]any `json:"offset"`
}

type offsetList struct {
	Offsets []placedOffset `json:"offsets"`
}

// offsetOf returns nil if the source has committed none.
func (c *Cluster) offsetOf(ctx context.Context, s *source) (connect.SourceOffset, error) {
	var list offsetList
	err := c.api.Get(ctx, restclient.ConnectorPath(s.name, "/offsets"), &list)
	for _, placed := range list.Offsets {
		if fmt.Sprint(placed.Partition) == fmt.Sprint(s.Partition()) {
			return placed.Offset, err
		}
	}
	return nil, err
}

type status struct {
	Connector struct{ State string }
	Tasks     []struct{ State, Trace string }
}

func (c *Cluster) statusOf(ctx context.Context, name string) (s status, err error) {
	err = c.api.Get(ctx, restclient.ConnectorPath(name, "/status"), &s)
	return s, err
}
