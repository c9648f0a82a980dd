package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
)

const (
	// maxDepth keeps a definition level, which grows by up to two for each level of nesting, within a byte.
	maxDepth = 100
	// maxColumns is the most that parquet-go can number.
	maxColumns = parquet.MaxColumnIndex
)

// ErrNoSchema is the error of [NewSchema] for anything but a struct's schema.
var ErrNoSchema = errors.New("Parquet needs a schema, and a struct for the value; use a converter that gives them, " +
	"such as JsonConverter with schemas.enable=true")

// Schema maps a Connect schema to Parquet's columns. It is safe for concurrent use.
type Schema struct {
	file    *parquet.Schema
	root    *field
	kinds   []parquet.Kind // of each column
	repeats bool           // whether any field is an array or a map
	mapping avrodata.Options
	// metadata goes into the footer.
	metadata []parquet.WriterOption
}

// field is a part of the Connect schema, with the columns that hold it.
type field struct {
	schema   *connect.Schema
	name     string
	optional bool
	// children are a struct's fields, an array's element, or a map's key and value.
	children []*field
	// The field's leaves are the columns from first up to end.
	first, end int
	// repetition is the level at which an array or map repeats.
	repetition byte
}

// NewSchema maps a struct's schema. Java's writers go by way of Avro, so the mapping to Avro decides the column types.
func NewSchema(schema *connect.Schema, mapping avrodata.Options) (*Schema, error) {
	if schema == nil || schema.Type != connect.TypeStruct {
		return nil, ErrNoSchema
	}
	s := &Schema{root: &field{schema: schema, name: "value"}, mapping: mapping}
	node, err := s.addField(s.root, 0, 0)
	if err == nil && len(s.kinds) > maxColumns {
		err = fmt.Errorf("it has more than %d columns", maxColumns)
	}
	if err != nil {
		return nil, fmt.Errorf("Parquet cannot hold this schema: %w; drop the field with a transform", err)
	}
	name := schema.Name
	if name == "" {
		name = "io.confluent.connect.avro.ConnectDefault"
	}
	s.file = parquet.NewSchema(name, node)
	s.metadata = avroMetadata(schema, mapping)
	return s, nil
}

// addField fills in f and its children, and returns f's node in the Parquet schema.
func (s *Schema) addField(f *field, depth int, repetition byte) (node parquet.Node, err error) {
	if f.schema == nil || depth > maxDepth {
		return nil, fmt.Errorf("the field %q has no schema, or is nested more than %d deep", f.name, maxDepth)
	}
	f.first = len(s.kinds)
	switch f.schema.Type {
	case connect.TypeStruct:
		node, err = s.addGroup(f, f.schema.Fields, depth, repetition)
	case connect.TypeArray, connect.TypeMap:
		f.repetition = repetition + 1
		s.repeats = true
		node, err = s.addRepeated(f, depth)
	default:
		node, err = leafNode(f.schema)
		if err != nil {
			return nil, fmt.Errorf("the field %q %w", f.name, err)
		}
		s.kinds = append(s.kinds, node.Type().Kind())
	}
	f.end = len(s.kinds)
	if err == nil && f.optional {
		node = parquet.Optional(node)
	}
	return node, err
}

func (s *Schema) addGroup(f *field, fields []connect.Field, depth int, repetition byte) (orderedGroup, error) {
	group := orderedGroup{Group: parquet.Group{}}
	if len(fields) == 0 {
		return group, fmt.Errorf("the struct %q has no fields", f.name)
	}
	for _, member := range fields {
		child := &field{schema: member.Schema, name: member.Name, optional: member.Schema != nil && member.Schema.Optional}
		if f.schema.Type == connect.TypeMap && member.Name == "key" && s.mapping.IsMap(f.schema) {
			child.optional = false
		}
		node, err := s.addField(child, depth+1, repetition)
		if err != nil {
			return group, err
		}
		if group.Group[member.Name] != nil {
			return group, fmt.Errorf("the struct %q has two fields named %q", f.name, member.Name)
		}
		f.children = append(f.children, child)
		group.Group[member.Name] = node
		group.fields = append(group.fields, parquet.Group{member.Name: node}.Fields()...)
	}
	return group, nil
}

func (s *Schema) addRepeated(f *field, depth int) (parquet.Node, error) {
	fields := []connect.Field{{Name: "key", Schema: f.schema.Keys}, {Name: "value", Schema: f.schema.Values}}
	if f.schema.Type == connect.TypeArray {
		fields = []connect.Field{{Name: "element", Schema: f.schema.Values}}
	}
	entry, err := s.addGroup(f, fields, depth, f.repetition)
	switch {
	case err != nil:
		return nil, err
	case f.schema.Type == connect.TypeArray:
		return parquet.List(entry.Group["element"]), nil
	case s.mapping.IsMap(f.schema):
		return parquet.Map(entry.Group["key"], entry.Group["value"]), nil
	}
	return parquet.List(entry), nil
}

// orderedGroup keeps its fields in the schema's order, whereas a Group sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func leafNode(schema *connect.Schema) (node parquet.Node, err error) {
	switch t, name := schema.Type, schema.Name; {
	case t == connect.TypeBoolean:
		return forHive(parquet.Leaf(parquet.BooleanType)), nil
	case t == connect.TypeInt32 && name == connect.LogicalDate:
		node = parquet.Date()
	case t == connect.TypeInt32 && name == connect.LogicalTime:
		node = parquet.Time(parquet.Millisecond)
	case t == connect.TypeInt64 && name == connect.LogicalTimestamp:
		node = parquet.Timestamp(parquet.Millisecond)
	case t == connect.TypeInt64:
		node = parquet.Leaf(parquet.Int64Type)
	case t.IsInteger():
		node = parquet.Leaf(parquet.Int32Type)
	case t == connect.TypeFloat32:
		node = parquet.Leaf(parquet.FloatType)
	case t == connect.TypeFloat64:
		node = parquet.Leaf(parquet.DoubleType)
	case t == connect.TypeString:
		node = parquet.String()
	case t == connect.TypeBytes && name == connect.LogicalDecimal:
		node, err = decimalNode(schema)
		if err != nil {
			return nil, err
		}
	case t == connect.TypeBytes:
		node = parquet.Leaf(parquet.ByteArrayType)
	default:
		return nil, fmt.Errorf("has the type %s", t)
	}
	return parquet.Encoded(forHive(node), &parquet.RLEDictionary), nil
}

func decimalNode(schema *connect.Schema) (parquet.Node, error) {
	scale, precision, ok := avrodata.DecimalDigits(schema)
	if !ok || scale < 0 || precision < max(scale, 1) {
		return nil, errors.New("is a Decimal whose scale is not between 0 and its precision")
	}
	return parquet.Decimal(int(scale), int(precision), parquet.ByteArrayType), nil
}
