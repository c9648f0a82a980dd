package avrodata

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// maxTypes limits the size of a Connect schema. Each use of a named type is a copy in it, so a short Avro schema can expand enormously.
const maxTypes = 100_000

// connectBuilder makes the Connect schema for one Avro schema.
type connectBuilder struct {
	Options
	// enclosing are the records that enclose the type being built.
	enclosing []*node
	built     int
}

// schema maps n, which is the type of the field f unless that is nil.
func (b *connectBuilder) schema(n *node, f *field) (s *connect.Schema, err error) {
	b.built++
	if b.built > maxTypes {
		return nil, fmt.Errorf("the schema unfolds to more than %d types", maxTypes)
	}
	if only := n.onlyType(); only != nil {
		s, err = b.schema(only, nil)
		if err == nil {
			s.Optional = len(n.members) == 2
		}
		return s, err
	}
	s = &connect.Schema{}
	if err := b.mapType(s, n); err != nil {
		return nil, err
	}
	return s, b.readProperties(s, n, f)
}

// onlyType returns the type of a union that has one type and perhaps null. It returns nil for any other schema.
func (n *node) onlyType() *node {
	switch null := n.nullBranch(); {
	case len(n.members) == 1:
		return n.members[0]
	case len(n.members) == 2 && null >= 0:
		return n.members[1-null]
	}
	return nil
}

var scalarTypes = map[kind]connect.Type{
	kindBoolean: connect.TypeBoolean, kindInt: connect.TypeInt32, kindLong: connect.TypeInt64,
	kindFloat: connect.TypeFloat32, kindDouble: connect.TypeFloat64,
	kindString: connect.TypeString, kindEnum: connect.TypeString, kindBytes: connect.TypeBytes, kindFixed: connect.TypeBytes,
}

// mapType fills in the type of s, and whatever belongs to that type.
func (b *connectBuilder) mapType(s *connect.Schema, n *node) (err error) {
	s.Type = scalarTypes[n.kind]
	switch {
	case n.kind == kindNull:
		return errors.New("Connect has no type for a null outside a union")
	case n.kind == kindInt || n.kind == kindLong:
		mapInteger(s, n)
	case s.Type == connect.TypeBytes:
		mapBytes(s, n)
	case n.kind == kindEnum:
		b.mapEnum(s, n)
	case n.isEntryList():
		s.Type = connect.TypeMap
		entry := &connect.Schema{}
		err = b.mapRecord(entry, n.items)
		if err == nil {
			s.Keys, s.Values = entry.Fields[0].Schema, entry.Fields[1].Schema
		}
	case n.kind == kindArray:
		s.Type = connect.TypeArray
		s.Values, err = b.schema(n.items, nil)
	case n.kind == kindMap:
		s.Type, s.Keys = connect.TypeMap, &connect.Schema{Type: connect.TypeString}
		s.Values, err = b.schema(n.items, nil)
	case n.kind == kindRecord:
		return b.mapRecord(s, n)
	case n.kind == kindUnion:
		return b.mapUnion(s, n)
	}
	return err
}

func mapInteger(s *connect.Schema, n *node) {
	for name, logical := range logicalTypes {
		if logical.kind == n.kind && strings.EqualFold(logical.name, n.properties.text("logicalType")) {
			s.Name, s.Version = name, 1
			return
		}
	}
	switch narrow := n.properties.text("connect.type"); {
	case n.kind == kindInt && narrow == "int8":
		s.Type = connect.TypeInt8
	case n.kind == kindInt && narrow == "int16":
		s.Type = connect.TypeInt16
	}
}

func mapBytes(s *connect.Schema, n *node) {
	if strings.EqualFold(n.properties.text("logicalType"), "decimal") {
		scale, _ := n.properties.integer("scale")
		s.Name, s.Version = connect.LogicalDecimal, 1
		setParameter(s, "scale", strconv.Itoa(scale))
		if precision, ok := n.properties.integer("precision"); ok && precision != defaultPrecision {
			setParameter(s, precisionParameter, strconv.Itoa(precision))
		}
	}
	if n.kind == kindFixed {
		setParameter(s, fixedSizeParameter, strconv.Itoa(n.size))
	}
}

