package table

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// Build returns the tables that the sources' rows land in today, ordered by name.
// If names is not empty, it builds only those of them that exist.
func Build(ctx context.Context, sources []*Source, layout Layout, names []string) ([]*Table, error) {
	b := builder{layout: layout, wanted: names, tables: map[string]*Table{}}
	for _, source := range sources {
		if err := b.addSource(ctx, source); err != nil {
			return nil, fmt.Errorf("%s: %w", source.Connector, err)
		}
	}
	maps.DeleteFunc(b.tables, func(_ string, t *Table) bool { return len(t.LiveShards()) == 0 })
	tables := slices.SortedFunc(maps.Values(b.tables), func(a, b *Table) int { return strings.Compare(a.Name, b.Name) })
	for _, t := range tables {
		var err error
		if t.Metadata, err = commonMetadata(t.LiveShards()); err != nil {
			return nil, fmt.Errorf("%s: %w", t.Name, err)
		}
		t.Columns = mergeColumns(t)
	}
	return tables, nil
}

// builder sorts the captured tables into the tables that they land in.
type builder struct {
	layout Layout
	wanted []string
	tables map[string]*Table
}

func (b *builder) addSource(ctx context.Context, source *Source) error {
	captured, err := source.Database.Tables(ctx)
	if err != nil {
		return err
	}
	for _, c := range captured {
		if err := b.addShard(source, c); err != nil {
			return fmt.Errorf("%s.%s: %w", c.Database, c.Name, err)
		}
	}
	return nil
}

func (b *builder) addShard(source *Source, captured *connect.Table) error {
	newest, err := landExample(source.Route, captured.Versions[len(captured.Versions)-1], debezium.OpCreate)
	if err != nil || newest.Line == nil {
		return err
	}
	name := newest.Record.Topic
	if len(b.wanted) > 0 && !slices.Contains(b.wanted, name) {
		return nil
	}
	versions, err := landVersions(source.Route, captured.Versions)
	if err != nil {
		return err
	}
	t := b.tables[name]
	if t == nil {
		path, err := b.layout.PartitionPath(&newest.Record)
		if err != nil {
			return err
		}
		t = &Table{Name: name, PartitionPath: path}
		b.tables[name] = t
	}
	t.Shards = append(t.Shards, &Shard{
		ID:     ShardID{source.Database.Name(), captured.Database, captured.Name},
		Source: source, Topic: newest.KafkaTopic, Dropped: captured.Dropped, Versions: versions, Rows: captured.Rows,
	})
	return nil
}

// landVersions leaves out a definition whose rows a transform drops.
func landVersions(route Route, definitions []*connect.TableVersion) (versions []*Version, _ error) {
	for _, definition := range definitions {
		example, err := landExample(route, definition, debezium.OpCreate)
		if err != nil {
			return nil, err
		}
		if example.Line == nil {
			continue
		}
		v, err := example.version(definition)
		if err != nil {
			return nil, err
		}
		versions = append(versions, v)
	}
	return versions, nil
}

// commonMetadata fails unless the rows of all shards have their metadata in the same fields.
func commonMetadata(shards []*Shard) (common MetadataFields, _ error) {
	for i, s := range shards {
		current := s.Current()
		insert, err := landExample(s.Source.Route, current.TableVersion, debezium.OpCreate)
		if err != nil {
			return common, err
		}
		deletion, err := landExample(s.Source.Route, current.TableVersion, debezium.OpDelete)
		if err != nil {
			return common, err
		}
		found := findMetadata(current, insert, deletion)
		if i > 0 && found != common {
			return common, fmt.Errorf("%s and %s land with different added fields; give their sources the same add.fields", shards[0].ID, s.ID)
		}
		common = found
	}
	return common, nil
}
