package debezium

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// MapColumns passes each column of a change event's key and rows through change. It returns
// a record with the results, and whether any differs. It does not change the values of r.
func MapColumns(r connect.Record, change func(*connect.Schema, connect.Value) connect.Value) (_ connect.Record, changed bool) {
	column := func(field connect.Field, v connect.Value) (connect.Value, bool) {
		result := change(field.Schema, v)
		return result, !result.Equal(v)
	}
	r.Key, changed = mapFields(r.Key, column)
	if ChangeEvent(&r) == nil {
		return r, changed
	}
	var rowChanged bool
	r.Value, rowChanged = mapFields(r.Value, func(field connect.Field, row connect.Value) (connect.Value, bool) {
		if !IsRowField(field.Name) {
			return row, false
		}
		return mapFields(row, column)
	})
	return r, changed || rowChanged
}

// mapFields copies a struct only if one of its fields changes.
func mapFields(v connect.Value, change func(connect.Field, connect.Value) (connect.Value, bool)) (_ connect.Value, changed bool) {
	if v.IsNull() {
		return v, false
	}
	s := v.Struct()
	for i, field := range s.Schema.Fields {
		result, differs := change(field, s.Values[i])
		if !differs {
			continue
		}
		if !changed {
			s, changed = &connect.Struct{Schema: s.Schema, Values: slices.Clone(s.Values)}, true
		}
		s.Values[i] = result
	}
	return s.Value(), changed
}
