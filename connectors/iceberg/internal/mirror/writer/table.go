package writer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/compact"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/merge"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/layout"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/offsets"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Env is what all tables of a task share.
type Env struct {
	Namespace Namespace
	// CreateProperties are given to each new table, and WriteProperties to every table.
	CreateProperties, WriteProperties map[string]string
	Compaction                        *compact.Env
	Upstream                          table.Upstream
}

// Table is the table of one routed topic, which need not exist yet. One goroutine at a time calls it. After an error it can only be closed.
type Table struct {
	env   *Env
	topic string
	// iceberg is nil until the table exists, and name is where to create it. merge is nil until the first step.
	iceberg *iceberg.Table
	name    iceberg.Name
	merge   *merge.Table
	// layout is that of the last step. Before the first, stored is what the table has, or nil.
	layout *layout.Layout
	stored *layout.Stored
	// doubt is why merge has found the rows to be wrong, since the last commit.
	doubt string
}

// Contents is what a table says about itself.
type Contents struct {
	// Stored is nil if the table does not exist.
	Stored  *layout.Stored
	Offsets offsets.Stored
	Status  Status
	Updated time.Time
}

// Load finds a topic's table. For a new one it avoids the names of which isTopic says that another topic has them as its own.
func Load(ctx context.Context, env *Env, topic string, isTopic func(string) bool) (*Table, Contents, error) {
	found, free, err := env.Namespace.Find(ctx, topic)
	if err != nil {
		return nil, Contents{}, err
	}
	t := &Table{env: env, topic: topic, iceberg: found}
	if found == nil {
		if len(free) > 1 && free[0] != topic && isTopic(free[0]) {
			free = free[1:]
		}
		t.name = iceberg.Name{Namespace: env.Namespace.Name, Table: free[0]}
		return t, Contents{Offsets: offsets.Stored{}}, nil
	}
	m := found.Metadata()
	stored, layoutErr := layout.ReadStored(m.Schema(), m.LastColumnID, m.Properties)
	entries, offsetsErr := offsets.Read(m.Properties, env.Namespace.Connector)
	if err := errors.Join(layoutErr, offsetsErr); err != nil {
		return nil, Contents{}, fmt.Errorf("%s: %w", found.Name(), err)
	}
	t.name, t.stored = found.Name(), stored
	return t, Contents{Stored: stored, Offsets: entries, Status: readStatus(m.Properties), Updated: time.UnixMilli(m.LastUpdatedMillis)}, nil
}

// Close drops whatever has not been committed.
func (t *Table) Close() {
	if t.merge != nil {
		t.merge.Close()
	}
}

// Step is a layout, and changes in it.
type Step struct {
	// Layout has been planned from that of the step before, or from the table's contents. It is nil if it stays the same.
	Layout *layout.Layout
	Change layout.Change
	// Batch may be nil.
	Batch *merge.Batch
}

// Apply frees the step's batch. Nothing shows before the next commit, but for a new table.
func (t *Table) Apply(ctx context.Context, step Step) error {
	if step.Batch != nil {
		defer step.Batch.Free()
	}
	if step.Layout != nil {
		if err := t.setLayout(ctx, step.Layout, step.Change); err != nil {
			return err
		}
	}
	if step.Batch == nil {
		return nil
	}
	return t.merge.Apply(ctx, step.Batch)
}

func (t *Table) setLayout(ctx context.Context, l *layout.Layout, change layout.Change) (err error) {
	t.layout = l
	if t.iceberg == nil {
		err = t.create(ctx)
	}
	if err == nil && t.merge == nil {
		t.merge, err = merge.Open(ctx, t.env.Compaction, t.iceberg, merge.Options{Layout: mergeLayout(t.stored), Doubt: t.addDoubt})
	}
	if err != nil {
		return err
	}
	for _, s := range l.Shards {
		if s.State.Floor != "" {
			t.merge.RaiseFloor(mergeShard(s.State), s.State.Floor)
		}
	}
	if !change.Alters {
		return nil
	}
	return t.merge.Alter(ctx, mergeLayout(l.Stored), change.Rewrite)
}

func (t *Table) create(ctx context.Context) error {
	properties := map[string]string{}
	maps.Copy(properties, t.env.CreateProperties)
	maps.Copy(properties, t.describe(nil))
	properties[connectorProperty], properties[topicProperty] = t.env.Namespace.Connector, t.topic
	schema := t.layout.Stored.Schema.Iceberg
	created, err := iceberg.Create(ctx, t.env.Namespace.Catalog, t.name, iceberg.Definition{Schema: schema, Properties: properties}, iceberg.Options{})
	if err != nil {
		return fmt.Errorf("creating %s: %w", t.name, err)
	}
	m := created.Metadata()
	if t.env.Namespace.checkOwner(created) != nil || m.Properties[topicProperty] != t.topic || m.Head() != nil || !reflect.DeepEqual(m.Schema().Fields(), schema.Fields()) {
		return fmt.Errorf("another task has just created %s", t.name)
	}
	t.iceberg, t.stored = created, t.layout.Stored
	return nil
}

// describe returns the properties of the layout and the config that differ from the current ones.
func (t *Table) describe(current map[string]string) map[string]string {
	properties := map[string]string{layout.StateProperty: t.layout.Stored.State.Encode(), "comment": t.layout.Comment()}
	maps.Copy(properties, t.env.WriteProperties)
	maps.DeleteFunc(properties, func(name, value string) bool { return current[name] == value })
	return properties
}

func (t *Table) addDoubt(ctx context.Context, id, cause string) error {
	t.doubt = cause
	reported := map[string]bool{}
	for _, s := range t.layout.Model.LiveShards() {
		if reported[s.Topic] {
			continue
		}
		reported[s.Topic] = true
		if err := t.env.Upstream.AddLoss(ctx, s.Topic, id, cause); err != nil {
			return err
		}
	}
	return nil
}

// Upkeep does what is due of compaction and expiry. With refresh it also notices that the table has been dropped.
func (t *Table) Upkeep(ctx context.Context, refresh bool) error {
	if t.merge == nil {
		return nil
	}
	if refresh {
		if err := t.iceberg.Refresh(ctx); err != nil {
			return err
		}
	}
	return t.merge.Upkeep(ctx)
}

// mergeLayout leaves the shard out of the key, which then stays the same when a second shard appears. Package merge tells shards apart itself.
func mergeLayout(s *layout.Stored) merge.Layout {
	key := slices.DeleteFunc(slices.Clone(s.State.Key), func(id int) bool { return slices.Contains(s.State.Shard, id) })
	return merge.Layout{Schema: s.Schema, Key: key, Order: s.State.Order, ShardFields: s.State.Shard, OnlyShard: mergeShard(&s.State.Shards[0])}
}

func mergeShard(s *layout.ShardState) merge.Shard {
	return merge.Shard{Source: s.Server, Database: s.Database, Table: s.Table}
}
