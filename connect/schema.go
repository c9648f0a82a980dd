package connect

import "slices"

// Type is the physical type of a schema or a value.
type Type uint8

// Connect's types, from TypeInt8 to TypeStruct. The others are types of values only, never of a schema.
const (
	// TypeNull is the type of the zero Value.
	TypeNull Type = iota
	TypeInt8
	TypeInt16
	TypeInt32
	TypeInt64
	TypeFloat32
	TypeFloat64
	TypeBoolean
	TypeString
	TypeBytes
	TypeArray
	TypeMap
	TypeStruct
	// TypeRawJSON reaches only a sink that asks for it; see [Shortcuts].
	TypeRawJSON
	// TypeUint64 is a number from 2^63 on under an int64 schema; see [Uint64].
	TypeUint64
	// TypePoisoned occurs only in tests, in memory whose batch has ended; see [Arena.Poison].
	TypePoisoned
)

// String returns Connect's name for the type, such as INT32.
func (t Type) String() string {
	return [...]string{
		"NULL", "INT8", "INT16", "INT32", "INT64", "FLOAT32", "FLOAT64",
		"BOOLEAN", "STRING", "BYTES", "ARRAY", "MAP", "STRUCT", "RAW_JSON", "UINT64", "POISONED",
	}[t]
}

// IsInteger reports whether t is one of the four signed integer types.
func (t Type) IsInteger() bool { return TypeInt8 <= t && t <= TypeInt64 }

// IsFloat reports whether t is one of the two floating-point types.
func (t Type) IsFloat() bool { return t == TypeFloat32 || t == TypeFloat64 }

// Names of Connect's logical types. A schema's Name says which one it is, and its values have the physical type.
const (
	// LogicalDecimal is bytes: the unscaled number in big-endian two's
	// complement, with the scale in the parameter "scale".
	LogicalDecimal = "org.apache.kafka.connect.data.Decimal"
	// LogicalDate is int32 days since the epoch.
	LogicalDate = "org.apache.kafka.connect.data.Date"
	// LogicalTime is int32 milliseconds since midnight.
	LogicalTime = "org.apache.kafka.connect.data.Time"
	// LogicalTimestamp is int64 milliseconds since the epoch.
	LogicalTimestamp = "org.apache.kafka.connect.data.Timestamp"
)

// Schema describes a value; nil means schemaless. Plans are cached by pointer,
// so reuse one Schema for all records of a shape and never change it once a
// record has carried it.
type Schema struct {
	Type     Type
	Optional bool
	Name     string
	// Version is 0 when the schema has none.
	Version int32
	Doc     string
	// EmptyDoc means that the schema has a Doc and it is "". Java's converters write that differently from no Doc.
	EmptyDoc bool
	// Parameters keep their order, since converters write them in it.
	Parameters []Parameter
	// Default is null when the schema has none. It must not come from an Arena.
	Default Value
	// Fields are a struct's fields.
	Fields []Field
	// Keys describes a map's keys.
	Keys *Schema
	// Values describes a map's values or an array's elements.
	Values *Schema
}

// Field is one member of a struct schema.
type Field struct {
	Name   string
	Schema *Schema
}

// Parameter is one named property of a schema.
type Parameter struct {
	Name, Value string
}

// FieldIndex returns the position of the named field, or -1. It searches, so
// call it once for each schema and not for each record.
func (s *Schema) FieldIndex(name string) int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name })
}

// Parameter returns the named parameter's value.
func (s *Schema) Parameter(name string) (value string, ok bool) {
	for _, p := range s.Parameters {
		if p.Name == name {
			return p.Value, true
		}
	}
	return "", false
}

// Copy returns a schema that may be changed without affecting s. The schemas
// nested in it are shared.
func (s *Schema) Copy() *Schema {
	c := *s
	c.Parameters = slices.Clone(s.Parameters)
	c.Fields = slices.Clone(s.Fields)
	return &c
}

// Equal reports whether two schemas are the same in every detail.
func (s *Schema) Equal(o *Schema) bool {
	if s == o || s == nil || o == nil {
		return s == o
	}
	sameField := func(a, b Field) bool { return a.Name == b.Name && a.Schema.Equal(b.Schema) }
	return s.Type == o.Type && s.Optional == o.Optional && s.Name == o.Name &&
		s.Version == o.Version && s.Doc == o.Doc && s.EmptyDoc == o.EmptyDoc && s.Default.Equal(o.Default) &&
		slices.Equal(s.Parameters, o.Parameters) && slices.EqualFunc(s.Fields, o.Fields, sameField) &&
		s.Keys.Equal(o.Keys) && s.Values.Equal(o.Values)
}
