package debeziumsmt

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avroname"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// maxExpandedMembers limits the size of an object, since each member is matched to its field by a linear search.
const maxExpandedMembers = 1000

// The reasons to leave a payload as text. They do not quote the payload, since each distinct message is logged once.
var (
	errNotAnObject = errors.New("it is not the text of a JSON object")
	errMixedTypes  = errors.New("an array in it has elements of different types, or of no known type")
	errMemberName  = errors.New("a member's name is empty, or the same as another's once adjusted")
	errLongNumber  = errors.New("a number in it has more digits than 64 bits hold")
	errLargeObject = errors.New("an object in it has more than " + strconv.Itoa(maxExpandedMembers) + " members")
)

// jsonExpander turns the text of a JSON object into a struct with a schema of its own shape.
type jsonExpander struct {
	enabled            bool
	nulls, emptyArrays string
	adjustment         avroname.Mode
	decoder            *jsoncodec.Decoder
	// known maps a signature to its schema. Payloads of one shape then share a pointer, and later steps plan once for them.
	known     connect.PlanCache[string, *connect.Schema]
	signature []byte
}

func (e *jsonExpander) define(d *connect.ConfigDef) {
	d.Bool(&e.enabled, "table.expand.json.payload", "Turn a payload that is a JSON object into a struct.").Default("false")
	connect.Enum(d, &e.nulls, "table.json.payload.null.behavior", "Whether an expanded payload leaves out a null, or gives it a type.",
		"ignore", "optional_bytes").Default("optional_bytes")
	connect.Enum(d, &e.emptyArrays, "table.json.payload.empty.array.behavior", "Whether an expanded payload leaves out an empty array, or gives it a type.",
		"ignore", "optional_string").Default("optional_string")
	e.adjustment.Define(d, "field.name.adjustment.mode", "How the names in an expanded payload are made valid for Avro.")
	e.decoder = jsoncodec.NewDecoder(jsoncodec.Options{})
}

func (e *jsonExpander) expand(arena *connect.Arena, name string, payload connect.Value) (*connect.Struct, error) {
	if !strings.HasPrefix(smt.TextOf(payload), "{") {
		return nil, errNotAnObject
	}
	tree, err := e.decoder.Decode(arena, nil, []byte(payload.Text()))
	if err != nil {
		return nil, errNotAnObject
	}
	inferred, err := e.infer(name, tree)
	if err != nil {
		return nil, err
	}
	e.signature = appendSignature(e.signature[:0], inferred)
	schema, _ := e.known.Get(string(e.signature), func(string) (*connect.Schema, error) { return inferred, nil })
	v, err := e.convert(arena, schema, tree)
	return smt.StructOrNil(v), err
}

// infer returns nil for a value that is to be left out. name is what to call a struct.
func (e *jsonExpander) infer(name string, v connect.Value) (*connect.Schema, error) {
	schema := &connect.Schema{Type: v.Type(), Optional: true}
	switch typ := v.Type(); {
	case typ == connect.TypeNull && e.nulls == "ignore", typ == connect.TypeArray && len(v.Elements()) == 0 && e.emptyArrays == "ignore":
		return nil, nil
	case typ == connect.TypeNull:
		schema.Type = connect.TypeBytes
	case typ == connect.TypeInt64 && v.Int() == int64(int32(v.Int())):
		schema.Type = connect.TypeInt32
	case connectdata.IsLongInteger(v) || connectdata.RoundsAsDouble(v):
		return nil, errLongNumber
	case typ == connect.TypeArray:
		return schema, e.inferElements(schema, name, v.Elements())
	case typ == connect.TypeMap:
		schema.Type, schema.Name = connect.TypeStruct, name
		return schema, e.inferFields(schema, v)
	}
	return schema, nil
}

func (e *jsonExpander) inferFields(schema *connect.Schema, object connect.Value) error {
	pairs := object.Elements()
	if len(pairs) > 2*maxExpandedMembers {
		return errLargeObject
	}
	var seen []string
	prefix := schema.Name
	if prefix != "" {
		prefix += "."
	}
	for pair := range slices.Chunk(pairs, 2) {
		if slices.Contains(seen, pair[0].Text()) {
			continue
		}
		seen = append(seen, pair[0].Text())
		name := strings.Clone(e.adjustment.Field(pair[0].Text()))
		child, err := e.infer(prefix+name, smt.Lookup(object, pair[0].Text()))
		switch {
		case err != nil:
			return err
		case child == nil:
		case name == "" || schema.FieldIndex(name) != smt.Absent:
			return errMemberName
		default:
			schema.Fields = append(schema.Fields, connect.Field{Name: name, Schema: child})
		}
	}
	return nil
}

