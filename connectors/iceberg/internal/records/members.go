package records

import "github.com/millrace-cdc/millrace/connect"

func hasMembers(v connect.Value) bool {
	return v.Type() == connect.TypeStruct || v.Type() == connect.TypeMap
}

// members are a struct's fields or a map's entries.
type members struct {
	// of is nil for a map, whose values are its keys and values in turn.
	of        *connect.Schema
	values    []connect.Value
	mapValues *connect.Schema
}

func membersOf(schema *connect.Schema, v connect.Value) members {
	if v.Type() == connect.TypeStruct {
		return members{of: v.Struct().Schema, values: v.Struct().Values}
	}
	return members{values: v.Elements(), mapValues: valuesOf(schema)}
}

func (m *members) count() int {
	if m.of != nil {
		return len(m.values)
	}
	return len(m.values) / 2
}

func (m *members) name(i int) string {
	if m.of != nil {
		return m.of.Fields[i].Name
	}
	return keyText(m.values[2*i])
}

func (m *members) value(i int) (*connect.Schema, *connect.Value) {
	if m.of != nil {
		return m.of.Fields[i].Schema, &m.values[i]
	}
	return m.mapValues, &m.values[2*i+1]
}

// eachMember visits members until visit returns false.
func eachMember(schema *connect.Schema, v connect.Value, visit func(name string, schema *connect.Schema, v connect.Value) bool) {
	all := membersOf(schema, v)
	for i := range all.count() {
		schema, value := all.value(i)
		if !visit(all.name(i), schema, *value) {
			return
		}
	}
}

func valuesOf(schema *connect.Schema) *connect.Schema {
	if schema == nil {
		return nil
	}
	return schema.Values
}

// isEmpty reports whether v holds nothing but nulls, and so gives no type to a column.
func isEmpty(v connect.Value) bool {
	empty := v.IsNull()
	switch {
	case hasMembers(v):
		empty = true
		eachMember(nil, v, func(_ string, _ *connect.Schema, v connect.Value) bool {
			empty = isEmpty(v)
			return empty
		})
	case v.Type() == connect.TypeArray:
		for _, element := range v.Elements() {
			if !isEmpty(element) {
				return false
			}
		}
		return true
	}
	return empty
}
