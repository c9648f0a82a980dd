package jsoncodec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

const (
	// maxSchemaText bounds the cache, which starts afresh when it is full.
	maxSchemaText = 16 << 20
	recentSchemas = 8
)

// schemaCache finds a schema by its text. The recent ones are tried as prefixes
// of the input, which avoids scanning for the end of the text.
type schemaCache struct {
	byText map[string]knownSchema
	size   int
	recent [recentSchemas]knownSchema
}

type knownSchema struct {
	text string
	plan *plan
}

// cachedSchema reads the schema block that comes next.
func (d *Decoder) cachedSchema() (*plan, error) {
	d.peek()
	if d.accept("null") {
		return nil, nil
	}
	cache := &d.schemas
	for _, known := range cache.recent {
		if known.plan != nil && d.accept(known.text) {
			return known.plan, nil
		}
	}
	text, err := d.skip()
	if err != nil {
		return nil, err
	}
	known, ok := cache.byText[text]
	if !ok {
		if known, err = d.addToCache(strings.Clone(text)); err != nil {
			return nil, err
		}
	}
	copy(cache.recent[1:], cache.recent[:])
	cache.recent[0] = known
	return known.plan, nil
}

func (d *Decoder) addToCache(text string) (knownSchema, error) {
	schema, err := ParseSchema(text, d.options)
	if err != nil {
		return knownSchema{}, err
	}
	if d.schemas.byText == nil || d.schemas.size+len(text) > maxSchemaText {
		d.schemas = schemaCache{byText: map[string]knownSchema{}}
		d.planner = planner{options: d.options}
	}
	p, err := d.planFor(schema)
	if err != nil {
		return knownSchema{}, fmt.Errorf("invalid schema: %w", err)
	}
	d.schemas.size += len(text)
	d.schemas.byText[text] = knownSchema{text, p}
	return knownSchema{text, p}, nil
}

// ParseSchema reads a schema block. The text null gives nil.
func ParseSchema(text string, options Options) (*connect.Schema, error) {
	r := schemaReader{decoder: NewDecoder(options), encoder: NewEncoder(options)}
	block, err := r.decoder.Decode(&r.arena, nil, asBytes(text))
	if err != nil {
		return nil, err
	}
	schema, err := r.schema(block)
	if err != nil {
		return nil, fmt.Errorf("invalid schema: %w", err)
	}
	return schema, nil
}

type schemaReader struct {
	arena   connect.Arena
	decoder *Decoder
	encoder *Encoder
}

// property returns a block's member if it has the wanted type. Java too
// ignores one of another type.
func property(block connect.Value, name string, want connect.Type) (v connect.Value, ok bool) {
	if block.Type() == connect.TypeMap {
		v, _ = block.Lookup(name)
	}
	return v, v.Type() == want
}

func textProperty(block connect.Value, name string) string {
	if v, ok := property(block, name, connect.TypeString); ok {
		return v.Text()
	}
	return ""
}

func (r *schemaReader) schema(block connect.Value) (*connect.Schema, error) {
	if block.IsNull() {
		return nil, nil
	}
	s := &connect.Schema{Name: textProperty(block, "name"), Doc: textProperty(block, "doc")}
	doc, _ := property(block, "doc", connect.TypeString)
	s.EmptyDoc = doc.Equal(connect.String(""))
	for typ := connect.TypeInt8; typ <= connect.TypeStruct; typ++ {
		if typeName(typ) == textProperty(block, "type") {
			s.Type = typ
		}
	}
	if s.Type == connect.TypeNull {
		return nil, fmt.Errorf(`"type" is %.40q, and not one of Connect's, such as int32, double or struct`, textProperty(block, "type"))
	}
	if optional, ok := property(block, "optional", connect.TypeBoolean); ok {
		s.Optional = optional.Bool()
	}
	if version, ok := property(block, "version", connect.TypeInt64); ok {
		s.Version = int32(version.Int())
	}
	for _, read := range []func(*connect.Schema, connect.Value) error{readParameters, r.nested, r.defaultValue} {
		if err := read(s, block); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func readParameters(s *connect.Schema, block connect.Value) error {
	parameters, ok := property(block, "parameters", connect.TypeMap)
	if !ok {
		return nil
	}
	for pairs := parameters.Elements(); len(pairs) > 0; pairs = pairs[2:] {
		if pairs[1].Type() != connect.TypeString {
			return fmt.Errorf("the parameter %q must be a string", pairs[0].Text())
		}
		s.Parameters = append(s.Parameters, connect.Parameter{Name: pairs[0].Text(), Value: pairs[1].Text()})
	}
	return nil
}

func (r *schemaReader) nested(s *connect.Schema, block connect.Value) (err error) {
	switch s.Type {
	case connect.TypeArray:
		s.Values, err = r.required(block, "items")
	case connect.TypeMap:
		s.Keys, err = r.required(block, "keys")
		if err == nil {
			s.Values, err = r.required(block, "values")
		}
	case connect.TypeStruct:
		s.Fields, err = r.fields(block)
	}
	return err
}

func (r *schemaReader) required(block connect.Value, name string) (*connect.Schema, error) {
	nested, ok := property(block, name, connect.TypeMap)
	if !ok {
		return nil, fmt.Errorf("%q must be a schema", name)
	}
	return r.schema(nested)
}

func (r *schemaReader) fields(block connect.Value) (fields []connect.Field, err error) {
	list, ok := property(block, "fields", connect.TypeArray)
	if !ok {
		return nil, errors.New(`a struct's "fields" must be an array`)
	}
	seen := map[string]bool{}
	for _, fieldBlock := range list.Elements() {
		name, ok := property(fieldBlock, "field", connect.TypeString)
		if !ok || seen[name.Text()] {
			return nil, errors.New(`each of a struct's "fields" needs a name of its own in "field"`)
		}
		seen[name.Text()] = true
		schema, err := r.schema(fieldBlock)
		if err != nil {
			return nil, connectdata.InField(name.Text(), err)
		}
		fields = append(fields, connect.Field{Name: name.Text(), Schema: schema})
	}
	return fields, nil
}

// defaultValue reads the default a second time, now that its type is known.
func (r *schemaReader) defaultValue(s *connect.Schema, block connect.Value) error {
	untyped, ok := block.Lookup("default")
	if !ok {
		return nil
	}
	text, err := r.encoder.Append(nil, nil, untyped)
	if err != nil {
		return err
	}
	v, err := r.decoder.Decode(&r.arena, s, text)
	if err != nil {
		return fmt.Errorf("its default: %w", err)
	}
	if v.Type() == connect.TypeStruct {
		// A default that pointed to its own schema would make Equal recurse without end.
		v.Struct().Schema = s.Copy()
	}
	s.Default = v.Clone()
	r.decoder.planner = planner{options: r.decoder.options} // The cached plan for s was made before s had its default.
	return nil
}
