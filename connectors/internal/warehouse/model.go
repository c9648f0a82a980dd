package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Model takes the place of a [Loop] for a sink that needs the tables to convert its records, and that stores
// their floors together with their rows. Each task has one, and calls it from one goroutine.
type Model struct {
	// taskCtx ends the followers.
	taskCtx   context.Context
	followers *followers
	tables    tableSet
	views     map[string]*sourceView
	// versions are those of the views that states and outcome were made from. It is nil if they are to be made again.
	versions viewVersions
	states   map[string]*TableState
	outcome  report
	// stored holds the floors that the sink has found in each table.
	stored map[string]map[table.ShardID]connect.Floor

	server *reportServer
	gauges gauges
}

// TableState is what is known of one table. It never changes.
type TableState struct {
	Name string
	// Table is nil if Err says why the shards make no table. It stays the same pointer until a definition changes.
	Table *table.Table
	Err   error
	// Traits has an entry for each of the table's shards.
	Traits []table.ShardTraits
	// Sources and Topics are those of its shards, in order.
	Sources, Topics []string
	// Floors hide no live row.
	Floors map[table.ShardID]connect.Floor
	// Suspects is empty if the rows above the floors can be trusted.
	Suspects []Suspect
}

// NewModel starts to follow the sources, and serves the route of suspects. layout is for the model alone.
func NewModel(taskCtx context.Context, config *Config, env *connect.SinkEnv, layout table.Layout) (*Model, error) {
	fs, err := newFollowers(config, env, layout)
	if err != nil {
		return nil, err
	}
	return &Model{
		taskCtx: taskCtx, followers: fs, tables: tableSet{builder: fs.builder}, views: fs.views(taskCtx),
		stored: map[string]map[table.ShardID]connect.Floor{}, server: newReportServer(env.Routes), gauges: gauges{metrics: env.Metrics},
	}, nil
}

// Close returns when the followers have ended.
func (m *Model) Close() {
	m.followers.stopAll()
	m.gauges.show(&report{}) // The series outlast a restart of the task.
}

// Await returns nil once the next Update will have every definition that some sources had stored by a time.
// It does not wait for a source that is failing.
func (m *Model) Await(ctx context.Context, sources []string, since time.Time) (failure error) {
	for _, connector := range sources {
		failure = cmp.Or(failure, m.followers.byConnector[connector].follower.await(ctx, since))
	}
	return failure
}

// Failure returns why the definitions of one of some sources cannot be read at present, or nil.
func (m *Model) Failure(sources []string) (failure error) {
	for _, connector := range sources {
		view := m.followers.byConnector[connector].follower.view.Load()
		failure = cmp.Or(failure, view.undefined)
		if failure == nil && view.defined.IsZero() {
			return fmt.Errorf("the tables of %s have not been read yet", connector)
		}
	}
	return failure
}

// Defined returns a time up to which the tables have every definition of some sources.
func (m *Model) Defined(sources []string) (earliest time.Time) {
	for i, connector := range sources {
		if at := m.views[connector].defined; i == 0 || at.Before(earliest) {
			earliest = at
		}
	}
	return earliest
}

// CompleteUntil returns a time on a source's server, or zero. Kafka has every change that was committed before it, and the tables show the gaps up to there.
func (m *Model) CompleteUntil(source string) time.Time { return m.views[source].completeUntil }

// SetStored takes the floors that a table has, which spares it the wait for a reload that has landed long ago.
func (m *Model) SetStored(name string, floors map[table.ShardID]connect.Floor) {
	m.stored[name], m.versions = floors, nil
}

// Update takes in what the followers have read, and reports whether Tables may have changed. It does no I/O.
func (m *Model) Update(ctx context.Context) (changed bool) {
	m.views = m.followers.views(m.taskCtx)
	if m.versions.match(m.views) {
		return false
	}
	m.tables.update(ctx, m.views)
	for _, t := range m.tables.tables {
		for id, floor := range m.stored[t.name] {
			t.floors.want(id, table.HigherFloor(t.floors.wanted[id], floor))
		}
	}
	m.outcome, m.versions = m.tables.decide(m.views), versionsOf(m.views)
	m.outcome.addSources(m.views)
	m.states = make(map[string]*TableState, len(m.tables.tables))
	for _, t := range m.tables.tables {
		m.states[t.name] = t.state()
	}
	for _, s := range m.outcome.suspects {
		if state := m.states[s.Table]; state != nil {
			state.Suspects = append(state.Suspects, s)
		}
	}
	return true
}

func (t *sinkTable) state() *TableState {
	s := &TableState{Name: t.name, Err: t.err, Floors: maps.Clone(t.floors.wanted)}
	if t.built != nil {
		s.Table, s.Traits = t.built.table, t.built.traits
	}
	for _, sh := range t.shards {
		s.Sources, s.Topics = append(s.Sources, sh.source.Connector), append(s.Topics, sh.topic())
	}
	slices.Sort(s.Topics)
	s.Sources, s.Topics = slices.Compact(s.Sources), slices.Compact(s.Topics)
	return s
}

// Tables returns the tables by name, as of the last Update. Those whose shards are all dropped are among them.
func (m *Model) Tables() map[string]*TableState { return m.states }

// Unplaced returns an error for each captured table of which it is not even known where its rows would land.
func (m *Model) Unplaced() (failures []error) {
	for _, s := range m.outcome.suspects {
		if s.Table == "" && s.Kind == table.Blocked {
			failures = append(failures, fmt.Errorf("%s: %s", s.SourceTable, s.Cause))
		}
	}
	return failures
}

// LandsNothing reports whether the sources capture tables, and the sink has a table for none of them.
func (m *Model) LandsNothing() bool {
	captures := false
	for _, view := range m.views {
		captures = captures || len(view.shards) > 0
	}
	return captures && len(m.states) == 0
}

// Show puts the model's suspects and the sink's own in the route and the metrics.
func (m *Model) Show(own []Suspect) {
	r := new(m.outcome)
	r.suspects = slices.Concat(r.suspects, own)
	m.server.report.Store(r)
	m.gauges.show(r)
}

// Reporter returns the tables and their suspects, as of the last Show. Any goroutine may call it.
func (m *Model) Reporter() connect.Reporter { return m.server }
