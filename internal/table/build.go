package table

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// Failure is a directory of which no [Table] can be made.
type Failure struct {
	// Name is the directory's. If a transform fails before it is known, Name is that of the MySQL table.
	Name string
	// Err is [ErrNoRows] for records that are something else than rows, such as an outbox's messages.
	Err error
}

func (f *Failure) Error() string { return f.Name + ": " + f.Err.Error() }

func (f *Failure) Unwrap() error { return f.Err }

// Build returns the tables that the sources' rows land in today, and the directories that are no such tables, ordered by name.
// If names is not empty, it builds only those of them that exist. It fails only if a source cannot list its tables.
func Build(ctx context.Context, sources []*Source, layout Layout, names []string) (tables []*Table, failures []*Failure, _ error) {
	b := builder{layout: layout, wanted: names, tables: map[string]*Table{}, failures: map[string]error{}}
	for _, source := range sources {
		if err := b.addSource(ctx, source); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", source.Connector, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.tables)) {
		t := b.tables[name]
		if b.failures[name] != nil || len(t.LiveShards()) == 0 {
			continue
		}
		if err := t.findMetadata(); err != nil {
			b.failures[name] = err
			continue
		}
		t.Columns, t.aside = mergeColumns(t), t.namesAside()
		if _, readsEnvelopes := layout.(EnvelopeLayout); readsEnvelopes && t.Shape.IsEnvelope() {
			t.restoreColumnNames()
		}
		tables = append(tables, t)
	}
	for _, name := range slices.Sorted(maps.Keys(b.failures)) {
		failures = append(failures, &Failure{name, b.failures[name]})
	}
	return tables, failures, nil
}

// builder sorts the captured tables into the tables that they land in.
type builder struct {
	layout   Layout
	wanted   []string
	tables   map[string]*Table
	failures map[string]error
}

func (b *builder) addSource(ctx context.Context, source *Source) error {
	captured, err := source.Database.Tables(ctx)
	if err != nil {
		return err
	}
	for _, c := range captured {
		newest, err := landExample(source.Route, c.Versions[len(c.Versions)-1], debezium.OpCreate)
		switch {
		case err != nil && !c.Dropped:
			b.failures[c.Database+"."+c.Name] = err
		case err == nil && newest.Line != nil && (len(b.wanted) == 0 || slices.Contains(b.wanted, newest.Record.Topic)):
			if err := b.addShard(source, c, newest); err != nil {
				b.failures[newest.Record.Topic] = err
			}
		}
	}
	return nil
}

func (b *builder) addShard(source *Source, captured *connect.Table, newest *landedExample) error {
	name := newest.Record.Topic
	versions, err := b.landVersions(source.Route, captured.Versions)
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
		Source: source, Topic: newest.KafkaTopic, Dropped: captured.Dropped, Comment: captured.Comment, Versions: versions, Rows: captured.Rows,
	})
	return nil
}

// landVersions leaves out a definition whose rows a transform drops.
func (b *builder) landVersions(route Route, definitions []*connect.TableVersion) (versions []*Version, _ error) {
	_, readsEnvelopes := b.layout.(EnvelopeLayout)
	for _, definition := range definitions {
		example, err := landExample(route, definition, debezium.OpCreate)
		if err != nil {
			return nil, err
		}
		if example.Line == nil {
			continue
		}
		if readsEnvelopes && example.shape.IsEnvelope() {
			example.members = slices.DeleteFunc(example.members, member.isOfChange)
		}
		backfills, err := landBackfills(route, definition)
		if err != nil {
			return nil, err
		}
		v, err := example.version(definition, backfills)
		if err != nil {
			return nil, err
		}
		versions = append(versions, v)
	}
	return versions, nil
}

// findMetadata fails unless the records of all live shards have the same shape, and their metadata in the same fields.
func (t *Table) findMetadata() error {
	shards := t.LiveShards()
	for i, s := range shards {
		current := s.Current()
		insert, err := landExample(s.Source.Route, current.TableVersion, debezium.OpCreate)
		if err != nil {
			return err
		}
		deletion, err := landExample(s.Source.Route, current.TableVersion, debezium.OpDelete)
		if err != nil {
			return err
		}
		metadata, shape := findMetadata(current, insert, deletion), insert.shape
		if shape.IsEnvelope() {
			shape.Before = deletion.shape.After
		}
		if i > 0 && (metadata != t.Metadata || shape != t.Shape) {
			return fmt.Errorf("%s and %s land with different added fields; give their sources the same transforms, "+
				"add.fields and millrace.source.order", shards[0].ID, s.ID)
		}
		t.Metadata, t.Shape = metadata, shape
	}
	return nil
}
