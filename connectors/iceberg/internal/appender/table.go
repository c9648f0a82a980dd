package appender

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/offsets"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

const (
	// writerSummary names the task that made a snapshot.
	writerSummary = "millrace.writer"
	// evolutionAttempts is how often a change of the schema may lose to those of other tasks.
	evolutionAttempts = 10
)

var errOvertaken = errors.New("another task has committed records of the same partition")

// table holds the rows that a task has for one table.
type table struct {
	set    *tableSet
	handle *iceberg.Table
	// loaded is when the metadata was last known to be the latest.
	loaded time.Time
	layout *layout
	upkeep upkeep
	// sources, stored and buffers cover the time since the last commit. stored is nil until a source needs it.
	sources map[*partition]*source
	stored  offsets.Stored
	buffers []*buffer
	// row, key and source are those of the prepared record. row is one cell that holds the record's row.
	row, key datafile.Row
	source   *source
	metrics  tableMetrics
	// topics and rows are all that the table has been given. No element of topics is ever overwritten.
	topics []string
	rows   int64
}

// source is a partition whose records the table has been given.
type source struct {
	// expected is the partition's entry in the table, which a commit must still find there.
	expected offsets.Entry
	landed   int64
	hasRows  bool
}

func newTable(set *tableSet, handle *iceberg.Table) *table {
	return &table{
		set: set, handle: handle, loaded: time.Now(), sources: map[*partition]*source{}, metrics: newTableMetrics(set.env.Metrics, handle.Name()),
		upkeep: upkeep{env: set.compaction, table: handle, writer: set.writer},
	}
}

// tableError has the task start again if the table was dropped, since a new task creates it or says what to do.
func tableError(name iceberg.Name, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, iceberg.ErrNoSuchTable) || errors.Is(err, iceberg.ErrConflict) {
		err = connect.Retriable(err)
	}
	return fmt.Errorf("table %s: %w", name, err)
}

// prepare makes a record's row, unless the table has it already.
func (t *table) prepare(ctx context.Context, from *partition, r *connect.Record) (hasRow bool, err error) {
	t.source = t.sources[from]
	if t.source == nil {
		t.source, err = t.addSource(ctx, from)
		if err != nil {
			return false, err
		}
	}
	if r.Offset < t.source.landed {
		return false, nil
	}
	err = t.encode(ctx, r)
	if err != nil {
		return false, err
	}
	t.key, err = t.layout.partitioner.AppendKey(t.key[:0], datafile.Row(t.row.Cell(0)))
	if err != nil {
		return false, refusal{err}
	}
	return true, nil
}

func (t *table) addPrepared() (err error) {
	b := t.layout.buffers[string(t.key)]
	if b == nil {
		b, err = newBuffer(t.layout, t.key, fileset.Store{Table: t.handle, Space: t.set.space})
		if err != nil {
			return tableError(t.handle.Name(), err)
		}
		t.layout.buffers[string(t.key)], t.buffers = b, append(t.buffers, b)
		t.set.buffered.files++
	}
	t.rows++
	t.set.buffered.bytes += len(t.row)
	t.source.hasRows = true
	return tableError(t.handle.Name(), b.add(t.row))
}

func (t *table) addSource(ctx context.Context, from *partition) (_ *source, err error) {
	if t.loaded.IsZero() {
		err = t.refresh(ctx)
	}
	if err == nil {
		err = t.followMetadata()
	}
	if err == nil && t.stored == nil {
		t.stored, err = offsets.Read(t.handle.Metadata().Properties, t.set.env.Connector)
	}
	if err != nil {
		return nil, err
	}
	s := &source{expected: t.stored[from.offsets.Claim.TopicPartition], landed: from.offsets.Landed(t.stored)}
	t.sources[from] = s
	if topic := from.offsets.Claim.Topic; !slices.Contains(t.topics, topic) {
		t.topics = append(t.topics, topic)
	}
	return s, nil
}

