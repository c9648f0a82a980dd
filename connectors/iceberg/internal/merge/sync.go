package merge

import (
	"context"
	"fmt"
	"path"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// sync catches up with the metadata that the handle has, and checks what others have done to the table.
func (t *Table) sync(ctx context.Context) error {
	before := t.files.Metadata
	err := t.files.Sync(ctx)
	if err != nil || t.files.Metadata == before {
		return err
	}
	err = t.checkWriters(before)
	// The reload's floor removes the files that they apply to, and so the deletes themselves. Until then nothing is compacted.
	if location := t.files.EqualityDeletes; err == nil && location != "" {
		err = t.doubt(ctx, "equality:"+path.Base(location), "another engine has written equality deletes")
	}
	if err != nil {
		return err
	}
	id, cause := foreignChange(t.files.Metadata, &t.state, liveRows(&fileset.Edit{}, t.files))
	if id == "" || t.doubted[id] {
		return t.followRows(ctx)
	}
	err = t.doubt(ctx, id, cause)
	if err == nil && before != nil { // An edit that was worked out from other rows might leave a key twice.
		return connect.Retriable(fmt.Errorf("%s must be opened again, because %s", t.files.Store.Table.Name(), cause))
	}
	return err
}

func (t *Table) checkWriters(before *iceberg.Metadata) error {
	m, name := t.files.Metadata, t.files.Store.Table.Name()
	stored, err := parseState(m.Properties)
	switch {
	case err != nil:
		return err
	case stored.Commits != t.state.Commits:
		return connect.Retriable(ErrOtherWriter)
	case t.pending.altered && m.CurrentSchemaID != before.CurrentSchemaID, !t.pending.altered && !t.layout.isOf(m.Schema()):
		return connect.Retriable(fmt.Errorf("another engine has changed the columns of %s", name))
	}
	return nil
}

// lastOwnSnapshot returns the latest snapshot of ours, and the latest one after it that may have changed rows. Either may be nil.
func lastOwnSnapshot(m *iceberg.Metadata) (own, foreign *iceberg.Snapshot) {
	for snapshot := range m.Ancestors(m.HeadID()) {
		if snapshot.Summary.Get(commitEntry) != "" {
			return snapshot, foreign
		}
		if foreign == nil && snapshot.Summary.Get("operation") != "replace" {
			foreign = snapshot
		}
	}
	return nil, foreign
}

// foreignChange says how another engine has changed the rows since the commit of a state, if it has.
func foreignChange(m *iceberg.Metadata, s *state, rows int64) (id, cause string) {
	own, foreign := lastOwnSnapshot(m)
	commits := strconv.FormatInt(s.Commits, 10)
	switch {
	case rows == 0 && s.Rows == 0:
		return "", ""
	case foreign != nil:
		return fmt.Sprintf("snapshot:%d", foreign.ID), fmt.Sprintf("another engine has changed its rows, in the snapshot %d", foreign.ID)
	case own != nil && own.Summary.Get(commitEntry) != commits:
		return "rollback:" + m.UUID + ":" + commits, "it has been rolled back to an earlier snapshot"
	case rows != s.Rows: // The snapshots that would tell have expired.
		return "rows:" + m.UUID + ":" + commits, fmt.Sprintf("another engine has changed its rows, from %d to %d", s.Rows, rows)
	}
	return "", ""
}
