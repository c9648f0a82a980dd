package rest

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

// fakeCluster is a cluster in memory. It stores what it is given without checking it. A test makes one request at a time.
type fakeCluster struct {
	spec       *spec.Worker
	connectors map[string]state.Connector
	statuses   map[string]cluster.Status
	topics     []string
	gaps       []state.Gap
	offsets    []connect.SourcePosition
	taskRoute  http.HandlerFunc
	health     cluster.Health
	sessionKey []byte

	// changeErr, if it is set, is the answer to every change.
	changeErr error
	// firstErrs are the answers to the next changes, before changeErr.
	firstErrs []error
	// changes describes the changes that have been made.
	changes []string
	// recorded is who has changed what, oldest first.
	recorded []consoleapi.Change
	// missed has the topics in which each sink has missed records.
	missed  map[string][]string
	roster  cluster.Roster
	figures func() map[string]*cluster.Figures
}

func (f *fakeCluster) cluster() Cluster {
	return Cluster{Configs: f, Statuses: f, Offsets: f, Control: f, Fencer: f, Group: f, Reports: f}
}

func notFound(name string) error {
	return &cluster.RefusedError{Reason: cluster.NotFound, Message: "Connector " + name + " not found"}
}

// change records a change to a connector that must exist.
func (f *fakeCluster) change(name, format string, args ...any) error {
	if errs := f.firstErrs; len(errs) > 0 {
		f.firstErrs = errs[1:]
		return errs[0]
	}
	if f.changeErr != nil {
		return f.changeErr
	}
	if _, exists := f.connectors[name]; !exists {
		return notFound(name)
	}
	f.changes = append(f.changes, fmt.Sprintf(format, args...))
	return nil
}

func (f *fakeCluster) Connectors(context.Context) map[string]state.Connector { return f.connectors }

func (f *fakeCluster) LastRead(name string) state.Connector { return f.connectors[name] }

func (f *fakeCluster) Connector(_ context.Context, name string) (state.Connector, error) {
	stored, exists := f.connectors[name]
	if !exists {
		return stored, notFound(name)
	}
	return stored, nil
}

func (f *fakeCluster) Review(_ context.Context, config connect.Props) (spec.Report, error) {
	return f.spec.Review(config, nil)
}

func (f *fakeCluster) Create(ctx context.Context, name string, config connect.Props, initial state.Target) (state.Connector, error) {
	if _, exists := f.connectors[name]; exists {
		return state.Connector{}, &cluster.RefusedError{Reason: cluster.Exists, Message: "Connector " + name + " already exists"}
	}
	created, _, err := f.Put(ctx, name, config, "")
	if err == nil && initial != "" {
		err = f.SetTarget(ctx, name, initial)
	}
	return created, err
}

func (f *fakeCluster) Put(_ context.Context, name string, config connect.Props, _ string) (state.Connector, bool, error) {
	stored, existed := f.connectors[name]
	if f.changeErr != nil {
		return stored, existed, f.changeErr
	}
	stored.Name, stored.Config = name, config
	f.connectors[name] = stored
	return stored, existed, f.change(name, "put %s", name)
}

func (f *fakeCluster) Patch(_ context.Context, name string, changes map[string]*string, mayReadSecrets bool) (state.Connector, error) {
	if err := f.change(name, "patch %s, may read secrets: %t", name, mayReadSecrets); err != nil {
		return state.Connector{}, err
	}
	stored := f.connectors[name]
	stored.Config = maps.Clone(stored.Config)
	for key, value := range changes {
		if value == nil {
			delete(stored.Config, key)
		} else {
			stored.Config[key] = *value
		}
	}
	f.connectors[name] = stored
	return stored, nil
}

func (f *fakeCluster) Delete(_ context.Context, name, _ string) error {
	return f.change(name, "delete %s", name)
}

func (f *fakeCluster) PutTasks(_ context.Context, name string, tasks []connect.Props) error {
	return f.change(name, "tasks of %s: %v", name, tasks)
}

func (f *fakeCluster) SetTarget(_ context.Context, name string, target state.Target) error {
	return f.change(name, "target of %s: %s", name, target)
}