func (e *jsonExpander) inferElements(array *connect.Schema, name string, elements []connect.Value) (err error) {
	if len(elements) == 0 {
		array.Values = &connect.Schema{Type: connect.TypeString, Optional: true}
		return nil
	}
	for _, element := range elements {
		if element.IsNull() || array.Values != nil && element.Type() == connect.TypeArray && len(element.Elements()) == 0 {
			continue
		}
		if element.Type() != connect.TypeMap {
			name = "" // Debezium names no struct inside a nested array
		}
		next, err := e.infer(name, element)
		if err != nil {
			return err
		}
		if next == nil {
			return errMixedTypes
		}
		differs := array.Values != nil && !array.Values.Equal(next)
		array.Values, err = merge(array.Values, next)
		if err != nil {
			return err
		}
		if differs && next.Type == connect.TypeStruct { // as in Debezium
			array.Values.Optional = false
		}
	}
	if array.Values == nil {
		array.Values, err = e.infer("", connect.Value{})
		if array.Values == nil {
			return errMixedTypes
		}
	}
	return err
}

// merge widens a, which may be nil, so that it holds b's values too. The type bytes is what a null was given.
func merge(a, b *connect.Schema) (_ *connect.Schema, err error) {
	switch {
	case a == nil || a.Type == connect.TypeBytes:
		return b, nil
	case b.Type == connect.TypeBytes:
	case a.Type != b.Type:
		return nil, errMixedTypes
	case a.Type == connect.TypeArray:
		a.Values, err = merge(a.Values, b.Values)
	}
	for _, field := range b.Fields {
		switch i := a.FieldIndex(field.Name); {
		case len(a.Fields) > maxExpandedMembers:
			return nil, errLargeObject
		case i == smt.Absent:
			a.Fields = append(a.Fields, field)
		default:
			a.Fields[i].Schema, err = merge(a.Fields[i].Schema, field.Schema)
			if err != nil {
				return nil, err
			}
		}
	}
	return a, err
}

func (e *jsonExpander) convert(arena *connect.Arena, schema *connect.Schema, v connect.Value) (_ connect.Value, err error) {
	switch typ := v.Type(); {
	case typ == connect.TypeNull && schema.Optional:
		return v, nil
	case typ == connect.TypeInt64 && schema.Type.IsInteger():
		narrowed, fits := connectdata.Integer(schema.Type, v.Int())
		if !fits {
			return v, errMixedTypes
		}
		return narrowed, nil
	case typ == connect.TypeFloat64:
		return connect.Float64(v.Float()), nil
	case typ == connect.TypeMap && schema.Type == connect.TypeStruct:
		out := arena.Struct(schema)
		for pair := range slices.Chunk(v.Elements(), 2) {
			key := pair[0].Text()
			if i := schema.FieldIndex(e.adjustment.Field(key)); i != smt.Absent && err == nil {
				out.Values[i], err = e.convert(arena, schema.Fields[i].Schema, smt.Lookup(v, key))
			}
		}
		return out.Value(), err
	case typ != schema.Type:
		return v, errMixedTypes
	case typ == connect.TypeArray:
		out := arena.Values(len(v.Elements()))
		for i := 0; i < len(out) && err == nil; i++ {
			out[i], err = e.convert(arena, schema.Values, v.Elements()[i])
		}
		return connect.Array(out), err
	}
	return v, nil
}

// appendSignature appends bytes that two inferred schemas share only if they are equal.
func appendSignature(dst []byte, schema *connect.Schema) []byte {
	dst = strconv.AppendBool(append(dst, byte(schema.Type)), schema.Optional)
	if schema.Values != nil {
		dst = appendSignature(dst, schema.Values)
	}
	for _, field := range schema.Fields {
		dst = appendSignature(strconv.AppendQuote(dst, field.Name), field.Schema)
	}
	return append(dst, ';')
}
