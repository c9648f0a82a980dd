package table

import (
	"slices"
	"strings"
)

// The fields that the pipeline adds always keep their names, so that a new column never changes what a query or a stored
// table means by one. A MySQL column that has such a name, in any letter case, gets this suffix.
const takenSuffix = "_2"

// IsNameOf reports whether a name is one of names in any letter case, or has been made from one by [Aside].
// Setting those aside too keeps all names different.
func IsNameOf(name string, names ...string) bool {
	for strings.HasSuffix(name, takenSuffix) {
		name = strings.TrimSuffix(name, takenSuffix)
	}
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// Aside returns the name for a column whose own is taken.
func Aside(name string) string { return name + takenSuffix }

func isEnvelopeField(name string) bool {
	return IsNameOf(name, DeletedField, OperationField) || slices.ContainsFunc(SourceFields, func(f SourceField) bool { return IsNameOf(name, f.Name) })
}

// rowName returns the [Field.RowName] of a member.
func (e *landedExample) rowName(m member) string {
	isTaken := isEnvelopeField(m.name)
	if !e.shape.IsEnvelope() {
		isTaken = slices.ContainsFunc(e.members, func(other member) bool { return other.isOfChange() && strings.EqualFold(other.name, m.name) })
	}
	if isTaken && !m.isOfChange() {
		return Aside(m.name)
	}
	return m.name
}

// namesAside lists the landed names of the fields that have another in a [Row].
func (t *Table) namesAside() (names []string) {
	for _, s := range t.Shards {
		for _, v := range s.Versions {
			for _, f := range v.Fields {
				if f.RowName != f.Name && !slices.Contains(names, f.Name) {
					names = append(names, f.Name)
				}
			}
		}
	}
	// The longest is first, so that it makes room for the next.
	slices.SortFunc(names, func(a, b string) int { return len(b) - len(a) })
	return names
}

// setAside gives the members of a landed row their [Field.RowName].
func (t *Table) setAside(r Row) Row {
	for _, name := range t.aside {
		value := r[name]
		if value != nil {
			r[Aside(name)] = value
			delete(r, name)
		}
	}
	return r
}

// restoreColumnNames is for a layout whose tables lack the envelope's fields.
func (t *Table) restoreColumnNames() {
	for _, c := range t.Columns {
		if isEnvelopeField(c.Name) {
			c.Name = strings.TrimSuffix(c.Name, takenSuffix)
		}
	}
}
