package jsoncodec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unique"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// plan is what reading and writing need to know of one schema. A nil plan
// stands for schemaless data.
type plan struct {
	schema *connect.Schema
	// equivalent is the last other schema that was found to have the same fields.
	equivalent *connect.Schema
	typ        connect.Type
	// writesNull means that a null is allowed, and stays one.
	writesNull, decimal bool
	// ifNull replaces a null, unless it is null itself.
	ifNull connect.Value
	scale  int
	fields []fieldPlan
	// prefixes holds {"name": for the first field and ,"name": for the others, and then padding.
	prefixes     unique.Handle[string]
	keys, values *plan
	// fieldByName is made when a payload first departs from the schema's order.
	fieldByName map[string]int
	// last is nil unless the schema is that of a source block.
	last *recurring
	// envelopeStart is an envelope up to its payload, made on first use.
	envelopeStart []unique.Handle[string]
}

type fieldPlan struct {
	// start and end locate the field's prefix in the prefixes of its struct.
	start, end uint32
	*plan
}

// paddedPrefix is how many bytes are copied for a short prefix. Copying a constant size needs no call to memmove.
const paddedPrefix = 16

var errRequired = errors.New("null, but the schema requires a value")

type planner struct {
	options Options
	plans   connect.PlanCache[*connect.Schema, *plan]
	// simple shares one plan among equal column schemas, which recur in thousands of tables.
	simple connect.PlanCache[simpleSchema, *plan]
	// fieldLists holds a list of fields for each set of prefixes, which shards share.
	fieldLists connect.PlanCache[unique.Handle[string], []fieldPlan]
}

// simpleSchema is a schema without parameters, default or nested schemas, as most columns have. It can be a map key.
type simpleSchema struct {
	typ      connect.Type
	optional bool
	name     string
	version  int32
}

func (pl *planner) planForField(schema *connect.Schema) (*plan, error) {
	key := simpleSchema{schema.Type, schema.Optional, schema.Name, schema.Version}
	if schema.Type == connect.TypeStruct || !schema.Equal(new(key.schema())) {
		return pl.planFor(schema)
	}
	return pl.simple.Get(key, func(key simpleSchema) (*plan, error) { return pl.build(new(key.schema())) })
}

func (s simpleSchema) schema() connect.Schema {
	return connect.Schema{Type: s.typ, Optional: s.optional, Name: s.name, Version: s.version}
}

func (pl *planner) planFor(schema *connect.Schema) (*plan, error) {
	if schema == nil {
		return nil, nil
	}
	return pl.plans.Get(schema, pl.build)
}

func (pl *planner) build(schema *connect.Schema) (p *plan, err error) {
	if typeName(schema.Type) == "" {
		return nil, fmt.Errorf("a schema cannot have the type %s", schema.Type)
	}
	p = &plan{schema: schema, typ: schema.Type, decimal: schema.Type == connect.TypeBytes && schema.Name == connect.LogicalDecimal}
	p.ifNull = pl.options.Nulls.Replacement(schema)
	p.writesNull = schema.Optional && p.ifNull.IsNull()
	if p.decimal {
		scale, _ := schema.Parameter("scale")
		p.scale, err = strconv.Atoi(scale)
		if err != nil {
			return nil, errors.New(`a decimal's schema needs a whole number as its parameter "scale"`)
		}
	}
	if err := pl.planFields(p); err != nil {
		return nil, err
	}
	p.keys, err = pl.planFor(schema.Keys)
	if err != nil {
		return nil, err
	}
	p.values, err = pl.planFor(schema.Values)
	return p, err
}

func (pl *planner) planFields(p *plan) (err error) {
	if len(p.schema.Fields) == 0 {
		return nil
	}
	p.fields = make([]fieldPlan, len(p.schema.Fields))
	var prefixes []byte
	separator := byte('{')
	for i, field := range p.schema.Fields {
		if field.Schema == nil {
			return connectdata.InField(field.Name, errors.New("it has no schema"))
		}
		f := &p.fields[i]
		f.plan, err = pl.planForField(field.Schema)
		if err != nil {
			return connectdata.InField(field.Name, err)
		}
		f.start = uint32(len(prefixes))
		prefixes = append(AppendString(append(prefixes, separator), field.Name), ':')
		f.end = uint32(len(prefixes))
		separator = ','
	}
	p.prefixes = unique.Make(asText(append(prefixes, make([]byte, paddedPrefix)...)))
	p.last = recurringOf(p.schema)
	known, _ := pl.fieldLists.Get(p.prefixes, func(unique.Handle[string]) ([]fieldPlan, error) { return p.fields, nil })
	if slices.Equal(known, p.fields) {
		p.fields = known
	}
	return nil
}

// quotedName returns "name": for a field.
func (p *plan) quotedName(index int) string {
	return p.prefixes.Value()[p.fields[index].start+1 : p.fields[index].end]
}

// null returns what stands for a null under this schema.
func (p *plan) null() (connect.Value, error) {
	switch {
	case p.schema.Optional || !p.ifNull.IsNull():
		return p.ifNull, nil
	case p.schema.Default.IsNull():
		return connect.Value{}, errRequired
	default:
		return connect.Value{}, fmt.Errorf("%w; to take its default, set JsonConverter's replace.null.with.default=true", errRequired)
	}
}

// accepts reports whether a struct of the given schema can be written with this plan.
func (p *plan) accepts(schema *connect.Schema) bool {
	if schema == p.schema || schema == p.equivalent && schema != nil {
		return true
	}
	// Only the fields are compared, since a struct that is a default has a copy of the schema without that default.
	sameField := func(a, b connect.Field) bool { return a.Name == b.Name && a.Schema.Equal(b.Schema) }
	if schema == nil || !slices.EqualFunc(schema.Fields, p.schema.Fields, sameField) {
		return false
	}
	p.equivalent = schema
	return true
}

func (p *plan) fieldIndex(name string) (index int, ok bool) {
	if p.fieldByName == nil {
		p.fieldByName = make(map[string]int, len(p.fields))
		for i, field := range p.schema.Fields {
			p.fieldByName[field.Name] = i
		}
	}
	index, ok = p.fieldByName[name]
	return index, ok
}

// typeName returns the name of t in a schema block, or "".
func typeName(t connect.Type) string {
	return [...]string{
		connect.TypeInt8: "int8", connect.TypeInt16: "int16", connect.TypeInt32: "int32", connect.TypeInt64: "int64",
		connect.TypeFloat32: "float", connect.TypeFloat64: "double", connect.TypeBoolean: "boolean",
		connect.TypeString: "string", connect.TypeBytes: "bytes", connect.TypeArray: "array",
		connect.TypeMap: "map", connect.TypeStruct: "struct", connect.TypeRawJSON: "", connect.TypeUint64: "",
	}[t]
}
