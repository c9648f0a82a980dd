package appender

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/compact"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/config"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/records"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// lookAgainAfter is how long the sink believes that a table or a column is missing.
const lookAgainAfter = time.Second

var tableOptions = iceberg.Options{WithoutStatistics: true}

// tableSet opens and creates a task's tables, and holds what they share.
type tableSet struct {
	env        *connect.TaskEnv
	config     *config.Config
	catalog    iceberg.Catalog
	space      scratch.Space
	compaction *compact.Env
	// writer names the task in the summaries of its snapshots.
	writer string

	all    []*table
	byName map[iceberg.Name]*table
	// missing says when each table was last found to be missing, since the last commit.
	missing  map[iceberg.Name]time.Time
	buffered struct{ bytes, files int }
}

func newTableSet(env *connect.TaskEnv, settings *config.Config, catalog iceberg.Catalog, space scratch.Space) *tableSet {
	compaction := compact.NewEnv(space, env.Logger)
	return &tableSet{
		env: env, config: settings, catalog: catalog, space: space, compaction: compaction, writer: env.Connector + "-" + strconv.Itoa(env.Task),
		byName: map[iceberg.Name]*table{}, missing: map[iceberg.Name]time.Time{},
	}
}

// openListed lets a wrong name or login fail the task before any record comes.
func (s *tableSet) openListed(ctx context.Context) error {
	for _, listed := range s.config.Append.Tables {
		handle, err := iceberg.Open(ctx, s.catalog, listed.Name, tableOptions)
		switch {
		case err == nil:
			s.register(handle)
		case !errors.Is(err, iceberg.ErrNoSuchTable):
			return fmt.Errorf("table %s: %w", listed.Name, err)
		case !s.config.Append.Create:
			return fmt.Errorf("table %s does not exist; create it, or set %s=true", listed.Name, config.CreateSetting)
		}
	}
	return nil
}

func (s *tableSet) register(handle *iceberg.Table) *table {
	t := newTable(s, handle)
	s.all, s.byName[handle.Name()] = append(s.all, t), t
	return t
}

func (s *tableSet) prepare(ctx context.Context, to *route, from *partition, r *connect.Record) (hasRow bool, err error) {
	if to.table == nil {
		to.table, err = s.open(ctx, to.name, r)
		if to.table == nil {
			return false, err
		}
	}
	return to.table.prepare(ctx, from, r)
}

// open returns neither a table nor an error if the record is to be dropped.
func (s *tableSet) open(ctx context.Context, name iceberg.Name, first *connect.Record) (*table, error) {
	if t := s.byName[name]; t != nil {
		return t, nil
	}
	if time.Since(s.missing[name]) >= lookAgainAfter {
		handle, err := iceberg.Open(ctx, s.catalog, name, tableOptions)
		if err == nil {
			return s.register(handle), nil
		} else if !errors.Is(err, iceberg.ErrNoSuchTable) {
			return nil, err
		}
		s.missing[name] = time.Now()
	}
	switch {
	case s.config.Append.Create:
		return s.create(ctx, name, first)
	case s.config.Append.SkipMissingTables:
		return nil, nil
	}
	return nil, refusal{fmt.Errorf("it does not exist; create it, or set %s to true to have the sink create tables, or to false to drop such records", config.CreateSetting)}
}

func (s *tableSet) create(ctx context.Context, name iceberg.Name, first *connect.Record) (*table, error) {
	rules := s.rules()
	schema, err := rules.NewSchema(first.ValueSchema, first.Value)
	if err != nil {
		return nil, refusal{err}
	}
	partitionBy, setting := s.config.Append.PartitionBy(name)
	spec, err := rules.NewSpec(partitionBy, schema)
	if err != nil {
		return nil, fmt.Errorf("it cannot be created with the partitions of %s: %w; correct that setting, or create the table yourself", setting, err)
	}
	handle, err := iceberg.Create(ctx, s.catalog, name, iceberg.Definition{Schema: schema, Spec: spec, Properties: s.config.CreateProperties}, tableOptions)
	if err != nil {
		return nil, err
	}
	s.env.Logger.Info("created a table", "table", name.String())
	return s.register(handle), nil
}

func (s *tableSet) rules() records.Rules {
	a := &s.config.Append
	return records.Rules{ForceOptional: a.ForceOptional, FoldCase: a.FoldCase, SkipUnknown: a.SkipUnknownFields}
}

// markStale has each table loaded again before it takes a partition's records, since another task may have had the partition.
func (s *tableSet) markStale() {
	for _, t := range s.all {
		t.loaded = time.Time{}
	}
}

func (s *tableSet) spill() error {
	for _, t := range s.all {
		for _, b := range t.buffers {
			if err := s.space.Trim(&b.rows); err != nil {
				return connect.Retriable(err)
			}
		}
	}
	return nil
}

// commit first writes every file, and then commits to every table. Some tables may have their rows although it fails.
func (s *tableSet) commit(ctx context.Context) error {
	defer s.discard()
	writes, writeCtx := connect.NewGroup(ctx)
	writes.SetLimit(s.config.CommitThreads)
	for _, t := range s.all {
		for _, b := range t.buffers {
			writes.Go(func() error { return tableError(t.handle.Name(), b.write(writeCtx)) })
		}
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	commits, _ := connect.NewGroup(ctx) // One table's error must not leave the outcome of another's commit unknown.
	commits.SetLimit(s.config.CommitThreads)
	for _, t := range s.all {
		if len(t.buffers) > 0 {
			commits.Go(func() error { return tableError(t.handle.Name(), t.commit(ctx)) })
		}
	}
	return commits.Wait()
}

func (s *tableSet) discard() {
	for _, t := range s.all {
		t.discard()
	}
	clear(s.missing)
	s.buffered.bytes, s.buffered.files = 0, 0
}