func (t *table) refresh(ctx context.Context) error {
	if err := t.handle.Refresh(ctx); err != nil {
		return err
	}
	t.loaded, t.stored = time.Now(), nil
	return t.followMetadata()
}

// followMetadata gives later rows the table's present schema and partitions. The buffered rows keep theirs.
func (t *table) followMetadata() error {
	m := t.handle.Metadata()
	if t.layout != nil && t.layout.fits(m) {
		return nil
	}
	next, err := newLayout(m, t.set.rules(), t.set.config.WriteProperties)
	if err == nil {
		t.layout = next
	}
	return err
}

func (t *table) encode(ctx context.Context, r *connect.Record) (err error) {
	evolves := t.set.config.Append.Evolve
	if evolves && r.ValueSchema != nil && !t.layout.knows(r.ValueSchema) {
		err = t.evolve(ctx, r)
		if err != nil {
			return err
		}
		t.layout.remember(r.ValueSchema)
	}
	if t.tryEncoding(r) == nil {
		return nil
	}
	if time.Since(t.loaded) >= lookAgainAfter { // someone may have altered the table for this very record
		err = t.refresh(ctx)
	}
	if err == nil && evolves {
		err = t.evolve(ctx, r)
	}
	if err != nil {
		return err
	}
	return t.tryEncoding(r)
}

func (t *table) tryEncoding(r *connect.Record) error {
	row, mark := t.row[:0].Begin()
	row, err := t.layout.encoder.Append(row, r.ValueSchema, r.Value)
	if err != nil {
		return refusal{err}
	}
	t.row = row.End(mark)
	return nil
}

func (t *table) evolve(ctx context.Context, r *connect.Record) error {
	for attempt := 1; ; attempt++ {
		if err := t.followMetadata(); err != nil {
			return err
		}
		base := t.handle.Metadata()
		schema, err := t.layout.rules.Evolve(base.Schema(), base.LastColumnID, r.ValueSchema, r.Value)
		if err != nil {
			return refusal{err}
		} else if schema == nil {
			return t.followMetadata()
		}
		err = t.handle.Commit(ctx, &iceberg.Change{Schema: schema, Check: func(m *iceberg.Metadata) error {
			if m.CurrentSchemaID != base.CurrentSchemaID || m.LastColumnID != base.LastColumnID {
				return fmt.Errorf("%w: it has changed the schema", iceberg.ErrConflict)
			}
			return nil
		}})
		if err == nil {
			t.set.env.Logger.Info("changed a table's schema", "table", t.handle.Name().String())
			return t.followMetadata()
		}
		if !errors.Is(err, iceberg.ErrConflict) || attempt == evolutionAttempts {
			return err
		}
	}
}

// commit adds the files that the buffers have written. It fails with errOvertaken if they may repeat rows that the table has.
func (t *table) commit(ctx context.Context) error {
	connector, moved := t.set.env.Connector, offsets.Stored{}
	for p, s := range t.sources {
		if s.hasRows {
			moved[p.offsets.Claim.TopicPartition] = p.offsets.Entry(p.next)
		}
	}
	change := &iceberg.Change{Summary: map[string]string{writerSummary: t.set.writer, offsets.Property(connector): moved.Encode()}}
	for _, b := range t.buffers {
		change.Add = append(change.Add, b.files...)
	}
	change.Check = func(m *iceberg.Metadata) error {
		stored, err := offsets.Read(m.Properties, connector)
		if err != nil {
			return err
		}
		for p, s := range t.sources {
			if s.hasRows && stored[p.offsets.Claim.TopicPartition] != s.expected {
				return errOvertaken
			}
		}
		maps.Copy(stored, moved)
		change.Properties = map[string]string{offsets.Property(connector): stored.Encode()}
		return nil
	}
	if err := t.handle.Commit(ctx, change); err != nil {
		return err
	}
	t.metrics.committed(change.Add)
	return nil
}

func (t *table) discard() {
	for _, b := range t.buffers {
		b.free()
	}
	if t.layout != nil {
		clear(t.layout.buffers)
	}
	clear(t.sources)
	t.stored, t.buffers = nil, nil
}
