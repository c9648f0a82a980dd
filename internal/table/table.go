// Package table is the model of a warehouse table: the MySQL tables that land in one directory, their columns
// through every DDL, their key, and the fields that say where a row comes from. [Build] makes it from what
// the sources and the sink say about themselves.
package table

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Table is one directory of the bucket, and the MySQL tables that land in it.
type Table struct {
	// Name is the topic after the sink's transforms.
	Name string
	// PartitionPath is an example of the directories below the table's, such as dt=2026-03-01/hour=08.
	PartitionPath string
	Shards        []*Shard
	// Columns are the columns that the table has today, the fields that transforms add included.
	Columns  []*Column
	Metadata MetadataFields
	Shape    Shape

	// aside is what [Table.namesAside] gives.
	aside []string
}

// LiveShards returns the shards that have not been dropped.
func (t *Table) LiveShards() []*Shard {
	return slices.DeleteFunc(slices.Clone(t.Shards), func(s *Shard) bool { return s.Dropped })
}

// AsOf returns the table as the schema history had it at a time, or nil if it did not exist yet.
func (t *Table) AsOf(at time.Time) *Table {
	old := &Table{Name: t.Name, PartitionPath: t.PartitionPath, Metadata: t.Metadata, Shape: t.Shape, aside: t.aside}
	for _, s := range t.Shards {
		then := *s
		then.Versions = slices.DeleteFunc(slices.Clone(s.Versions), func(v *Version) bool { return v.Start.Recorded.After(at) })
		if len(then.Versions) > 0 {
			old.Shards = append(old.Shards, &then)
		}
	}
	old.Columns = mergeColumns(old)
	if len(old.Columns) == 0 {
		return nil
	}
	return old
}

// ChangedAt returns when the schema history last changed the table.
func (t *Table) ChangedAt() (latest time.Time) {
	for _, s := range t.Shards {
		if at := s.Current().Start.Recorded; at.After(latest) {
			latest = at
		}
	}
	return latest
}

// ErrNoKey means that a table has changes, but no latest row for each key.
var ErrNoKey = errors.New("it has no key; name one in the source's message.key.columns")

// CheckLatest fails, with the reason, if the files do not tell the latest row of each key.
func (t *Table) CheckLatest() error {
	for _, s := range t.LiveShards() {
		current := s.Current()
		if len(current.Key) == 0 {
			return ErrNoKey
		}
		for _, name := range current.Key {
			if !slices.ContainsFunc(current.Fields, func(f *Field) bool { return f.IsKey && f.Column.Name == name }) {
				return fmt.Errorf("its key's column %s does not land; keep it in the rows", name)
			}
		}
	}
	return t.CheckChanges()
}

// CountsRows reports whether the table has no key, but records that hold each row that a change removes.
// Its latest rows are then those that have been added more often than removed.
func (t *Table) CountsRows() bool {
	return t.Shape.Before != "" && slices.ContainsFunc(t.LiveShards(), func(s *Shard) bool { return len(s.Current().Key) == 0 })
}

// CheckChanges fails unless the files tell the deletes, the order of the changes and their shards.
func (t *Table) CheckChanges() error {
	switch {
	case t.Metadata.Delete.Field == "":
		return errors.New("deletes do not land; set delete.tombstone.handling.mode=rewrite on ExtractNewRecordState")
	case t.Metadata.Order == "" && !t.Metadata.HasPosition():
		return errors.New("its rows do not say which is the latest; set millrace.source.order=true on the source, and add source.order to add.fields")
	}
	return t.CheckShards()
}

// CheckShards fails if a landed row could be from either of two shards.
func (t *Table) CheckShards() error {
	seen := map[ShardID]*Shard{}
	for _, s := range t.Shards {
		landed := t.Metadata.LandedID(s.ID)
		if other := seen[landed]; other != nil {
			return fmt.Errorf("the rows of %s and %s cannot be told apart; add name, db and table to add.fields", other.ID, s.ID)
		}
		seen[landed] = s
	}
	return nil
}
