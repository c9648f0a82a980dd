package debeziumsmt

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// This file implements [connect.FieldMover] for the transforms that rename or move fields.

func (t *unwrap) MoveField(r *connect.Record, from connect.FieldPath) (to []connect.FieldPath) {
	envelope := debezium.ChangeEvent(r)
	if envelope == nil || from.Part != connect.InValue {
		return []connect.FieldPath{from}
	}
	plan, err := t.plans.Get(r.ValueSchema, t.planEvent)
	if err != nil {
		return nil // Apply reports it.
	}
	row := &plan.after
	if envelope.Values[row.index].IsNull() {
		row = &plan.before
	}
	if len(from.Names) > 1 && from.Names[0] == r.ValueSchema.Fields[row.index].Name {
		names := slices.Clone(from.Names[1:])
		if column := r.ValueSchema.Fields[row.index].Schema.FieldIndex(names[0]); column != smt.Absent {
			names[0] = row.schema.Fields[column].Name
		}
		to = append(to, connect.FieldPath{Part: connect.InValue, Names: names})
	}
	addCopies := func(part connect.RecordPart, copies []copiedField) {
		for _, f := range copies {
			if slices.Equal(f.pathIn(r.ValueSchema), from.Names) {
				to = append(to, connect.FieldPath{Part: part, Names: []string{f.Name}})
			}
		}
	}
	addCopies(connect.InValue, row.added)
	addCopies(connect.InHeaders, plan.headers)
	return to
}

// pathIn returns the field of the envelope that f is made from.
func (f *copiedField) pathIn(envelope *connect.Schema) []string {
	switch {
	case f.index == smt.Absent: // The only constant is __deleted, which says what the operation does.
		return []string{debezium.FieldOperation}
	case f.parent == smt.Absent:
		return []string{envelope.Fields[f.index].Name}
	}
	parent := envelope.Fields[f.parent]
	return []string{parent.Name, parent.Schema.Fields[f.index].Name}
}

func (t *headerToValue) MoveField(_ *connect.Record, from connect.FieldPath) []connect.FieldPath {
	if from.Part != connect.InHeaders || len(from.Names) == 0 {
		return []connect.FieldPath{from}
	}
	i := slices.Index(t.mapping.Headers, from.Names[0])
	if i < 0 {
		return []connect.FieldPath{from}
	}
	to := []connect.FieldPath{{Part: connect.InValue, Names: append(strings.Split(t.mapping.Fields[i], "."), from.Names[1:]...)}}
	if !t.mapping.Move {
		to = append(to, from)
	}
	return to
}
