// Package records fits Connect's records to Iceberg tables, with the types that Java's sink gives them. It works out
// the schema and partitions of a new table, evolves a schema, and turns a value into a row. It does no I/O.
package records

import (
	"errors"
	"fmt"
	"strings"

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

// column is a field of the table. For a struct, it also holds the record's members while they are put in the table's order.
type column struct {
	field    *datafile.Field
	children []*column
	index    columnIndex
	// names and positions remember the last record's members, since the next one usually has the same.
	names     []string
	positions []int
	members   []member
}

type member struct {
	schema *connect.Schema
	value  connect.Value
	// ordinal is the member's place in the record plus one, or 0 if the record lacks it.
	ordinal int
}

// NewEncoder takes the table's current schema.
func NewEncoder(schema *datafile.Schema, rules Rules) *Encoder {
	root := &datafile.Field{Kind: datafile.Struct, Children: schema.Fields}
	return &Encoder{rules: rules, root: newColumn(root, rules), json: jsoncodec.NewEncoder(jsoncodec.Options{NumericDecimals: true})}
}

func newColumn(field *datafile.Field, rules Rules) *column {
	c := &column{field: field}
	if field.Kind == datafile.Struct {
		c.index, c.members = rules.newIndex(), make([]member, len(field.Children))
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

func hasMembers(v connect.Value) bool {
	return v.Type() == connect.TypeStruct || v.Type() == connect.TypeMap
}

// eachMember visits a struct's fields or a map's entries, until visit returns false.
func eachMember(schema *connect.Schema, v connect.Value, visit func(name string, schema *connect.Schema, v connect.Value) bool) {
	if v.Type() == connect.TypeStruct {
		s := v.Struct()
		for i, field := range s.Schema.Fields {
			if !visit(field.Name, field.Schema, s.Values[i]) {
				return
			}
		}
		return
	}
	pairs, values := v.Elements(), valuesOf(schema)
	for i := 0; i < len(pairs); i += 2 {
		if !visit(keyText(pairs[i]), values, pairs[i+1]) {
			return
		}
	}
}

func valuesOf(schema *connect.Schema) *connect.Schema {
	if schema == nil {
		return nil
	}
	return schema.Values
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

func (e *Encoder) appendStruct(dst datafile.Row, c *column, schema *connect.Schema, v connect.Value) (_ datafile.Row, err error) {
	defer clear(c.members)
	count := 0
	eachMember(schema, v, func(name string, schema *connect.Schema, v connect.Value) bool {
		position := c.position(count, name)
		count++
		switch {
		case position < 0 && (e.rules.SkipUnknown || isEmpty(v)):
		case position < 0:
			err = fmt.Errorf("it has no column for the record's field %s; add one, or set iceberg.tables.evolve-schema-enabled "+
				"to true to have the sink add columns, or to false to leave such fields out", join(c.field.Path, name))
		case c.members[position].ordinal > 0 && c.names[c.members[position].ordinal-1] != name:
			err = fmt.Errorf("two of the record's fields belong in column %s; rename one with the transform ReplaceField", c.children[position].field.Path)
		default:
			c.members[position] = member{schema, v, count}
		}
		return err == nil
	})
	for i := 0; i < len(c.members) && err == nil; i++ {
		m, child := &c.members[i], c.children[i]
		if m.ordinal == 0 && child.field.WriteDefault != nil {
			dst = dst.AppendCell(child.field.WriteDefault)
		} else {
			dst, err = e.appendValue(dst, child, m.schema, m.value)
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

// isEmpty reports whether v holds nothing but nulls, and so gives no type to a column.
func isEmpty(v connect.Value) bool {
	empty := v.IsNull()
	switch {
	case hasMembers(v):
		empty = true
		eachMember(nil, v, func(_ string, _ *connect.Schema, v connect.Value) bool {
			empty = isEmpty(v)
			return empty
		})
	case v.Type() == connect.TypeArray:
		for _, element := range v.Elements() {
			if !isEmpty(element) {
				return false
			}
		}
		return true
	}
	return empty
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
