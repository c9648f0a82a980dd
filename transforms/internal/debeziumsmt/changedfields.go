package debeziumsmt

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// changedFields is Debezium's ExtractChangedRecordState.
type changedFields struct {
	smt.Stateless
	// These are templates without a value. The key is empty if the header is not wanted.
	changed, unchanged connect.Header
	allocator          smt.HeaderAllocator
}

func (t *changedFields) Define(d *connect.ConfigDef) {
	d.String(&t.changed.Key, "header.changed.name", "A header to list the columns that an update changed.")
	d.String(&t.unchanged.Key, "header.unchanged.name", "A header to list the columns that an update left as they were.")
	d.Rule(func() {
		names := &connect.Schema{Type: connect.TypeString, Optional: true}
		for _, header := range []*connect.Header{&t.changed, &t.unchanged} {
			header.Schema = &connect.Schema{Type: connect.TypeArray, Optional: true, Name: header.Key, Values: names}
		}
	})
}

func (t *changedFields) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	event := debezium.ChangeEvent(r)
	if event == nil {
		return true, nil
	}
	if event.Schema.FieldIndex(debezium.FieldBefore) == smt.Absent || event.Schema.FieldIndex(debezium.FieldAfter) == smt.Absent {
		return false, fmt.Errorf("%s lacks before or after; put this transform before any that changes the event", event.Schema.Name)
	}
	var changed, unchanged []connect.Value
	before := smt.StructOrNil(event.Get(debezium.FieldBefore))
	after := smt.StructOrNil(event.Get(debezium.FieldAfter))
	if before != nil && after != nil {
		changed, unchanged = compareRows(arena, before, after)
	}
	r.Headers = t.allocator.Copy(r.Headers, 2)
	addList(r, t.changed, changed)
	addList(r, t.unchanged, unchanged)
	return true, nil
}

func addList(r *connect.Record, header connect.Header, names []connect.Value) {
	header.Value = connect.Array(names)
	if header.Key != "" {
		r.Headers = append(r.Headers, header)
	}
}

// compareRows counts a column that only one row has as changed.
func compareRows(arena *connect.Arena, before, after *connect.Struct) (changed, unchanged []connect.Value) {
	changed, unchanged = arena.Values(len(after.Values))[:0], arena.Values(len(after.Values))[:0]
	for i, field := range after.Schema.Fields {
		if old := positionIn(before.Schema, field.Name, i); old != smt.Absent && sameContent(before.Values[old], after.Values[i]) {
			unchanged = append(unchanged, connect.String(field.Name))
		} else {
			changed = append(changed, connect.String(field.Name))
		}
	}
	for i, field := range before.Schema.Fields {
		if positionIn(after.Schema, field.Name, i) == smt.Absent {
			changed = append(changed, connect.String(field.Name))
		}
	}
	return changed, unchanged
}

// positionIn returns the position of a field. It tries the likely position before it searches.
func positionIn(schema *connect.Schema, name string, likely int) int {
	if likely < len(schema.Fields) && schema.Fields[likely].Name == name {
		return likely
	}
	return schema.FieldIndex(name)
}

// sameContent is [connect.Value.Equal] without regard to the order of a map.
func sameContent(a, b connect.Value) bool {
	if a.Type() != connect.TypeMap || b.Type() != connect.TypeMap || len(a.Elements()) != len(b.Elements()) {
		return a.Equal(b)
	}
	for pair := range slices.Chunk(a.Elements(), 2) {
		found := false
		for other := range slices.Chunk(b.Elements(), 2) {
			found = found || pair[0].Equal(other[0]) && sameContent(pair[1], other[1])
		}
		if !found {
			return false
		}
	}
	return true
}
