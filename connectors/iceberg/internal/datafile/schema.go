package datafile

import (
	"fmt"
	"slices"

	iceberggo "github.com/apache/iceberg-go"
)

// Kind is an Iceberg type without its parameters.
type Kind uint8

// The kinds. Those up to Decimal are whole numbers in a [Cell].
const (
	Boolean Kind = iota
	Int
	Long
	Date
	Time
	Timestamp
	TimestampTz
	TimestampNs
	TimestampTzNs
	Decimal
	Float
	Double
	String
	UUID
	Fixed
	Binary
	Struct
	List
	Map
)

var simpleKinds = map[string]Kind{
	"boolean": Boolean, "int": Int, "long": Long, "date": Date, "time": Time, "timestamp": Timestamp, "timestamptz": TimestampTz,
	"timestamp_ns": TimestampNs, "timestamptz_ns": TimestampTzNs, "float": Float, "double": Double,
	"string": String, "uuid": UUID, "binary": Binary, "struct": Struct, "list": List, "map": Map,
}

// IsNested reports whether a cell of this kind is a row.
func (k Kind) IsNested() bool { return k >= Struct }

// IsTimestamp reports whether k is one of the four timestamps.
func (k Kind) IsTimestamp() bool { return Timestamp <= k && k <= TimestampTzNs }

// NanosPerUnit returns what a time or a timestamp counts: 1,000 for microseconds, or 1 for nanoseconds.
func (k Kind) NanosPerUnit() int64 {
	if k == TimestampNs || k == TimestampTzNs {
		return 1
	}
	return 1000
}

func (k Kind) isWholeNumber() bool { return k <= Decimal }
func (k Kind) isFloat() bool       { return k == Float || k == Double }

// Schema is an Iceberg schema, prepared for building, writing and reading rows. It never changes.
type Schema struct {
	Iceberg *iceberggo.Schema
	Fields  []*Field
}

// Field is a column, or a part of one.
type Field struct {
	ID   int
	Name string
	// Path is the name after those of the field's parents, with dots between them.
	Path     string
	Type     iceberggo.Type
	Kind     Kind
	Required bool
	// Precision and Scale are a decimal's. Length is that of a fixed or a UUID.
	Precision, Scale, Length int
	// Children are a struct's fields, a list's element, or a map's key and value.
	Children []*Field
	// InitialDefault is the value in files that lack the field, and WriteDefault that in new rows that do not give one.
	InitialDefault, WriteDefault Cell
}

// NewSchema fails for the types variant, geometry, geography and unknown.
// To carry row lineage, pass the result of [iceberggo.SchemaWithRowLineage].
func NewSchema(schema *iceberggo.Schema) (*Schema, error) {
	fields, err := newFields(schema.Fields(), "")
	if err == nil {
		err = checkPaths(fields, 1, map[string]bool{})
	}
	if err != nil {
		return nil, err
	}
	return &Schema{Iceberg: schema, Fields: fields}, nil
}

// maxDepth is how deeply fields may be nested. It keeps Parquet's levels within a byte.
const maxDepth = 50

// checkPaths also refuses a field a.b beside a struct a with a field b, since Java cannot load such a table.
func checkPaths(fields []*Field, depth int, seen map[string]bool) error {
	for _, f := range fields {
		switch {
		case depth > maxDepth:
			return fmt.Errorf("column %.100s is nested more than %d deep; make it a string column", f.Path, maxDepth)
		case seen[f.Path]:
			return fmt.Errorf("two columns have the path %s; rename one of them", f.Path)
		}
		seen[f.Path] = true
		if err := checkPaths(f.Children, depth+1, seen); err != nil {
			return err
		}
	}
	return nil
}

func newFields(described []iceberggo.NestedField, prefix string) ([]*Field, error) {
	fields := make([]*Field, len(described))
	for i, d := range described {
		field, err := newField(d, prefix+d.Name)
		if err != nil {
			return nil, err
		}
		fields[i] = field
	}
	return fields, nil
}

func newField(d iceberggo.NestedField, path string) (f *Field, err error) {
	f = &Field{ID: d.ID, Name: d.Name, Path: path, Type: d.Type, Required: d.Required}
	kind, known := simpleKinds[d.Type.Type()]
	switch t := d.Type.(type) {
	case iceberggo.DecimalType:
		kind, known, f.Precision, f.Scale = Decimal, true, t.Precision(), t.Scale()
	case iceberggo.FixedType:
		kind, known, f.Length = Fixed, true, t.Len()
	case iceberggo.UUIDType:
		f.Length = 16
	case iceberggo.NestedType:
		f.Children, err = newFields(t.Fields(), path+".")
	}
	f.Kind = kind
	switch {
	case err != nil:
		return nil, err
	case !known:
		return nil, fmt.Errorf("column %s has the type %s, which Millrace cannot write; drop the column, or write to another table", path, d.Type)
	case kind == Struct && len(f.Children) == 0:
		return nil, fmt.Errorf("column %s is a struct without fields, which Parquet cannot hold; drop the column, or add a field to it", path)
	}
	f.InitialDefault, err = f.parseDefault(d.InitialDefault)
	if err != nil {
		return nil, err
	}
	f.WriteDefault, err = f.parseDefault(d.WriteDefault)
	return f, err
}

// Select returns a schema of the top-level fields with these ids, in this order. It leaves out repeats, and the ids that it lacks.
func (s *Schema) Select(ids ...int) *Schema {
	var selected Schema
	var described []iceberggo.NestedField
	for _, id := range ids {
		if i := indexOfID(s.Fields, id); i >= 0 && indexOfID(selected.Fields, id) < 0 {
			selected.Fields, described = append(selected.Fields, s.Fields[i]), append(described, s.Iceberg.Field(i))
		}
	}
	selected.Iceberg = iceberggo.NewSchema(s.Iceberg.ID, described...)
	return &selected
}

// Find returns a field that is not inside a list or a map, and its path for [Row.At]. The field is nil if there is none.
func (s *Schema) Find(id int) (*Field, []int) { return find(s.Fields, id) }

func find(fields []*Field, id int) (*Field, []int) {
	for i, field := range fields {
		if field.ID == id {
			return field, []int{i}
		}
		if field.Kind != Struct {
			continue
		}
		if found, path := find(field.Children, id); found != nil {
			return found, append([]int{i}, path...)
		}
	}
	return nil, nil
}

func indexOfID(fields []*Field, id int) int {
	return slices.IndexFunc(fields, func(f *Field) bool { return f.ID == id })
}
