// Package console is the web page under /millrace/, and the routes that give it what Connect's API lacks.
// The page's files are in the folder page, and are embedded in the binary.
package console

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/peer"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// Cluster is what the console reads of the cluster. Package cluster documents the methods.
type Cluster interface {
	Connectors(ctx context.Context) map[string]state.Connector
	Topics(connector string) ([]string, error)
	Members(ctx context.Context) ([]cluster.Member, error)
}

// Console is the console of one worker.
type Console struct {
	Cluster Cluster
	GroupID string
	// OwnURL tells this worker from the other members. Its figures come from Metrics, and theirs through Relay.
	OwnURL  string
	Metrics prometheus.Gatherer
	Relay   peer.Relay
	// Warning is shown at the top of the page, unless it is empty.
	Warning string
}

// Routes returns the console's routes, to which the caller adds access control.
func (c *Console) Routes() []web.Route {
	return []web.Route{
		{Method: http.MethodGet, Path: "/millrace", Handle: indexPage},
		{Method: http.MethodGet, Path: "/millrace/page/{file}", Handle: pageFile},
		{Method: http.MethodGet, Path: "/millrace/overview", Handle: c.overview},
		{Method: http.MethodGet, Path: "/millrace/series", Handle: c.series},
	}
}
