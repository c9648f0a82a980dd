package compare

import (
	"slices"
	"strings"
)

// absent stands for the value of a field that a message lacks.
const absent = "nothing"

// fieldDiff is a field in which two messages differ.
type fieldDiff struct{ path, java, ours string }

// diff lists the fields that differ, in the order of our message.
func (r *fieldReader) diff(java, ours *message, volatile paths) []fieldDiff {
	var all []fieldDiff
	index := map[string]int{}
	collect := func(m *message, set func(*fieldDiff, string)) {
		visit := func(path, text []byte) {
			i, known := index[string(path)]
			if !known {
				i = len(all)
				index[string(path)] = i
				all = append(all, fieldDiff{string(path), absent, absent})
			}
			set(&all[i], string(text))
		}
		r.fields(m, visit)
		if java.key.schema != ours.key.schema {
			r.schemaFields("key's schema", m.key.schema, visit)
		}
		if java.value.schema != ours.value.schema {
			r.schemaFields("value's schema", m.value.schema, visit)
		}
	}
	// A header may be repeated, so its values are joined.
	join := func(earlier, text string) string { return strings.TrimPrefix(earlier+", "+text, absent+", ") }
	collect(ours, func(d *fieldDiff, text string) { d.ours = join(d.ours, text) })
	collect(java, func(d *fieldDiff, text string) { d.java = join(d.java, text) })
	return slices.DeleteFunc(all, func(d fieldDiff) bool {
		isAdded := r.older && d.java == absent && d.ours == "null"
		return d.java == d.ours || isAdded || volatile[d.path] && (r.older || d.java != absent && d.ours != absent)
	})
}
