package kafkasmt

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// This file implements [connect.FieldMover] for the transforms that rename or move fields.

// holds reports whether a field is in this part of the record.
func (p part) holds(field connect.FieldPath) bool {
	return len(field.Names) > 0 && (p == keyPart && field.Part == connect.InKey || p == valuePart && field.Part == connect.InValue)
}

// renamed returns a field's one new place, in the same part of the record.
func renamed(field connect.FieldPath, names ...string) []connect.FieldPath {
	return []connect.FieldPath{{Part: field.Part, Names: names}}
}

func (t *replaceField) MoveField(_ *connect.Record, from connect.FieldPath) []connect.FieldPath {
	if !t.part.holds(from) {
		return []connect.FieldPath{from}
	}
	name, keep := t.newName(from.Names[0])
	if !keep {
		return nil
	}
	return renamed(from, append([]string{name}, from.Names[1:]...)...)
}

func (t *flatten) MoveField(_ *connect.Record, from connect.FieldPath) []connect.FieldPath {
	if !t.part.holds(from) {
		return []connect.FieldPath{from}
	}
	return renamed(from, strings.Join(from.Names, t.delimiter))
}

func (t *hoistField) MoveField(_ *connect.Record, from connect.FieldPath) []connect.FieldPath {
	if !t.part.holds(from) {
		return []connect.FieldPath{from}
	}
	return renamed(from, append([]string{t.field}, from.Names...)...)
}

func (t *extractField) MoveField(_ *connect.Record, from connect.FieldPath) []connect.FieldPath {
	if !t.part.holds(from) {
		return []connect.FieldPath{from}
	}
	depth := len(t.path)
	if len(from.Names) <= depth || !slices.Equal(from.Names[:depth], t.path) {
		return nil
	}
	return renamed(from, from.Names[depth:]...)
}

func (t *headerFrom) MoveField(_ *connect.Record, from connect.FieldPath) (to []connect.FieldPath) {
	if !t.part.holds(from) {
		return []connect.FieldPath{from}
	}
	for i, name := range t.mapping.Fields {
		if name == from.Names[0] {
			to = append(to, connect.FieldPath{Part: connect.InHeaders, Names: append([]string{t.mapping.Headers[i]}, from.Names[1:]...)})
		}
	}
	if len(to) == 0 || !t.mapping.Move {
		to = append(to, from)
	}
	return to
}
