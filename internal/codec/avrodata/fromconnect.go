package avrodata

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// avroBuilder makes the Avro schema for one Connect schema.
type avroBuilder struct {
	Options
	// unnamed lists the distinct structs seen so far that have no name. Avro needs one, so they are numbered.
	unnamed []*connect.Schema
}

func (b *avroBuilder) schema(s *connect.Schema) (*node, error) {
	if s == nil {
		return nil, errors.New("a nested value has no schema")
	}
	if isUnion(s) {
		return b.union(s)
	}
	n, err := b.required(s)
	switch null := (&node{kind: kindNull}); {
	case err != nil || !s.Optional:
		return n, err
	case writableDefault(s).IsNull() || s.Type == connect.TypeStruct:
		return union(null, n), nil
	default: // a union's default is of its first type
		return union(n, null), nil
	}
}

func isUnion(s *connect.Schema) bool { return s.Type == connect.TypeStruct && s.Name == unionType }

func (b *avroBuilder) union(s *connect.Schema) (*node, error) {
	n := union()
	if s.Optional {
		n.members = append(n.members, &node{kind: kindNull})
	}
	for _, f := range s.Fields {
		member, err := b.required(f.Schema)
		if err != nil {
			return nil, connectdata.InField(f.Name, err)
		}
		n.members = append(n.members, member)
	}
	return n, nil
}

// required maps s as if it were not optional.
func (b *avroBuilder) required(s *connect.Schema) (n *node, err error) {
	n = &node{kind: primitives[s.Type]}
	_, isEnum := s.Parameter(enumParameter)
	size, isFixed := s.Parameter(fixedSizeParameter)
	switch {
	case s.Type == connect.TypeStruct:
		err = b.record(n, s)
	case s.Type == connect.TypeArray:
		n.kind = kindArray
		n.items, err = b.schema(s.Values)
	case s.Type == connect.TypeMap && b.IsMap(s):
		n.kind = kindMap
		n.items, err = b.schema(s.Values)
	case s.Type == connect.TypeMap:
		n.kind = kindArray
		n.items, err = b.mapEntry(s)
	case s.Type == connect.TypeString && isEnum && b.Enhanced:
		setEnum(n, s)
	case s.Type == connect.TypeBytes && isFixed && s.Name != "":
		n.kind = kindFixed
		n.size, err = strconv.Atoi(size)
		if err == nil {
			n.name, err = b.fullName(s.Name)
		}
	case n.kind == "":
		err = fmt.Errorf("a schema cannot have the type %s", s.Type)
	}
	if err != nil {
		return nil, err
	}
	return n, b.annotate(n, s)
}

// IsMap reports whether a Connect map becomes an Avro map. Any other becomes an array of key-value records.
func (o Options) IsMap(s *connect.Schema) bool {
	return s.Keys != nil && s.Keys.Type == connect.TypeString && (!s.Keys.Optional || o.AllowOptionalMapKeys)
}

func setEnum(n *node, s *connect.Schema) {
	_, short := splitName(s.Name)
	n.kind = kindEnum
	n.name, _ = s.Parameter(enumParameter)
	n.doc, _ = s.Parameter(enumDocPrefix + short)
	n.defaultSymbol, _ = s.Parameter(enumDefaultPrefix + short)
	for _, p := range s.Parameters {
		if symbol, ok := strings.CutPrefix(p.Name, enumParameter+"."); ok {
			n.symbols = append(n.symbols, symbol)
		}
	}
}

func (b *avroBuilder) record(n *node, s *connect.Schema) (err error) {
	n.kind = kindRecord
	n.doc, _ = s.Parameter(recordDocParameter)
	if s.Name == "" {
		n.name = b.generatedName(s)
	} else {
		n.name, err = b.fullName(s.Name)
	}
	if err != nil {
		return err
	}
	for _, f := range s.Fields {
		doc, _ := s.Parameter(fieldDocPrefix + f.Name)
		if err := b.addField(n, f, doc); err != nil {
			return err
		}
	}
	return nil
}

