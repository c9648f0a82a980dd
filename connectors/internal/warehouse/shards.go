package warehouse

import (
	"context"
	"slices"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// shard is a captured table, and what becomes of it in the sink. It never changes.
type shard struct {
	id       table.ShardID
	source   *table.Source
	captured *connect.Table
	// alone is the table that it would make without any other shard, or nil if its rows do not land or err is set.
	alone *builtTable
	// err says why no table can be made of its rows.
	err error
}

func (s *shard) topic() string { return s.alone.table.Shards[0].Topic }

// builtTable is a table, with the traits of each of its shards.
type builtTable struct {
	table  *table.Table
	traits []table.ShardTraits
	// dropped means that all its shards are. Its views may still exist, so it still needs its floors.
	dropped bool
}

// builder makes tables, one at a time, so that a table that cannot be built spoils no other. It is safe for concurrent use.
type builder struct {
	layout table.Layout
	policy *table.GapPolicy
	// mu is held while a route or the layout is used.
	mu sync.Mutex
}

// shardsOf returns a source's shards, and reuses those of known whose definitions are the same.
func (b *builder) shardsOf(ctx context.Context, source *table.Source, known []*shard) ([]*shard, error) {
	all, err := source.Database.Tables(ctx)
	if err != nil {
		return nil, err
	}
	byID := make(map[table.ShardID]*shard, len(known))
	for _, s := range known {
		byID[s.id] = s
	}
	shards := make([]*shard, len(all))
	for i, captured := range all {
		id := table.ShardID{Server: source.Database.Name(), Database: captured.Database, Table: captured.Name}
		s := byID[id]
		if s == nil || s.source != source || !sameDefinitions(s.captured, captured) {
			s = &shard{id: id, source: source, captured: captured}
			s.alone, s.err = b.build(ctx, []*shard{s})
		}
		shards[i] = s
	}
	return shards, ctx.Err()
}

func sameDefinitions(a, b *connect.Table) bool {
	return a.Dropped == b.Dropped && a.Comment == b.Comment && slices.EqualFunc(a.Versions, b.Versions, func(a, b *connect.TableVersion) bool {
		return a.Start.File == b.Start.File && a.Start.Pos == b.Start.Pos && a.Start.Recorded.Equal(b.Start.Recorded) &&
			a.Start.Earliest.Equal(b.Start.Earliest) && a.Start.Latest.Equal(b.Start.Latest) && len(a.Columns) == len(b.Columns)
	})
}

// build takes shards that land in the same table. It returns nil if they do not land.
func (b *builder) build(ctx context.Context, shards []*shard) (*builtTable, error) {
	dropped := !slices.ContainsFunc(shards, func(s *shard) bool { return !s.captured.Dropped })
	sources := make([]*table.Source, len(shards))
	for i, s := range shards {
		captured, source := *s.captured, *s.source
		captured.Dropped = captured.Dropped && !dropped // Build leaves out a table whose shards are all dropped.
		source.Database = oneTable{source.Database, &captured}
		sources[i] = &source
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	tables, failures, err := table.Build(ctx, sources, b.layout, nil)
	if len(failures) > 0 {
		return nil, failures[0].Err
	}
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	built := &builtTable{table: tables[0], traits: b.policy.TraitsOf(tables[0]), dropped: dropped}
	for i := range built.traits {
		built.traits[i].Dropped = built.traits[i].Dropped || dropped
	}
	return built, nil
}

// oneTable shows one table of a database.
type oneTable struct {
	connect.Database
	table *connect.Table
}

func (o oneTable) Tables(context.Context) ([]*connect.Table, error) {
	return []*connect.Table{o.table}, nil
}
