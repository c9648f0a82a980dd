package sink

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/evolve"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/format"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
)

// maxKeptRow keeps the buffer of one huge record from holding its memory for good.
const maxKeptRow = 1 << 20

// recordEncoder finds a record's directory and encodes its rows. A task has one, which works on one record at a time.
type recordEncoder struct {
	*resources
	partitioner partition.Partitioner
	views       []recordView
	// projections are for schema.compatibility, by the record's schema and the object's.
	projections connect.PlanCache[[2]*connect.Schema, *evolve.Projection]
}

// recordView is the value, the key or the headers of the current record.
type recordView struct {
	format.View
	schema *connect.Schema
	value  connect.Value
	row    []byte
}

// placedRecord is a record with its directory. It is valid until the encoder places the next one.
type placedRecord struct {
	*connect.Record
	partition.Place
	views []recordView
	arena *connect.Arena
	// tombstone means that the value is null and is left out of views.
	tombstone bool
}

func newRecordEncoder(shared *resources) *recordEncoder {
	e := &recordEncoder{resources: shared, partitioner: shared.config.Partition.New()}
	for _, view := range shared.config.Format.NewViews() {
		e.views = append(e.views, recordView{View: view})
	}
	return e
}

func (e *recordEncoder) place(arena *connect.Arena, r *connect.Record, now int64) (placed placedRecord, err error) {
	placed = placedRecord{Record: r, arena: arena, views: e.views}
	if r.Value.IsNull() && e.config.nulls == writeTombstones {
		placed.tombstone = true
		placed.Path = e.config.tombstonePath
		placed.views = e.views[1:]
	} else {
		placed.Place, err = e.partitioner.Place(r, now)
	}
	for i := 0; i < len(placed.views) && err == nil; i++ {
		view := &placed.views[i]
		view.schema, view.value, err = view.Of(arena, r)
	}
	return placed, err
}

// fit reports whether the record can join the group's objects. If need be, it projects the value onto their schema.
func (e *recordEncoder) fit(r *placedRecord, group *objectGroup) bool {
	if len(r.views) != len(group.objects) {
		return false // the partitioner has chosen the directory of the tombstones
	}
	// The value comes last, since projecting it cannot be undone.
	for i, o := range slices.Backward(group.objects) {
		view := &r.views[i]
		if !view.OneSchema || o.schema.Equal(view.schema) {
			continue
		}
		isValue := i == 0 && !r.tombstone
		if !isValue || !e.project(r.arena, view, o.schema) {
			return false
		}
	}
	return true
}

// project gives a value the schema of an open object, and reports whether schema.compatibility allows that.
func (e *recordEncoder) project(arena *connect.Arena, view *recordView, to *connect.Schema) bool {
	projection, _ := e.projections.Get([2]*connect.Schema{view.schema, to}, e.planProjection)
	if projection == nil {
		return false
	}
	view.schema = to
	view.value = projection.Apply(arena, view.value)
	return true
}

func (e *recordEncoder) planProjection(schemas [2]*connect.Schema) (*evolve.Projection, error) {
	from, to := schemas[0], schemas[1]
	projection := e.config.compatibility.Project(from, to)
	if projection != nil && len(projection.Dropped) > 0 {
		e.env.WarnOnce(fmt.Sprintf("schema.compatibility=%s writes version %d of %q as version %d, without the fields %q; NONE keeps them",
			e.config.compatibility, from.Version, from.Name, to.Version, projection.Dropped))
	}
	return projection, nil
}

func (r *placedRecord) directory() directory { return directory{r.Topic, r.Path} }

// encode makes all the rows before any is written, so that a bad record leaves the objects of a group in step.
func (r *placedRecord) encode() (err error) {
	for i := 0; i < len(r.views) && err == nil; i++ {
		view := &r.views[i]
		if cap(view.row) > maxKeptRow {
			view.row = nil
		}
		view.row, err = view.AppendRow(view.row[:0], view.schema, view.value)
	}
	return err
}
