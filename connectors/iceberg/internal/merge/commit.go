package merge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/compact"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// Commit is what the caller adds to a commit.
type Commit struct {
	// Properties are set on the table, and Summary on the snapshot. Compactions repeat its entries that start with "millrace.".
	Properties, Summary map[string]string
	// Complete says that the table has been given every change that was made before it. It is zero if unknown.
	// Remembered deletes are forgotten only once it has passed them.
	Complete time.Time
}

// Commit adds one snapshot with all that was done since the last. If another engine has compacted the table
// meanwhile, it works the deletes out again. If another task has committed, it fails with [ErrOtherWriter].
func (t *Table) Commit(ctx context.Context, commit Commit) error {
	if commit.Complete.After(t.state.Complete) {
		t.state.Complete = commit.Complete.UTC()
	}
	t.state.forget(t.env.Now())
	for attempt := 1; ; attempt++ {
		err := t.sync(ctx)
		if err == nil {
			err = t.applyFloors(ctx)
		}
		if err == nil {
			err = t.tryCommit(ctx, commit)
		}
		if err == nil {
			break
		} else if !errors.Is(err, iceberg.ErrConflict) || attempt == compact.MaxAttempts {
			return err
		}
	}
	t.files.Store.Discard(ctx, slices.DeleteFunc(t.deletes.uncommitted, t.deletes.isListed)...)
	t.deletes.uncommitted = nil
	t.resetPending()
	return cmp.Or(t.sync(ctx), t.trim())
}

func (t *Table) tryCommit(ctx context.Context, commit Commit) (err error) {
	edit := &t.edit
	if !t.pending.altered {
		edit, err = t.compactor.Inline(ctx, edit)
		if err != nil {
			return err
		}
	}
	next := t.nextState(edit)
	change := &iceberg.Change{
		Properties: map[string]string{stateProperty: next.String()},
		Summary:    map[string]string{commitEntry: strconv.FormatInt(next.Commits, 10)},
		Check:      t.checkUnchanged,
	}
	maps.Copy(change.Properties, commit.Properties)
	maps.Copy(change.Summary, commit.Summary)
	if added := slices.DeleteFunc(slices.Clone(t.deletes.uncommitted), func(l string) bool { return !t.deletes.isListed(l) }); len(added) > 0 {
		change.Summary[deletesEntry] = strings.Join(added, ",")
	}
	if t.pending.altered {
		change.Schema = t.layout.Schema.Iceberg
	}
	if t.pending.tagged {
		change.Tag, change.TagFor = floorTag(t.env.Now(), next.Commits), keepTagFor
	}
	err = t.files.Commit(ctx, edit, change)
	if err == nil {
		t.state = next
	}
	return err
}

func (t *Table) nextState(edit *fileset.Edit) state {
	next := t.state
	next.Commits, next.Rows = next.Commits+1, liveRows(edit, t.files)
	if t.pending.dropped {
		next.PurgeThrough = t.files.Metadata.LastSequenceNumber + 1
	}
	return next
}

func liveRows(edit *fileset.Edit, set *fileset.Set) (rows int64) {
	for _, file := range edit.Files(set) {
		rows += edit.LiveRows(file)
	}
	return rows
}

// checkUnchanged allows a commit only on what [Table.sync] has seen.
func (t *Table) checkUnchanged(m *iceberg.Metadata) error {
	seen := t.files.Metadata
	if m.HeadID() != seen.HeadID() || m.LastSequenceNumber != seen.LastSequenceNumber || m.CurrentSchemaID != seen.CurrentSchemaID {
		return iceberg.ErrConflict
	}
	return nil
}
