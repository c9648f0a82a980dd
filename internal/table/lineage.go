package table

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

// origin says what a field was in the source's change event. The zero origin is that of a field that a transform made.
type origin struct {
	column *connect.Column
	// sourceField is the name of a field of the source block.
	sourceField string
	isOperation bool
}

// lineage follows the fields of one change event through the transforms.
type lineage struct {
	fields []trackedField
	// zone is that of the first [ZoneChooser] on the way, or nil.
	zone *javatime.Zone
	// wrapped means that a transform has met the value inside JsonConverter's wrapper, which the paths then include.
	wrapped bool
}

type trackedField struct {
	at     connect.FieldPath
	origin origin
}

// ZoneChooser is a transform that writes TIMESTAMP columns as text that does not name its time zone.
type ZoneChooser interface {
	TimestampZone() javatime.Zone
}

// newLineage starts with the fields of a change event that has its row in rowField, which is before or after.
func newLineage(v *connect.TableVersion, rowField string) *lineage {
	l := &lineage{}
	track := func(o origin, part connect.RecordPart, names ...string) {
		l.fields = append(l.fields, trackedField{connect.FieldPath{Part: part, Names: names}, o})
	}
	for i := range v.Columns {
		track(origin{column: &v.Columns[i]}, connect.InValue, rowField, v.Columns[i].Name)
	}
	for _, f := range v.Template.Value.Struct().Get(debezium.FieldSource).Struct().Schema.Fields {
		track(origin{sourceField: f.Name}, connect.InValue, debezium.FieldSource, f.Name)
	}
	track(origin{isOperation: true}, connect.InValue, debezium.FieldOperation)
	return l
}

// follow moves the fields as a transform is about to move them in r.
func (l *lineage) follow(t connect.Transform, r *connect.Record) {
	if chooser, ok := t.(ZoneChooser); ok && l.zone == nil {
		l.zone = new(chooser.TimestampZone())
	}
	l.followWrapper(r)
	mover, ok := t.(connect.FieldMover)
	if !ok {
		return
	}
	moved := make([]trackedField, 0, len(l.fields))
	for _, f := range l.fields {
		for _, to := range mover.MoveField(r, f.at) {
			moved = append(moved, trackedField{to, f.origin})
		}
	}
	l.fields = moved
}

// followWrapper notices a value that was written with its schema, and read without.
func (l *lineage) followWrapper(r *connect.Record) {
	if l.wrapped || r.ValueSchema != nil || r.Value.Type() != connect.TypeMap {
		return
	}
	_, hasSchema := r.Value.Lookup(WrapperSchema)
	_, hasPayload := r.Value.Lookup(WrapperPayload)
	l.wrapped = hasSchema && hasPayload && l.originsIn(nil)[WrapperSchema] == origin{}
	for i, f := range l.fields {
		if l.wrapped && f.at.Part == connect.InValue {
			l.fields[i].at.Names = slices.Concat([]string{WrapperPayload}, f.at.Names)
		}
	}
}

// originsIn returns the origin of each member of the object at a path in the record's value, by its name.
func (l *lineage) originsIn(path []string) map[string]origin {
	origins := map[string]origin{}
	for _, f := range l.fields {
		if f.at.Part == connect.InValue && len(f.at.Names) == len(path)+1 && slices.Equal(f.at.Names[:len(path)], path) {
			origins[f.at.Names[len(path)]] = f.origin
		}
	}
	return origins
}
