package compact

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
)

const (
	// sharedReadAhead is divided among the files that are read at once.
	sharedReadAhead = 16 << 20
	// A rewrite takes about memoryPerByte for each byte of its files, but at most maxMemory.
	memoryPerByte, maxMemory = 4, 64 << 20
)

// rewrite copies the live rows of some files of one partition into one file.
type rewrite struct {
	inputs []input
	output *fileset.File
	// origins has a byte for each row of the output, which is the number of its input.
	origins spool.Buffer
}

type input struct {
	file *fileset.File
	// planned is a copy of the file, with the dead rows that it had when the rewrite was planned.
	planned fileset.File
}

func newRewrite(group []usage, edit *fileset.Edit, pool *spool.Pool) *rewrite {
	r := &rewrite{origins: pool.NewBuffer()}
	for _, f := range group {
		in := input{file: f.file, planned: *f.file}
		in.planned.Dead = edit.Dead(f.file)
		r.inputs = append(r.inputs, in)
	}
	slices.SortStableFunc(r.inputs, func(a, b input) int { return cmp.Compare(a.planned.Sequence, b.planned.Sequence) })
	return r
}

// source is an input that is being read.
type source struct {
	number byte
	reader *fileset.Reader
	// row is nil once there are no more.
	row datafile.Row
	key []byte
}

func (s *source) advance(watcher Watcher) (err error) {
	s.row, _, err = s.reader.Next()
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil && watcher != nil:
		s.key = watcher.AppendKey(s.key[:0], s.row)
	}
	return err
}

func (r *rewrite) run(ctx context.Context, j *job) error {
	var memory int64
	for _, in := range r.inputs {
		memory = min(memory+memoryPerByte*in.planned.Entry.FileSizeBytes(), maxMemory)
	}
	j.store.Space.Pool.Hold(memory)
	defer j.store.Space.Pool.Hold(-memory)
	specID, partition := j.store.PartitionOf(&r.inputs[0].planned)
	writer := j.store.NewWriter(j.schema, j.options, specID, partition)
	defer writer.Free()
	atOnce := 1
	if j.sorted {
		atOnce = len(r.inputs)
	}
	for first := 0; first < len(r.inputs); first += atOnce {
		copied, err := r.copyWhole(ctx, j, first, writer)
		if err != nil {
			return err
		} else if copied {
			continue
		}
		sources := make([]*source, atOnce)
		for i := range sources {
			file := &r.inputs[first+i].planned
			reader, err := j.store.Read(ctx, file, file.Dead, j.schema, sharedReadAhead/int64(max(atOnce, 3)))
			if err != nil {
				return err
			}
			sources[i] = &source{number: byte(first + i), reader: reader}
		}
		err = r.copyRows(ctx, j, sources, writer)
		if err != nil {
			return err
		}
	}
	r.output = writer.File
	return writer.Close(ctx)
}

// copyWhole copies an input without decoding it, if nobody needs to see its rows and all of them are live.
func (r *rewrite) copyWhole(ctx context.Context, j *job, number int, writer *fileset.Writer) (copied bool, err error) {
	file := &r.inputs[number].planned
	if j.watcher != nil || j.sorted || !file.Dead.IsEmpty() || !writer.Rows.MayCopy(file.Entry.FileSizeBytes()) {
		return false, nil
	}
	copied, err = writer.Copy(ctx, file)
	origins := bytes.Repeat([]byte{byte(number)}, 4096)
	for left := file.Entry.Count(); copied && left > 0 && err == nil; left -= int64(len(origins)) {
		err = j.store.Space.Write(&r.origins, origins[:min(left, int64(len(origins)))])
	}
	return copied, err
}

// copyRows always takes the row with the least key next, so sorted files give a sorted one. Others do no harm.
func (r *rewrite) copyRows(ctx context.Context, j *job, sources []*source, writer *fileset.Writer) error {
	for _, s := range sources {
		err := s.advance(j.watcher)
		if err != nil {
			return err
		}
	}
	for {
		var least *source
		for _, s := range sources {
			if s.row != nil && (least == nil || bytes.Compare(s.key, least.key) < 0) {
				least = s
			}
		}
		if least == nil {
			return nil
		}
		var err error
		if j.watcher != nil {
			err = j.watcher.Wrote(writer.File, writer.Rows.Rows(), least.key, least.row)
		}
		err = cmp.Or(err, writer.Rows.Write(least.row), j.store.Space.Write(&r.origins, []byte{least.number}), least.advance(j.watcher), ctx.Err())
		if err != nil {
			return err
		}
	}
}

// replace has an edit replace the inputs by the output, and delete there the rows that have been
// deleted in the inputs meanwhile. It does nothing if an input is gone, or if one of its rows has come back.
func (r *rewrite) replace(set *fileset.Set, edit *fileset.Edit) error {
	var changed bool
	for _, in := range r.inputs {
		dead := in.file.Dead.Cardinality()
		if !set.Has(in.file) || fileset.Union(in.file.Dead, in.planned.Dead).Cardinality() != dead {
			return nil
		}
		changed = changed || dead != in.planned.Dead.Cardinality()
	}
	r.swap(edit)
	if !changed {
		return nil
	}
	return r.carryDeletes(edit)
}

func (r *rewrite) swap(edit *fileset.Edit) {
	for _, in := range r.inputs {
		edit.Remove(in.file)
	}
	edit.Added = append(edit.Added, r.output)
}

func (r *rewrite) carryDeletes(edit *fileset.Edit) error {
	type cursor struct {
		// copied and live have a bit for each row of an input.
		copied, live []byte
		next         int64
	}
	cursors := make([]cursor, len(r.inputs))
	for i, in := range r.inputs {
		rows := in.planned.Entry.Count()
		cursors[i] = cursor{copied: in.planned.Dead.KeepMaskBytes(rows), live: in.file.Dead.KeepMaskBytes(rows)}
	}
	origins := bufio.NewReader(r.origins.Reader())
	for position := range r.origins.Len() {
		number, err := origins.ReadByte()
		if err != nil {
			return err
		}
		c := &cursors[number]
		for !fileset.HasBit(c.copied, c.next) {
			c.next++
		}
		if !fileset.HasBit(c.live, c.next) {
			edit.Delete(r.output, position)
		}
		c.next++
	}
	return nil
}
