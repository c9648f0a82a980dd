// Package merge keeps one Iceberg table equal to a table of a database, from its changes in any order and any number of times.
//
// A [Table] writes the new rows to data files and deletes the old ones by position. Each row holds the order of its change,
// and deletes are remembered, so a change that is not the latest of its key is dropped. The package knows nothing
// of Kafka: the caller's checkpoints are properties, which are committed together with the rows.
package merge

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/compact"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// ErrOtherWriter means that another task has committed to the table since it was opened.
var ErrOtherWriter = errors.New("another task has written the table")

// Options say how a [Table] is written.
type Options struct {
	// Layout is that of the table's current schema.
	Layout Layout
	// Doubt is called when the rows may differ from the source's, as after another engine has changed some. The caller
	// should have the table reloaded. The same cause may be reported again with the same id. An error ends the Table.
	Doubt func(ctx context.Context, id, cause string) error
}

// Table is the only writer of a table. It is for one goroutine at a time.
//
// After any error, close it, open the table again, and go on from the properties that it then has.
type Table struct {
	env     *compact.Env
	onDoubt func(ctx context.Context, id, cause string) error
	doubted map[string]bool

	// files is what is committed. The other fields also have what is not.
	files   *fileset.Set
	layout  *Layout
	state   state
	shards  map[Shard]*shardState // those of state
	edit    fileset.Edit
	pending pending
	// deleted names the committed rows that edit deletes, by their keys.
	deleted recordLog

	locator   *locator
	deletes   *deleteMemory
	compactor *compact.Compactor
}

// pending is what the next commit does besides the edit.
type pending struct {
	changed bool
	// altered means that the layout has changed, dropped that it has lost a column, and rewritten that no committed file remains.
	altered, dropped, rewritten bool
	// While floorRaised, the files that are not in aboveFloors may have live rows below a floor.
	floorRaised bool
	aboveFloors map[*fileset.File]bool
	// tagged means that a floor has removed committed rows.
	tagged bool
}

// Open starts from the metadata that the table has loaded. Nobody else may use that handle to commit rows.
func Open(ctx context.Context, env *compact.Env, table *iceberg.Table, options Options) (*Table, error) {
	err := options.Layout.check()
	if err != nil {
		return nil, err
	}
	store := fileset.Store{Table: table, Space: env.Space}
	t := &Table{
		env: env, onDoubt: options.Doubt, doubted: map[string]bool{}, files: fileset.New(store), layout: &options.Layout,
		shards: map[Shard]*shardState{}, deleted: newRecordLog(env.Space), locator: newLocator(store),
	}
	t.state, err = parseState(table.Metadata().Properties)
	if err != nil {
		return nil, err
	}
	for _, s := range t.state.Shards {
		t.shards[s.Shard] = s
	}
	t.deletes, t.compactor = newDeleteMemory(store, &t.state), compact.New(env, t.files, compactionOwner{t})
	t.resetPending()
	err = t.sync(ctx)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Table) resetPending() {
	t.edit, t.pending = fileset.Edit{}, pending{aboveFloors: map[*fileset.File]bool{}}
	t.deleted.free()
}

// shardState adds the shard to the state if it is not there.
func (t *Table) shardState(shard Shard) *shardState {
	if t.shards[shard] == nil {
		t.shards[shard] = &shardState{Shard: shard}
		t.state.Shards = append(t.state.Shards, t.shards[shard])
	}
	return t.shards[shard]
}

// Changed reports whether the table has something of its own to commit.
func (t *Table) Changed() bool { return t.pending.changed }

// Upkeep is [compact.Compactor.Tick]. Call it after each commit and every few seconds, also while the table is idle.
func (t *Table) Upkeep(ctx context.Context) error {
	if t.pending.altered {
		return t.trim()
	}
	return cmp.Or(t.compactor.Tick(ctx), t.trim())
}

// IsCompacting reports whether a compaction is under way, which a later [Table.Upkeep] commits.
func (t *Table) IsCompacting() bool { return t.compactor.IsBusy() }

func (t *Table) trim() error {
	return cmp.Or(t.locator.trim(), t.deletes.trim(), t.env.Space.Trim(&t.deleted.data))
}

// Close stops the upkeep, and drops what has not been committed.
func (t *Table) Close() {
	t.compactor.Close()
	t.locator.clear()
	t.deletes.clear()
	t.deleted.free()
}

func (t *Table) doubt(ctx context.Context, id, cause string) error {
	if t.doubted[id] {
		return nil
	}
	t.doubted[id], t.pending.changed = true, true
	return t.onDoubt(ctx, id, cause)
}

// compactionOwner is the [compact.Owner] of a table.
type compactionOwner struct{ t *Table }

func (o compactionOwner) Sync(ctx context.Context) error { return o.t.sync(ctx) }

// Prepare repeats what the last commit's summary says about the rows, since they stay the same.
func (o compactionOwner) Prepare(change *iceberg.Change) {
	change.Check, change.Summary = o.t.checkUnchanged, map[string]string{}
	if last, _ := lastOwnSnapshot(o.t.files.Metadata); last != nil {
		for name, value := range last.Summary.All() {
			if strings.HasPrefix(name, "millrace.") && name != deletesEntry {
				change.Summary[name] = value
			}
		}
	}
}

func (o compactionOwner) IsOutdated(file *fileset.File) bool {
	return file.Sequence > 0 && file.Sequence <= o.t.state.PurgeThrough
}

func (o compactionOwner) Watch() (compact.Watcher, bool) {
	return o.t.locator.newIndexer(o.t.layout), !o.t.layout.isKeyless()
}
