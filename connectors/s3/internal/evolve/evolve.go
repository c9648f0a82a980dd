// Package evolve carries out schema.compatibility: it converts a record to the schema of an open
// object that was started with another version of that schema.
package evolve

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// Compatibility says which versions may join an object.
type Compatibility string

// The choices of schema.compatibility.
const (
	None     Compatibility = "NONE"
	Backward Compatibility = "BACKWARD"
	Forward  Compatibility = "FORWARD"
	Full     Compatibility = "FULL"
)

// Projection turns the values of one schema into those of another.
type Projection struct {
	// Dropped names the fields that the other schema has no place for.
	Dropped []string
	convert conversion
}

type conversion func(arena *connect.Arena, v connect.Value) connect.Value

// Apply returns v in the other schema. A null stays null.
func (p *Projection) Apply(arena *connect.Arena, v connect.Value) connect.Value {
	return p.convert(arena, v)
}

// Project returns nil if a record must start a new object, since it may not or
// cannot take the schema of the open one.
func (c Compatibility) Project(record, object *connect.Schema) *Projection {
	if record == nil || object == nil {
		return nil
	}
	if !c.allows(record.Version, object.Version) && !onlyMoreOptional(object, record) {
		return nil
	}
	p := &Projection{}
	p.convert = p.plan(record, object)
	if p.convert == nil {
		return nil
	}
	return p
}

func (c Compatibility) allows(record, object int32) bool {
	switch {
	case record == 0 || object == 0: // no version
		return false
	case record < object:
		return c == Backward || c == Full
	}
	return record > object && c == Forward
}

// onlyMoreOptional reports whether the object's schema differs from the record's only in making more fields optional.
// A zero date makes its field optional, so rows with and without one would otherwise keep starting new objects.
func onlyMoreOptional(object, record *connect.Schema) bool {
	wider := connectdata.OptionalAsIn(object, record)
	if wider == record {
		return false
	}
	wider.Version = object.Version
	return wider.Equal(object)
}

func (p *Projection) plan(from, to *connect.Schema) conversion {
	if from == nil || to == nil || from.Optional && !to.Optional ||
		from.Name != to.Name || !slices.Equal(from.Parameters, to.Parameters) {
		return nil
	}
	var convert conversion
	switch {
	case from.Type != to.Type:
		convert = widen(from.Type, to.Type)
	case from.Type == connect.TypeStruct:
		convert = p.planStruct(from, to)
	case from.Type == connect.TypeArray:
		convert = each(connect.Array, p.plan(from.Values, to.Values))
	case from.Type == connect.TypeMap:
		convert = each(connect.Map, p.plan(from.Keys, to.Keys), p.plan(from.Values, to.Values))
	default:
		convert = func(_ *connect.Arena, v connect.Value) connect.Value { return v }
	}
	if convert == nil {
		return nil
	}
	return func(arena *connect.Arena, v connect.Value) connect.Value {
		if v.Type() != from.Type { // null, or a value of the wrong type, which the format will refuse
			return v
		}
		return convert(arena, v)
	}
}

func (p *Projection) planStruct(from, to *connect.Schema) conversion {
	sources := make([]int, len(to.Fields)) // for each field of to, its index in from, or -1
	converts := make([]conversion, len(to.Fields))
	for i, field := range to.Fields {
		sources[i] = from.FieldIndex(field.Name)
		if sources[i] >= 0 {
			converts[i] = p.plan(from.Fields[sources[i]].Schema, field.Schema)
			if converts[i] == nil {
				return nil
			}
		} else if field.Schema == nil || !field.Schema.Optional && field.Schema.Default.IsNull() {
			return nil
		}
	}
	for _, field := range from.Fields {
		if to.FieldIndex(field.Name) < 0 {
			p.Dropped = append(p.Dropped, field.Name)
		}
	}
	return func(arena *connect.Arena, v connect.Value) connect.Value {
		in, out := v.Struct().Values, arena.Struct(to)
		if len(in) != len(from.Fields) {
			return v
		}
		for i, source := range sources {
			if source < 0 {
				out.Values[i] = to.Fields[i].Schema.Default
			} else {
				out.Values[i] = converts[i](arena, in[source])
			}
		}
		return out.Value()
	}
}

// each applies the conversions in turn to the elements of an array or a map.
func each(collect func([]connect.Value) connect.Value, converts ...conversion) conversion {
	if slices.ContainsFunc(converts, func(c conversion) bool { return c == nil }) {
		return nil
	}
	return func(arena *connect.Arena, v connect.Value) connect.Value {
		out := arena.Values(len(v.Elements()))
		for i, element := range v.Elements() {
			out[i] = converts[i%len(converts)](arena, element)
		}
		return collect(out)
	}
}

// widen allows only the promotions that keep every value exact.
func widen(from, to connect.Type) conversion {
	switch {
	case from.IsInteger() && to.IsInteger() && from < to:
		return func(_ *connect.Arena, v connect.Value) connect.Value {
			wider, _ := connectdata.Integer(to, v.Int())
			return wider
		}
	case from.IsInteger() && from <= connect.TypeInt16 && to == connect.TypeFloat32:
		return func(_ *connect.Arena, v connect.Value) connect.Value { return connect.Float32(float32(v.Int())) }
	case from.IsInteger() && from <= connect.TypeInt32 && to == connect.TypeFloat64:
		return func(_ *connect.Arena, v connect.Value) connect.Value { return connect.Float64(float64(v.Int())) }
	case from == connect.TypeFloat32 && to == connect.TypeFloat64:
		return func(_ *connect.Arena, v connect.Value) connect.Value { return connect.Float64(v.Float()) }
	}
	return nil
}