func (f *fakeCluster) Status(name string) (cluster.Status, error) {
	status, exists := f.statuses[name]
	if !exists {
		return status, notFound(name)
	}
	return status, nil
}

func (f *fakeCluster) Topics(string) ([]string, error) { return f.topics, nil }

func (f *fakeCluster) ResetTopics(name string) error {
	return f.change(name, "reset topics of %s", name)
}

func (f *fakeCluster) Gaps(context.Context, string) ([]state.Gap, error) { return f.gaps, nil }

func (*fakeCluster) Losses(context.Context, string) ([]table.TopicLoss, error) {
	return []table.TopicLoss{}, nil
}

func (f *fakeCluster) AcknowledgeGaps(_ context.Context, name string) ([]state.Gap, error) {
	return f.gaps, f.change(name, "acknowledge gaps of %s", name)
}

func (f *fakeCluster) Read(context.Context, string) ([]connect.SourcePosition, error) {
	return slices.Clone(f.offsets), nil
}

func (f *fakeCluster) Alter(_ context.Context, name string, positions []connect.SourcePosition) error {
	return f.change(name, "offsets of %s: %v", name, positions)
}

func (f *fakeCluster) Reset(_ context.Context, name string) error {
	return f.change(name, "reset offsets of %s", name)
}

func (f *fakeCluster) Health(context.Context) cluster.Health { return f.health }

func (f *fakeCluster) Restart(_ context.Context, id state.WorkID) error {
	return f.change(id.Connector, "restart %s", id)
}

func (f *fakeCluster) RequestRestart(_ context.Context, request state.RestartRequest) (cluster.Status, error) {
	return f.statuses[request.Connector], f.change(request.Connector, "request %+v", request)
}

func (f *fakeCluster) TaskRoute(context.Context, state.WorkID, string) (http.Handler, error) {
	return f.taskRoute, f.changeErr
}

func (f *fakeCluster) SetLevelEverywhere(_ context.Context, logger, level string) error {
	f.changes = append(f.changes, "level of "+logger+": "+level)
	return nil
}

func (f *fakeCluster) Fence(_ context.Context, name string) error {
	return f.change(name, "fence %s", name)
}

func (f *fakeCluster) KafkaClusterID() string { return "kafka-id" }

func (f *fakeCluster) SessionKey() []byte { return f.sessionKey }

func (f *fakeCluster) SigningKey(context.Context) (*state.SessionKey, bool, error) {
	return &state.SessionKey{Key: f.sessionKey}, true, nil
}

func (f *fakeCluster) Generation() int32 { return 1 }

func (f *fakeCluster) Members(context.Context) ([]cluster.Member, error) { return nil, nil }

func (f *fakeCluster) Roster(context.Context) cluster.Roster { return f.roster }

func (f *fakeCluster) Figures(cluster.FiguresQuery) map[string]*cluster.Figures {
	if f.figures == nil {
		return nil
	}
	return f.figures()
}

func (f *fakeCluster) Recorded(name string) cluster.Recorded {
	statuses := map[int]state.Status{state.ConnectorItself: f.statuses[name].Connector}
	maps.Copy(statuses, f.statuses[name].Tasks)
	return cluster.Recorded{Statuses: statuses, Topics: f.topics, Missed: strings.Join(f.missed[name], ", "), MissedTopics: f.missed[name]}
}

func (*fakeCluster) StoredReport(string) connect.Report { return connect.Report{} }

func (*fakeCluster) Definitions(context.Context, string, string) ([]taskreport.Definition, error) {
	return []taskreport.Definition{
		{Columns: []taskreport.Column{{Name: "a", Type: "int"}}},
		{Columns: []taskreport.Column{{Name: "b", Type: "int", Key: true}}, Position: "binlog.1:4", Changes: []string{"renamed a to b"}},
	}, nil
}

func (f *fakeCluster) Changes(string) []consoleapi.Change { return f.recorded }

func (f *fakeCluster) RecordChange(_ string, change consoleapi.Change) {
	f.recorded = append(f.recorded, change)
}
