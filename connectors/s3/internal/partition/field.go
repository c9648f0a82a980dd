package partition

import (
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// field is a dotted path into a record's value.
type field struct {
	name    string
	path    []string
	indexes []connect.PlanCache[*connect.Schema, int] // one for each step of path
}

func newField(name string) *field {
	path := strings.Split(name, ".")
	return &field{name: name, path: path, indexes: make([]connect.PlanCache[*connect.Schema, int], len(path))}
}

// find returns the field's schema only if a struct holds it.
func (f *field) find(v connect.Value) (_ connect.Value, schema *connect.Schema, _ error) {
	found := true
	for step := 0; found && step < len(f.path); step++ {
		name := f.path[step]
		switch v.Type() {
		case connect.TypeRawJSON:
			v, found = jsoncodec.Lookup(v.Bytes(), f.path[step:])
			step = len(f.path)
		case connect.TypeMap:
			v, found = v.Lookup(name)
			schema = nil
		case connect.TypeStruct:
			s := v.Struct()
			i, _ := f.indexes[step].Get(s.Schema, func(s *connect.Schema) (int, error) { return s.FieldIndex(name), nil })
			found = i >= 0
			if found {
				v, schema = s.Values[i], s.Schema.Fields[i].Schema
			}
		default:
			found = false
		}
	}
	if !found {
		return v, nil, errors.New("is not in the record's value")
	}
	return v, schema, nil
}