func (b *connectBuilder) mapEnum(s *connect.Schema, n *node) {
	_, short := splitName(n.name)
	b.keepMetadata(s, enumDocPrefix+short, n.doc)
	b.keepMetadata(s, enumDefaultPrefix+short, n.defaultSymbol)
	setParameter(s, enumParameter, n.name)
	for _, symbol := range n.symbols {
		s.Parameters = append(s.Parameters, connect.Parameter{Name: enumParameter + "." + symbol, Value: symbol})
	}
}

func (b *connectBuilder) mapRecord(s *connect.Schema, n *node) error {
	if slices.Contains(b.enclosing, n) {
		return fmt.Errorf("%s contains itself, and Millrace does not read recursive schemas; "+
			"copy such topics with ByteArrayConverter", n.name)
	}
	b.enclosing = append(b.enclosing, n)
	s.Type = connect.TypeStruct
	b.keepMetadata(s, recordDocParameter, n.doc)
	for _, f := range n.fields {
		b.keepMetadata(s, fieldDocPrefix+f.name, f.doc)
		schema, err := b.schema(f.node, &f)
		if err != nil {
			return connectdata.InField(f.name, err)
		}
		s.Fields = append(s.Fields, connect.Field{Name: f.name, Schema: schema})
	}
	b.enclosing = b.enclosing[:len(b.enclosing)-1]
	return nil
}

func (b *connectBuilder) mapUnion(s *connect.Schema, n *node) error {
	s.Type, s.Name = connect.TypeStruct, unionType
	for _, member := range n.members {
		if member.kind == kindNull {
			s.Optional = true
			continue
		}
		name := b.memberName(member)
		if s.FieldIndex(name) >= 0 {
			return fmt.Errorf("two members of a union are named %s; set enhanced.avro.schema.support=true", name)
		}
		schema, err := b.schema(member, nil)
		if err != nil {
			return err
		}
		schema.Optional = true
		s.Fields = append(s.Fields, connect.Field{Name: name, Schema: schema})
	}
	return nil
}

// readProperties reads the properties that any type may have.
func (b *connectBuilder) readProperties(s *connect.Schema, n *node, f *field) error {
	if version, ok := n.properties.integer("connect.version"); ok {
		s.Version = int32(version)
	}
	if b.ConnectMetaData {
		s.Doc = n.properties.text("connect.doc")
		for pair := range slices.Chunk(n.properties.list("connect.parameters", connect.TypeMap), 2) {
			if pair[1].Type() != connect.TypeString {
				return fmt.Errorf("the parameter %q in connect.parameters is no string", pair[0].Text())
			}
			setParameter(s, pair[0].Text(), pair[1].Text())
		}
	}
	for pair := range slices.Chunk(n.properties, 2) {
		if strings.HasPrefix(pair[0].Text(), "avro") && pair[1].Type() == connect.TypeString {
			setParameter(s, pair[0].Text(), pair[1].Text())
		}
	}
	tree := n.properties.get("connect.default")
	if f != nil && f.hasDefault {
		if tree.IsNull() {
			b.keepMetadata(s, fieldDefaultParameter, "true")
		}
		tree = f.defaultValue
	}
	if name := cmp.Or(n.properties.text("connect.name"), n.name); s.Name == "" && !strings.HasPrefix(name, unnamedType) {
		s.Name = name
	}
	// A default that is a struct refers to a copy of s. If it referred to s itself, comparing schemas would never end.
	if v, ok := readDefault(n, s.Copy(), tree); ok { // Confluent ignores an invalid default too
		s.Default = v
	}
	return nil
}

// keepMetadata stores a doc or another attribute that only Avro has as a parameter, unless it is empty.
func (b *connectBuilder) keepMetadata(s *connect.Schema, name, value string) {
	if b.ConnectMetaData && value != "" {
		setParameter(s, name, value)
	}
}

func setParameter(s *connect.Schema, name, value string) {
	if i := slices.IndexFunc(s.Parameters, func(p connect.Parameter) bool { return p.Name == name }); i >= 0 {
		s.Parameters[i].Value = value
	} else {
		s.Parameters = append(s.Parameters, connect.Parameter{Name: name, Value: value})
	}
}
