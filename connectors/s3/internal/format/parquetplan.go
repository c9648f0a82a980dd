package format

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
)

const (
	// maxParquetDepth keeps a definition level, which grows by two a step, in a byte.
	maxParquetDepth = 100
	// maxParquetColumns is the most that the writer can number.
	maxParquetColumns = parquet.MaxColumnIndex
)

// parquetPlan maps one Connect schema to Parquet's columns, with the types that
// Java reaches by way of Avro. It never changes once made.
type parquetPlan struct {
	schema  *parquet.Schema
	root    *shape
	kinds   []parquet.Kind // of each column
	repeats bool
	mapping avrodata.Options
	// metadata goes into the footer.
	metadata []parquet.WriterOption
}

// shape is a schema's place among the columns.
type shape struct {
	schema   *connect.Schema
	name     string
	optional bool
	// children are a struct's fields, an array's element, or a map's key and value.
	children []*shape
	// The shape's leaves are the columns from first up to end.
	first, end int
	// repetition is the level at which an array or map repeats.
	repetition byte
}

func newParquetPlan(schema *connect.Schema, mapping avrodata.Options) (*parquetPlan, error) {
	if schema == nil || schema.Type != connect.TypeStruct {
		return nil, errNoSchema
	}
	p := &parquetPlan{root: &shape{schema: schema, name: "value"}, mapping: mapping}
	node, err := p.place(p.root, 0, 0)
	if err == nil && len(p.kinds) > maxParquetColumns {
		err = fmt.Errorf("it has more than %d columns", maxParquetColumns)
	}
	if err != nil {
		return nil, fmt.Errorf("Parquet cannot hold this schema: %w; drop the field with a transform, or use another format", err)
	}
	name := schema.Name
	if name == "" {
		name = "io.confluent.connect.avro.ConnectDefault"
	}
	p.schema, p.metadata = parquet.NewSchema(name, node), avroMetadata(schema, mapping)
	return p, nil
}

// place fills in s, and returns its node.
func (p *parquetPlan) place(s *shape, depth int, repetition byte) (node parquet.Node, err error) {
	if s.schema == nil || depth > maxParquetDepth {
		return nil, fmt.Errorf("the field %q has no schema, or is nested more than %d deep", s.name, maxParquetDepth)
	}
	s.first = len(p.kinds)
	switch s.schema.Type {
	case connect.TypeStruct:
		node, err = p.placeGroup(s, s.schema.Fields, depth, repetition)
	case connect.TypeArray, connect.TypeMap:
		s.repetition, p.repeats = repetition+1, true
		node, err = p.placeRepeated(s, depth)
	default:
		if node, err = leafNode(s.schema); err != nil {
			return nil, fmt.Errorf("the field %q %w", s.name, err)
		}
		p.kinds = append(p.kinds, node.Type().Kind())
	}
	s.end = len(p.kinds)
	if err == nil && s.optional {
		node = parquet.Optional(node)
	}
	return node, err
}

func (p *parquetPlan) placeGroup(s *shape, fields []connect.Field, depth int, repetition byte) (orderedGroup, error) {
	group := orderedGroup{Group: parquet.Group{}}
	if len(fields) == 0 {
		return group, fmt.Errorf("the struct %q has no fields", s.name)
	}
	for _, field := range fields {
		child := &shape{schema: field.Schema, name: field.Name, optional: field.Schema != nil && field.Schema.Optional}
		if s.schema.Type == connect.TypeMap && field.Name == "key" && p.mapping.IsMap(s.schema) {
			child.optional = false
		}
		node, err := p.place(child, depth+1, repetition)
		if err != nil {
			return group, err
		}
		if group.Group[field.Name] != nil {
			return group, fmt.Errorf("the struct %q has two fields named %q", s.name, field.Name)
		}
		s.children = append(s.children, child)
		group.Group[field.Name] = node
		group.fields = append(group.fields, parquet.Group{field.Name: node}.Fields()...)
	}
	return group, nil
}

func (p *parquetPlan) placeRepeated(s *shape, depth int) (parquet.Node, error) {
	fields := []connect.Field{{Name: "key", Schema: s.schema.Keys}, {Name: "value", Schema: s.schema.Values}}
	if s.schema.Type == connect.TypeArray {
		fields = []connect.Field{{Name: "element", Schema: s.schema.Values}}
	}
	entry, err := p.placeGroup(s, fields, depth, s.repetition)
	switch {
	case err != nil:
		return nil, err
	case s.schema.Type == connect.TypeArray:
		return parquet.List(entry.Group["element"]), nil
	case p.mapping.IsMap(s.schema):
		return parquet.Map(entry.Group["key"], entry.Group["value"]), nil
	}
	return parquet.List(entry), nil
}

// orderedGroup keeps its fields in the schema's order, where a Group sorts them.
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
		if node, err = decimalNode(schema); err != nil {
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
