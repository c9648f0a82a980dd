package warehouse

import (
	"context"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/internal/table"
)

// sinkTable is a table of the sink, whose shards may come from several sources.
type sinkTable struct {
	name   string
	shards []*shard
	// built is nil if err says why the shards make no table.
	built *builtTable
	err   error
	// handedOver means that the destination has built.
	handedOver bool
	floors     floorFile
}

// tableSet sorts the sources' shards into tables.
type tableSet struct {
	builder *builder
	// tables are ordered by name.
	tables []*sinkTable
	// failed are the shards for which not even the table's name is known.
	failed []*shard
	// from holds each source's shards at the last update.
	from map[string][]*shard
}

// update builds the tables whose shards have changed.
func (s *tableSet) update(ctx context.Context, views map[string]*sourceView) {
	if maps.EqualFunc(s.from, views, func(shards []*shard, view *sourceView) bool { return slices.Equal(shards, view.shards) }) {
		return
	}
	s.from, s.failed = map[string][]*shard{}, nil
	byName := map[string][]*shard{}
	for _, connector := range slices.Sorted(maps.Keys(views)) {
		s.from[connector] = views[connector].shards
		for _, sh := range views[connector].shards {
			if sh.alone != nil {
				byName[sh.alone.table.Name] = append(byName[sh.alone.table.Name], sh)
			} else if sh.err != nil {
				s.failed = append(s.failed, sh)
			}
		}
	}
	previous := make(map[string]*sinkTable, len(s.tables))
	for _, t := range s.tables {
		previous[t.name] = t
	}
	s.tables = nil
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		t := previous[name]
		if t == nil {
			t = &sinkTable{name: name}
		}
		if !slices.Equal(t.shards, byName[name]) {
			s.rebuild(ctx, t, byName[name])
		}
		s.tables = append(s.tables, t)
	}
}

func (s *tableSet) rebuild(ctx context.Context, t *sinkTable, shards []*shard) {
	t.shards, t.handedOver = shards, false
	if len(shards) == 1 {
		t.built, t.err = shards[0].alone, nil
		return
	}
	t.built, t.err = s.builder.build(ctx, shards)
}

// undelivered returns the tables that the destination lacks.
func (s *tableSet) undelivered() (tables []*sinkTable) {
	for _, t := range s.tables {
		if !t.handedOver && t.built != nil && !t.built.dropped {
			tables = append(tables, t)
		}
	}
	return tables
}

// topics returns the Kafka topics of all shards that are known.
func (s *tableSet) topics() map[string]bool {
	topics := map[string]bool{}
	for _, t := range s.tables {
		for _, sh := range t.shards {
			topics[sh.topic()] = true
		}
	}
	return topics
}

// decide sets the floors that each table should have, and reports on all shards.
func (s *tableSet) decide(views map[string]*sourceView) (r report) {
	for _, failed := range s.failed {
		r.addFailure("", failed, failed.err)
	}
	for _, t := range s.tables {
		t.decide(s.builder.policy, views, &r)
		if described, isLive := t.describe(); isLive {
			r.tables = append(r.tables, described)
		}
	}
	return r
}

// decide sets the floors that the table should have, and adds its shards to the report.
func (t *sinkTable) decide(policy *table.GapPolicy, views map[string]*sourceView, r *report) {
	if t.built == nil {
		for _, s := range t.shards {
			r.addFailure(t.name, s, t.err)
		}
		return
	}
	for i, s := range t.built.table.Shards {
		state := views[s.Source.Connector].shardGaps(s.ID.Name(), t.floors.wanted[s.ID])
		decision := policy.Decide(t.built.traits[i], state)
		t.floors.want(s.ID, decision.Floor)
		r.addDecision(t.name, s, state.Recorded, decision)
	}
}
