// Package records fits Connect's records to Iceberg tables, with the types that Java's sink gives them. It works out
// the schema and partitions of a new table, evolves a schema, and turns a value into a row. It does no I/O.
package records

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// Rules say how a record's fields become a table's columns.
type Rules struct {
	// ForceOptional makes every new column optional.
	ForceOptional bool
	// FoldCase matches names in any letter case, unless there is a Mapping.
	FoldCase bool
	// SkipUnknown leaves out a field that has no column. Otherwise a value in such a field is an error.
	SkipUnknown bool
	// Mapping is the table's name mapping.
	Mapping iceberggo.NameMapping
}

// columnIndex finds a struct's columns by the names of a record's fields.
type columnIndex struct {
	positions map[string]int
	fold      bool
}

func (r Rules) newIndex() columnIndex {
	return columnIndex{positions: map[string]int{}, fold: r.FoldCase && r.Mapping == nil}
}

func (x columnIndex) key(name string) string {
	if x.fold {
		return strings.ToLower(name)
	}
	return name
}

func (x columnIndex) add(position int, name string, aliases []string) {
	for _, alias := range aliases {
		if _, taken := x.positions[alias]; !taken {
			x.positions[alias] = position
		}
	}
	x.positions[x.key(name)] = position
}

func (x columnIndex) find(name string) int {
	if position, ok := x.positions[x.key(name)]; ok {
		return position
	}
	return -1
}

func mappedNames(mapping []iceberggo.MappedField, id int) []string {
	for _, mapped := range mapping {
		if mapped.FieldID != nil && *mapped.FieldID == id {
			return mapped.Names
		}
		if names := mappedNames(mapped.Fields, id); names != nil {
			return names
		}
	}
	return nil
}

// Encoder turns values into rows of one schema. It never alters a value to make it fit. It is for one goroutine at a time.
type Encoder struct {
	rules Rules
	root  *column
	json  *jsoncodec.Encoder
	text  []byte
}

// column is a field of the table. For a struct, it also notes where the record has each child.
type column struct {
	field    *datafile.Field
	children []*column
	index    columnIndex
	// names and positions remember the last record's members, since the next one usually has the same.
	names     []string
	positions []int
	// ordinals has each child's place in the record plus one, or 0 if the record lacks it.
	ordinals []int
}

// NewEncoder takes the table's current schema.
func NewEncoder(schema *datafile.Schema, rules Rules) *Encoder {
	root := &datafile.Field{Kind: datafile.Struct, Children: schema.Fields}
	return &Encoder{rules: rules, root: newColumn(root, rules), json: jsoncodec.NewEncoder(jsoncodec.Options{NumericDecimals: true})}
}

func newColumn(field *datafile.Field, rules Rules) *column {
	c := &column{field: field}
	if field.Kind == datafile.Struct {
		c.index, c.ordinals = rules.newIndex(), make([]int, len(field.Children))
	}
	for i, child := range field.Children {
		c.children = append(c.children, newColumn(child, rules))
		if field.Kind == datafile.Struct {
			c.index.add(i, child.Name, mappedNames(rules.Mapping, child.ID))
		}
	}
	return c
}

var errNoRow = errors.New("the record's value is neither a struct nor a JSON object; check value.converter, or wrap the value with the transform HoistField")

// Append adds the row of a record's value to dst. An error names the column, and never repeats the value.
func (e *Encoder) Append(dst datafile.Row, schema *connect.Schema, value connect.Value) (datafile.Row, error) {
	if !hasMembers(value) {
		return dst, errNoRow
	}
	return e.appendStruct(dst, e.root, schema, value)
}

func (c *column) position(ordinal int, name string) int {
	if ordinal == len(c.names) {
		c.names, c.positions = append(c.names, strings.Clone(name)), append(c.positions, c.index.find(name))
	} else if c.names[ordinal] != name {
		c.positions[ordinal] = c.index.find(name)
		if position := c.positions[ordinal]; position >= 0 && c.children[position].field.Name == name {
			c.names[ordinal] = c.children[position].field.Name
		} else {
			c.names[ordinal] = strings.Clone(name)
		}
	}
	return c.positions[ordinal]
}

