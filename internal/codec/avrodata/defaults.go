package avrodata

import (
	"slices"

	"golang.org/x/text/encoding/charmap"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// writableDefault returns a schema's default, or null if it holds a number that is too large for Avro's long.
func writableDefault(s *connect.Schema) connect.Value {
	if holdsUint64(s.Default) {
		return connect.Value{}
	}
	return s.Default
}

func holdsUint64(v connect.Value) bool {
	switch v.Type() {
	case connect.TypeArray, connect.TypeMap:
		return slices.ContainsFunc(v.Elements(), holdsUint64)
	case connect.TypeStruct:
		return slices.ContainsFunc(v.Struct().Values, holdsUint64)
	}
	return v.Type() == connect.TypeUint64
}

// floatForm is how a 32-bit float is written. Java writes it as a double in a field's default, but not in connect.default.
type floatForm int

const (
	asFloat32 floatForm = iota
	asFloat64
)

// defaultJSON returns the JSON that stands for a default in a schema.
func (o Options) defaultJSON(s *connect.Schema, v connect.Value, floats floatForm) connect.Value {
	var list []connect.Value
	switch v.Type() {
	case connect.TypeFloat32:
		if floats == asFloat64 {
			return connect.Float64(v.Float())
		}
	case connect.TypeBytes:
		text, _ := charmap.ISO8859_1.NewDecoder().Bytes(v.Bytes()) // every byte is a character
		return connect.String(string(text))
	case connect.TypeArray:
		for _, element := range v.Elements() {
			list = append(list, o.defaultJSON(s.Values, element, floats))
		}
		return connect.Array(list)
	case connect.TypeMap:
		for pair := range slices.Chunk(v.Elements(), 2) {
			entry := []connect.Value{o.defaultJSON(s.Keys, pair[0], floats), o.defaultJSON(s.Values, pair[1], floats)}
			if !o.IsMap(s) {
				entry = []connect.Value{connect.Array(entry)}
			}
			list = append(list, entry...)
		}
		if !o.IsMap(s) {
			return connect.Array(list)
		}
		return connect.Map(list)
	case connect.TypeStruct:
		return o.structJSON(s, v.Struct(), floats)
	}
	return v
}

func (o Options) structJSON(s *connect.Schema, from *connect.Struct, floats floatForm) connect.Value {
	var members object
	for i, f := range s.Fields {
		v := from.Values[i]
		if v.IsNull() {
			v = writableDefault(f.Schema)
		}
		if isUnion(s) {
			return o.defaultJSON(f.Schema, v, floats)
		}
		name, _ := o.name(f.Name) // the record has checked its names
		members.add(name, o.defaultJSON(f.Schema, v, floats))
	}
	return connect.Map(members)
}

// readDefault returns the value that tree stands for under n, whose Connect
// schema is s. With a nil s it only tells whether tree is a valid default.
func readDefault(n *node, s *connect.Schema, tree connect.Value) (_ connect.Value, ok bool) {
	switch typ := tree.Type(); {
	case n.kind == kindUnion:
		return readUnionDefault(n, s, tree)
	case n.kind == kindNull && typ == connect.TypeNull, n.kind == kindBoolean && typ == connect.TypeBoolean,
		(n.kind == kindString || n.kind == kindEnum) && typ == connect.TypeString:
		return tree, true
	case (n.kind == kindInt || n.kind == kindLong) && typ.IsInteger():
		if s == nil {
			return tree, true
		}
		return connectdata.Integer(s.Type, tree.Int())
	case (n.kind == kindFloat || n.kind == kindDouble) && (typ.IsInteger() || typ.IsFloat()):
		if typ.IsInteger() {
			tree = connect.Float64(float64(tree.Int()))
		}
		if n.kind == kindFloat {
			return connect.Float32(float32(tree.Float())), true
		}
		return connect.Float64(tree.Float()), true
	case (n.kind == kindBytes || n.kind == kindFixed) && typ == connect.TypeString:
		data, err := charmap.ISO8859_1.NewEncoder().Bytes([]byte(tree.Text()))
		return connect.Bytes(data), err == nil
	case n.kind == kindArray && typ == connect.TypeArray, n.kind == kindMap && typ == connect.TypeMap:
		return readCollectionDefault(n, s, tree)
	case n.kind == kindRecord && typ == connect.TypeMap:
		return readRecordDefault(n, s, tree)
	}
	return connect.Value{}, false
}

func readUnionDefault(n *node, s *connect.Schema, tree connect.Value) (_ connect.Value, ok bool) {
	if len(n.members) == 0 {
		return connect.Value{}, false
	}
	if s == nil || !isUnion(s) || n.members[0].kind == kindNull {
		return readDefault(n.members[0], s, tree)
	}
	chosen := &connect.Struct{Schema: s, Values: make([]connect.Value, len(s.Fields))}
	chosen.Values[0], ok = readDefault(n.members[0], s.Fields[0].Schema, tree)
	return chosen.Value(), ok
}

func readCollectionDefault(n *node, s *connect.Schema, tree connect.Value) (_ connect.Value, ok bool) {
	elements := slices.Clone(tree.Elements())
	if n.isEntryList() {
		return connect.Map(nil), len(elements) == 0
	}
	if s != nil {
		s = s.Values
	}
	wrap, stride := connect.Array, 1
	if n.kind == kindMap {
		wrap, stride = connect.Map, 2
	}
	for i := stride - 1; i < len(elements); i += stride {
		elements[i], ok = readDefault(n.items, s, elements[i])
		if !ok {
			return connect.Value{}, false
		}
	}
	return wrap(elements), true
}

func readRecordDefault(n *node, s *connect.Schema, tree connect.Value) (_ connect.Value, ok bool) {
	record := &connect.Struct{Schema: s, Values: make([]connect.Value, len(n.fields))}
	for i, f := range n.fields {
		member, given := tree.Lookup(f.name)
		if !given {
			member = f.defaultValue
		}
		var schema *connect.Schema
		if s != nil {
			schema = s.Fields[i].Schema
		}
		record.Values[i], ok = readDefault(f.node, schema, member)
		if !ok {
			return connect.Value{}, false
		}
	}
	return record.Value(), true
}
