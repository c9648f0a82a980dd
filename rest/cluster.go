package rest

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/rest/console"
	"github.com/millrace-cdc/millrace/rest/internal/access"
)

// Cluster is all that the API asks of the cluster, by job. The types of the same names in package cluster
// implement the interfaces, and document their methods.
//
// A method returns a [*cluster.RefusedError] for a request that the caller must change,
// and a [*cluster.ElsewhereError] for one that must be forwarded to another worker.
type Cluster struct {
	Configs  Configs
	Statuses Statuses
	Offsets  Offsets
	Control  Control
	Fencer   Fencer
	Group    Group
	Reports  Reports
	Metrics  []prometheus.Collector
}

// Configs reads and changes the stored connectors.
type Configs interface {
	Connectors(ctx context.Context) map[string]state.Connector
	Connector(ctx context.Context, name string) (state.Connector, error)
	LastRead(name string) state.Connector
	Review(ctx context.Context, config connect.Props) (spec.Report, error)

	Create(ctx context.Context, name string, config connect.Props, initial state.Target) (state.Connector, error)
	Put(ctx context.Context, name string, config connect.Props, version string) (stored state.Connector, existed bool, err error)
	Patch(ctx context.Context, name string, changes map[string]*string, mayReadSecrets bool) (state.Connector, error)
	Delete(ctx context.Context, name, version string) error
	PutTasks(ctx context.Context, name string, tasks []connect.Props) error
	SetTarget(ctx context.Context, name string, target state.Target) error
}

// Statuses is what connectors and tasks have reported.
type Statuses interface {
	Status(name string) (cluster.Status, error)
	Topics(name string) ([]string, error)
	ResetTopics(name string) error
	Gaps(ctx context.Context, name string) ([]state.Gap, error)
	AcknowledgeGaps(ctx context.Context, name string) ([]state.Gap, error)
	Losses(ctx context.Context, name string) ([]table.TopicLoss, error)
}

// Offsets reads and changes a connector's committed offsets.
type Offsets interface {
	Read(ctx context.Context, name string) ([]connect.SourcePosition, error)
	Alter(ctx context.Context, name string, positions []connect.SourcePosition) error
	Reset(ctx context.Context, name string) error
}

// Control reaches the running workers, connectors and tasks.
type Control interface {
	Health(ctx context.Context) cluster.Health
	Restart(ctx context.Context, id state.WorkID) error
	RequestRestart(ctx context.Context, request state.RestartRequest) (cluster.Status, error)
	TaskRoute(ctx context.Context, id state.WorkID, name string) (http.Handler, error)
	SetLevelEverywhere(ctx context.Context, logger, level string) error
}

// Fencer keeps the earlier tasks of an exactly-once source from writing.
type Fencer interface {
	Fence(ctx context.Context, name string) error
}

// Group is the workers' group in Kafka.
type Group interface {
	access.Group
	KafkaClusterID() string
	Roster(ctx context.Context) cluster.Roster
}

// Reports is what the console shows, and who has changed what.
type Reports interface {
	console.Reports
	RecordChange(connector string, change consoleapi.Change)
}
