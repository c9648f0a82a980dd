// Package console is the web page under /millrace/, and the API of package consoleapi, which the page and the commands call.
//
// A question is answered in three steps: survey.go gathers what all the workers know, pure functions
// (health.go, summary.go, pipelines.go, tablelist.go) judge it, and the handlers choose what to send.
// A change is carried out by calling Connect's own routes, which check and forward it.
package console

import (
	"context"
	"net/http"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/taskreport"
	"github.com/millrace-cdc/millrace/rest/internal/peer"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// Configs is implemented by [cluster.Configs].
type Configs interface {
	Connectors(ctx context.Context) map[string]state.Connector
	Connector(ctx context.Context, name string) (state.Connector, error)
	LastRead(name string) state.Connector
}

// Offsets is implemented by [cluster.Offsets].
type Offsets interface {
	Read(ctx context.Context, name string) ([]connect.SourcePosition, error)
}

// Reports is implemented by [cluster.Reports].
type Reports interface {
	Figures(query cluster.FiguresQuery) map[string]*cluster.Figures
	Recorded(connector string) cluster.Recorded
	StoredReport(connector string) connect.Report
	Definitions(ctx context.Context, connector, table string) ([]taskreport.Definition, error)
	Changes(connector string) []consoleapi.Change
}

// Console is the console of one worker. It has no state of its own.
type Console struct {
	Configs Configs
	Offsets Offsets
	Reports Reports
	Roster  func(ctx context.Context) cluster.Roster
	Spec    *spec.Worker
	// Connect calls Connect's routes with the rights of a request's caller.
	Connect func(r *web.Request) connectapi.Caller
	// OwnURL tells this worker from the other members, which are asked through Relay.
	OwnURL string
	Relay  peer.Relay
	// Warning is shown at the top of the page, unless it is empty.
	Warning string
}

// Routes returns the console's routes, to which the caller adds access control.
func (c *Console) Routes() []web.Route {
	return []web.Route{
		{Method: http.MethodGet, Path: "/millrace", Handle: indexPage},
		{Method: http.MethodGet, Path: "/millrace/page/{file}", Handle: pageFile},
		{Method: http.MethodGet, Path: figuresPath, Handle: c.figures},
		{Method: http.MethodGet, Path: consoleapi.OverviewPath, Handle: c.overview},
		{Method: http.MethodGet, Path: consoleapi.ConnectorPath, Handle: c.connector},
		{Method: http.MethodGet, Path: consoleapi.OffsetsPath, Handle: c.offsets},
		{Method: http.MethodGet, Path: consoleapi.PlotsPath, Handle: c.plots},
		{Method: http.MethodGet, Path: consoleapi.TablesPath, Handle: c.tables},
		{Method: http.MethodGet, Path: consoleapi.TablePath, Handle: c.columns},
		{Method: http.MethodPost, Path: consoleapi.ActionPath, Handle: c.act},
		{Method: http.MethodPost, Path: consoleapi.SavePath, Handle: c.save},
		{Method: http.MethodPost, Path: consoleapi.ComparePath, Handle: c.compare},
		{Method: http.MethodPost, Path: consoleapi.SettingsPath, Handle: c.settings},
	}
}

// connectorOf returns the name in a request's query, and makes it the one whose secrets are masked in an error.
func connectorOf(r *web.Request) string {
	r.BodyConnector = r.URL.Query().Get("connector")
	return r.BodyConnector
}

func callerOf(r *web.Request) consoleapi.Caller {
	return consoleapi.Caller{User: r.User, MayChange: r.Role >= web.Anonymous}
}