// match sets the column's ordinals.
func (e *Encoder) match(c *column, record *members) error {
	clear(c.ordinals)
	for i := range record.count() {
		name := record.name(i)
		position := c.position(i, name)
		if position < 0 {
			if _, v := record.value(i); e.rules.SkipUnknown || isEmpty(*v) {
				continue
			}
			return fmt.Errorf("it has no column for the record's field %s; add one, or set iceberg.tables.evolve-schema-enabled "+
				"to true to have the sink add columns, or to false to leave such fields out", join(c.field.Path, name))
		}
		if earlier := c.ordinals[position]; earlier > 0 && c.names[earlier-1] != name {
			return fmt.Errorf("two of the record's fields belong in column %s; rename one with the transform ReplaceField", c.children[position].field.Path)
		}
		c.ordinals[position] = i + 1
	}
	return nil
}

func (e *Encoder) appendStruct(dst datafile.Row, c *column, schema *connect.Schema, v connect.Value) (datafile.Row, error) {
	record := membersOf(schema, v)
	err := e.match(c, &record)
	for i := 0; i < len(c.children) && err == nil; i++ {
		child := c.children[i]
		switch ordinal := c.ordinals[i]; {
		case ordinal > 0:
			schema, v := record.value(ordinal - 1)
			switch kind := child.field.Kind; { // Most values are of these two kinds.
			case kind == datafile.Long && v.Type().IsInteger() && !isInstant(schema):
				dst = dst.AppendInt(v.Int())
			case kind == datafile.String && v.Type() == connect.TypeString && utf8.ValidString(v.Text()):
				dst = dst.AppendString(v.Text())
			default:
				dst, err = e.appendValue(dst, child, schema, *v)
			}
		case child.field.WriteDefault != nil:
			dst = dst.AppendCell(child.field.WriteDefault)
		default:
			dst, err = e.appendValue(dst, child, nil, connect.Value{})
		}
	}
	return dst, err
}

func join(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

func (e *Encoder) appendValue(dst datafile.Row, c *column, schema *connect.Schema, v connect.Value) (_ datafile.Row, err error) {
	f := c.field
	switch {
	case v.IsNull() && f.Required:
		return dst, fmt.Errorf("its column %s is required, and the record has no value for it; make the column optional", f.Path)
	case v.IsNull():
		return dst.AppendNull(), nil
	case !f.Kind.IsNested():
		dst, err = e.appendPrimitive(dst, f, schema, v)
		if err != nil {
			err = misfit(f, err)
		}
		return dst, err
	}
	dst, mark := dst.Begin()
	switch {
	case f.Kind == datafile.Struct && hasMembers(v):
		dst, err = e.appendStruct(dst, c, schema, v)
	case f.Kind == datafile.List && v.Type() == connect.TypeArray:
		dst, err = e.appendEntries(dst, c, v, valuesOf(schema))
	case f.Kind == datafile.Map && v.Type() == connect.TypeMap && schema != nil:
		dst, err = e.appendEntries(dst, c, v, schema.Keys, schema.Values)
	case f.Kind == datafile.Map && v.Type() == connect.TypeMap:
		dst, err = e.appendEntries(dst, c, v, nil, nil)
	default:
		err = misfit(f, wrongType(schema, v))
	}
	return dst.End(mark), err
}

// appendEntries takes a schema for each of the column's children.
func (e *Encoder) appendEntries(dst datafile.Row, c *column, v connect.Value, schemas ...*connect.Schema) (_ datafile.Row, err error) {
	for i, element := range v.Elements() {
		dst, err = e.appendValue(dst, c.children[i%len(schemas)], schemas[i%len(schemas)], element)
		if err != nil {
			break
		}
	}
	return dst, err
}

func misfit(f *datafile.Field, cause error) error {
	name := f.Type.String()
	if f.Kind.IsNested() {
		name = f.Type.Type()
	}
	return fmt.Errorf("its column %s, of type %s, cannot hold the record's value: %w; "+
		"use a table whose column has another type, or convert the field with a transform such as Cast", f.Path, name, cause)
}

func wrongType(schema *connect.Schema, v connect.Value) error {
	if schema != nil && schema.Name != "" {
		return fmt.Errorf("it is of type %s", schema.Name)
	}
	return fmt.Errorf("it is of type %s", v.Type())
}
