package table

import (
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

// origins returns the origin of each field at the top level of the record's value, by its name.
func (l *lineage) origins() map[string]origin {
	origins := make(map[string]origin, len(l.fields))
	for _, f := range l.fields {
		if f.at.Part == connect.InValue && len(f.at.Names) == 1 {
			origins[f.at.Names[0]] = f.origin
		}
	}
	return origins
}
