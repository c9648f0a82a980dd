// Package connectapi calls Connect's REST routes for one connector. Commands call them over the network, and the console in its own process.
package connectapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/millrace-cdc/millrace/connect"
)

// Caller sends body as JSON and decodes the reply into out, where an untyped number is a json.Number. Either may be nil.
type Caller interface {
	Call(ctx context.Context, method, path string, body, out any) error
}

// Path returns the path of a connector, or of a route below it such as /config.
func Path(connector, route string) string { return "/connectors/" + url.PathEscape(connector) + route }

// Connector is a connector of a live cluster.
type Connector struct {
	API  Caller
	Name string
}

// Status is the answer of /connectors/NAME/status.
type Status struct {
	Connector struct{ State, Trace string }
	Tasks     []struct{ State, Trace string }
}

// Status returns the states of the connector and its tasks.
func (c Connector) Status(ctx context.Context) (status Status, err error) {
	err = c.API.Call(ctx, http.MethodGet, Path(c.Name, "/status"), nil, &status)
	return status, err
}

// Action is a route that changes what a connector is meant to do.
type Action string

// The actions on a connector.
const (
	Stop   Action = "/stop"
	Pause  Action = "/pause"
	Resume Action = "/resume"
)

// Do stops, pauses or resumes the connector. Its tasks may follow later.
func (c Connector) Do(ctx context.Context, action Action) error {
	return c.API.Call(ctx, http.MethodPut, Path(c.Name, string(action)), nil, nil)
}

// offsetList is the body of /connectors/NAME/offsets.
type offsetList struct {
	Offsets []offsetEntry `json:"offsets"`
}

type offsetEntry struct {
	Partition connect.SourcePartition `json:"partition"`
	Offset    connect.SourceOffset    `json:"offset"`
}

// Offset returns what the connector has committed for a partition, or nil.
func (c Connector) Offset(ctx context.Context, partition connect.SourcePartition) (connect.SourceOffset, error) {
	var list offsetList
	if err := c.API.Call(ctx, http.MethodGet, Path(c.Name, "/offsets"), nil, &list); err != nil {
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
func (c Connector) SetOffsets(ctx context.Context, positions []connect.SourcePosition) error {
	var list offsetList
	for _, p := range positions {
		list.Offsets = append(list.Offsets, offsetEntry(p))
	}
	return c.API.Call(ctx, http.MethodPatch, Path(c.Name, "/offsets"), list, nil)
}

// ResetOffsets deletes the offsets of a stopped connector.
func (c Connector) ResetOffsets(ctx context.Context) error {
	return c.API.Call(ctx, http.MethodDelete, Path(c.Name, "/offsets"), nil, nil)
}
