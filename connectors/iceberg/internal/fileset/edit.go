package fileset

import (
	"context"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// Edit is a change to the files of a [Set]. The zero Edit changes nothing.
type Edit struct {
	// Added are uploaded, but in no commit yet.
	Added []*File

	removed map[*File]bool
	deleted map[*File]*Positions
}

// Remove takes out a committed or an added file.
func (e *Edit) Remove(file *File) {
	if e.removed == nil {
		e.removed = map[*File]bool{}
	}
	e.removed[file] = true
}

// Delete deletes a live row of a committed or an added file.
func (e *Edit) Delete(file *File, position int64) {
	if e.deleted == nil {
		e.deleted = map[*File]*Positions{}
	}
	positions := e.deleted[file]
	if positions == nil {
		positions = Union()
		e.deleted[file] = positions
	}
	positions.Set(uint64(position))
}

// IsDead reports whether a row is deleted after the edit.
func (e *Edit) IsDead(file *File, position int64) bool {
	positions := e.deleted[file]
	return file.Dead.Contains(uint64(position)) || positions != nil && positions.Contains(uint64(position))
}

// Dead returns a file's deleted rows after the edit.
func (e *Edit) Dead(file *File) *Positions {
	if e.deleted[file] == nil {
		return file.Dead
	}
	return Union(file.Dead, e.deleted[file])
}

// LiveRows counts a file's rows after the edit.
func (e *Edit) LiveRows(file *File) int64 { return file.Entry.Count() - e.Dead(file).Cardinality() }

// Files returns the files of a set after the edit, oldest first. They may have no live rows.
func (e *Edit) Files(s *Set) []*File {
	return slices.DeleteFunc(slices.Concat(s.Files, e.Added), func(file *File) bool { return e.removed[file] })
}

// Fork returns an edit that starts as this one, in which files can be added and removed without changing this one.
func (e *Edit) Fork() *Edit {
	return &Edit{Added: slices.Clone(e.Added), removed: maps.Clone(e.removed), deleted: e.deleted}
}

// Commit writes an edit's delete files, and commits it with what change has besides files. It leaves out the files without live
// rows. The set is as before until it is synced. If the error is [iceberg.ErrConflict], the edit can be committed again after that.
func (s *Set) Commit(ctx context.Context, edit *Edit, change *iceberg.Change) error {
	var kept []*File
	var unused []string
	for i, file := range slices.Concat(s.Files, edit.Added) {
		isLive, isAdded := !edit.removed[file] && edit.LiveRows(file) > 0, i >= len(s.Files)
		switch {
		case isLive && isAdded:
			kept, change.Add = append(kept, file), append(change.Add, file.Entry)
		case isLive:
			kept = append(kept, file)
		case isAdded:
			unused = append(unused, file.Entry.FilePath())
		default:
			change.Remove = append(change.Remove, file.Entry.FilePath())
		}
	}
	written, err := s.writeDeletes(ctx, edit, kept, change)
	if err != nil {
		return err
	}
	change.Base = s.base
	err = s.Store.Table.Commit(ctx, change)
	if err != nil {
		return err
	}
	for _, file := range edit.Added {
		s.files[file.Entry.FilePath()] = file
	}
	for _, d := range written {
		s.deletes[keyOf(d.entry)] = d
	}
	s.Store.Discard(ctx, unused...)
	return nil
}

// Discard deletes files that no snapshot has or can get. Those that it cannot delete are left to the removal of orphans.
func (s Store) Discard(ctx context.Context, locations ...string) {
	for _, location := range locations {
		_ = s.Table.IO().Delete(ctx, location)
	}
}