func (b *avroBuilder) generatedName(s *connect.Schema) string {
	s = s.Copy()
	s.Optional = false
	i := slices.IndexFunc(b.unnamed, s.Equal)
	if i < 0 {
		i = len(b.unnamed)
		b.unnamed = append(b.unnamed, s)
	}
	if i == 0 {
		return unnamedType
	}
	return unnamedType + strconv.Itoa(i+1)
}

func (b *avroBuilder) mapEntry(s *connect.Schema) (entry *node, err error) {
	entry = &node{kind: kindRecord, name: mapEntryType}
	if s.Name != "" {
		entry.properties.addText(internalTypeProperty, "MapEntry")
		entry.name, err = b.fullName(s.Name)
	}
	return entry, errors.Join(err,
		b.addField(entry, connect.Field{Name: "key", Schema: s.Keys}, ""),
		b.addField(entry, connect.Field{Name: "value", Schema: s.Values}, ""))
}

func (b *avroBuilder) addField(record *node, from connect.Field, doc string) (err error) {
	f := field{doc: doc}
	f.name, err = b.name(from.Name)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(record.fields, func(other field) bool { return other.name == f.name }) {
		return fmt.Errorf("two fields of %s are named %s in Avro; rename one with ReplaceField", record.name, f.name)
	}
	f.node, err = b.schema(from.Schema)
	if err != nil {
		return connectdata.InField(from.Name, err)
	}
	f.defaultValue = b.defaultJSON(from.Schema, writableDefault(from.Schema), asFloat64)
	_, f.hasDefault = readDefault(f.node, nil, f.defaultValue)
	record.fields = append(record.fields, f)
	return nil
}

// annotate adds the properties, in Confluent's order.
func (b *avroBuilder) annotate(n *node, s *connect.Schema) error {
	logical := logicalTypes[s.Name].name
	if s.Name == connect.LogicalDecimal && s.Type == connect.TypeBytes {
		scale, precision, ok := DecimalDigits(s)
		if !ok {
			return errors.New("a decimal's schema needs whole numbers as its scale and precision")
		}
		n.properties.add("scale", connect.Int64(scale))
		n.properties.add("precision", connect.Int64(precision))
		logical = "decimal"
	}
	if b.ConnectMetaData {
		b.addConnectProperties(&n.properties, s)
	}
	n.properties.addText("logicalType", logical)
	for _, p := range s.Parameters {
		if strings.HasPrefix(p.Name, "avro") {
			n.properties.add(p.Name, connect.String(p.Value))
		}
	}
	return nil
}

// DecimalDigits returns a Decimal's scale, and its precision or else Confluent's default.
func DecimalDigits(s *connect.Schema) (scale, precision int64, ok bool) {
	text, _ := s.Parameter("scale")
	scale, err := strconv.ParseInt(text, 10, 32)
	precision = defaultPrecision
	if text, stated := s.Parameter(precisionParameter); stated && err == nil {
		precision, err = strconv.ParseInt(text, 10, 32)
	}
	return scale, precision, err == nil
}

func (b *avroBuilder) addConnectProperties(properties *object, s *connect.Schema) {
	if s.Doc != "" || s.EmptyDoc {
		properties.add("connect.doc", connect.String(s.Doc))
	}
	if s.Version != 0 {
		properties.add("connect.version", connect.Int32(s.Version))
	}
	var parameters object
	for _, p := range s.Parameters {
		if p.Name != fieldDefaultParameter {
			parameters.add(p.Name, connect.String(p.Value))
		}
	}
	if len(parameters) > 0 {
		properties.add("connect.parameters", connect.Map(parameters))
	}
	if _, ofField := s.Parameter(fieldDefaultParameter); !writableDefault(s).IsNull() && !ofField {
		properties.add("connect.default", b.defaultJSON(s, s.Default, asFloat32))
	}
	properties.addText("connect.name", s.Name)
	if s.Type == connect.TypeInt8 || s.Type == connect.TypeInt16 {
		properties.addText("connect.type", strings.ToLower(s.Type.String()))
	}
}
