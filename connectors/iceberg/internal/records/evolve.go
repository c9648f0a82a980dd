package records

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
)

const maxPrecision = 38

// evolution widens types so that they hold one record's value. Fields that it adds get ids after firstID.
type evolution struct {
	rules           Rules
	firstID, lastID int
	changed         bool
	err             error
}

// NewSchema returns the schema of a table that is created for a record's value.
func (r Rules) NewSchema(schema *connect.Schema, value connect.Value) (*iceberggo.Schema, error) {
	if !hasMembers(value) {
		return nil, errNoRow
	}
	e := evolution{rules: r}
	fields := e.fields(nil, true, schema, value)
	switch {
	case e.err != nil:
		return nil, e.err
	case len(fields) == 0:
		return nil, errors.New("the record has no field with a value, so it gives no columns to a new table; create the table yourself")
	}
	created, err := writable(iceberggo.NewSchema(0, fields...))
	if err != nil {
		return nil, err
	}
	return iceberggo.AssignFreshSchemaIDs(created, nil)
}

// writable keeps one odd record from giving a table a schema that no later record can be written with.
func writable(schema *iceberggo.Schema) (*iceberggo.Schema, error) {
	_, err := datafile.NewSchema(schema)
	return schema, err
}

// Evolve returns a schema with columns for all of a record's fields, or nil if current needs no change. It adds optional
// columns. For a record with a schema, it also widens int and float, and makes columns optional.
func (r Rules) Evolve(current *iceberggo.Schema, lastColumnID int, schema *connect.Schema, value connect.Value) (*iceberggo.Schema, error) {
	if !hasMembers(value) {
		return nil, errNoRow
	}
	e := evolution{rules: r, firstID: lastColumnID, lastID: lastColumnID}
	fields := e.fields(current.Fields(), false, schema, value)
	for _, id := range current.IdentifierFieldIDs {
		if i := slices.IndexFunc(fields, func(f iceberggo.NestedField) bool { return f.ID == id && !f.Required }); i >= 0 {
			return nil, fmt.Errorf("its column %s is an identifier field, and the record's schema makes it optional; "+
				"drop it from the table's identifier fields", fields[i].Name)
		}
	}
	if !e.changed || e.err != nil {
		return nil, e.err
	}
	return writable(iceberggo.NewSchemaWithIdentifiers(current.ID, current.IdentifierFieldIDs, fields...))
}

func (e *evolution) nextID() int {
	e.changed = true
	e.lastID++
	return e.lastID
}

func (e *evolution) isRequired(schema *connect.Schema) bool {
	return schema != nil && !schema.Optional && !e.rules.ForceOptional
}

// fields changes a struct's fields in place. Only a new struct may get required ones, since old rows lack them.
func (e *evolution) fields(fields []iceberggo.NestedField, isNew bool, schema *connect.Schema, v connect.Value) []iceberggo.NestedField {
	index := e.rules.newIndex()
	for i, field := range fields {
		index.add(i, field.Name, mappedNames(e.rules.Mapping, field.ID))
	}
	isStruct := schema != nil && schema.Type == connect.TypeStruct
	stayRequired := map[int]bool{}
	visit := func(name string, schema *connect.Schema, v connect.Value) bool {
		i := index.find(name)
		if i >= 0 {
			fields[i].Type = e.widen(fields[i].Type, fields[i].ID > e.firstID, schema, v)
		} else if created := e.widen(nil, true, schema, v); created != nil {
			if name == "" {
				e.err = errors.New("the record has a field with an empty name, which no column can have; remove it with a transform")
			}
			i, fields = len(fields), append(fields, iceberggo.NestedField{
				ID: e.nextID(), Name: strings.Clone(name), Type: created, Required: isNew && isStruct && e.isRequired(schema),
			})
			index.add(i, name, nil)
		}
		stayRequired[i] = schema == nil || !schema.Optional
		return true
	}
	if !isStruct {
		eachMember(schema, v, visit)
		return fields
	}
	for i, field := range schema.Fields {
		var value connect.Value
		if v.Type() == connect.TypeStruct {
			value = v.Struct().Values[i]
		}
		visit(field.Name, field.Schema, value)
	}
	for i := range fields {
		stays, given := stayRequired[i]
		if fields[i].Required && !stays && (given || fields[i].WriteDefault == nil) {
			fields[i].Required, e.changed = false, true
		}
	}
	return fields
}

// widen returns the type that holds both current's values and v. current is nil for a field without a column,
// and so is the result if v gives no type. isNew means that no row has been written with the type.
func (e *evolution) widen(current iceberggo.Type, isNew bool, schema *connect.Schema, v connect.Value) iceberggo.Type {
	given := v.Type()
	if schema != nil {
		given = schema.Type
	}
	switch t := current.(type) {
	case nil:
		return e.create(given, schema, v)
	case *iceberggo.StructType:
		if given == connect.TypeStruct && schema != nil || hasMembers(v) {
			t.FieldList = e.fields(t.FieldList, false, schema, v)
		}
	case *iceberggo.ListType:
		if given == connect.TypeArray {
			t.Element = e.widenAll(t.Element, t.ElementID > e.firstID, valuesOf(schema), v)
			t.ElementRequired = e.staysRequired(t.ElementRequired, valuesOf(schema))
		}
	case *iceberggo.MapType:
		if given == connect.TypeMap {
			t.ValueType = e.widenAll(t.ValueType, t.ValueID > e.firstID, valuesOf(schema), v)
			t.ValueRequired = e.staysRequired(t.ValueRequired, valuesOf(schema))
		}
	case iceberggo.Int32Type:
		if schema != nil && given == connect.TypeInt64 {
			current, e.changed = iceberggo.Int64Type{}, true
		}
	case iceberggo.Float32Type:
		if schema != nil && given == connect.TypeFloat64 {
			current, e.changed = iceberggo.Float64Type{}, true
		}
	case iceberggo.Int64Type:
		if isNew && schema == nil && given == connect.TypeFloat64 { // as in [1, 2.5]
			return schemalessType(v)
		}
	}
	return current
}

func (e *evolution) staysRequired(required bool, schema *connect.Schema) bool {
	if required && schema != nil && schema.Optional {
		required, e.changed = false, true
	}
	return required
}

// widenAll covers the elements of an array, or the values of a map.
func (e *evolution) widenAll(current iceberggo.Type, isNew bool, schema *connect.Schema, container connect.Value) iceberggo.Type {
	if schema != nil {
		current = e.widen(current, isNew, schema, connect.Value{})
	}
	if container.IsNull() {
		return current
	}
	for i, element := range container.Elements() {
		if container.Type() == connect.TypeArray || i%2 == 1 {
			current = e.widen(current, isNew, schema, element)
		}
	}
	return current
}

func (e *evolution) create(given connect.Type, schema *connect.Schema, v connect.Value) iceberggo.Type {
	switch {
	case given == connect.TypeArray:
		if element := e.widenAll(nil, true, valuesOf(schema), v); element != nil {
			return &iceberggo.ListType{ElementID: e.nextID(), Element: element, ElementRequired: e.isRequired(valuesOf(schema))}
		}
	case given == connect.TypeMap && schema != nil:
		key, value := e.widen(nil, true, schema.Keys, connect.Value{}), e.widen(nil, true, schema.Values, connect.Value{})
		if key != nil && value != nil {
			return &iceberggo.MapType{KeyID: e.nextID(), KeyType: key, ValueID: e.nextID(), ValueType: value, ValueRequired: e.isRequired(schema.Values)}
		}
	case given == connect.TypeMap, given == connect.TypeStruct:
		if fields := e.fields(nil, true, schema, v); len(fields) > 0 {
			return &iceberggo.StructType{FieldList: fields}
		}
	case schema == nil:
		return schemalessType(v)
	case isDecimal(schema):
		scale, ok := schema.DecimalScale()
		if !ok || scale > maxPrecision {
			e.err = errors.New("the record has a decimal with a scale above 38, which Iceberg lacks; make it a string with the transform Cast")
			return nil
		}
		return iceberggo.DecimalTypeOf(maxPrecision, max(scale, 0))
	default:
		return primitiveType(schema)
	}
	return nil
}

var primitiveTypes = map[connect.Type]iceberggo.Type{
	connect.TypeInt8: iceberggo.Int32Type{}, connect.TypeInt16: iceberggo.Int32Type{}, connect.TypeInt32: iceberggo.Int32Type{},
	connect.TypeInt64: iceberggo.Int64Type{}, connect.TypeFloat32: iceberggo.Float32Type{}, connect.TypeFloat64: iceberggo.Float64Type{},
	connect.TypeBoolean: iceberggo.BooleanType{}, connect.TypeString: iceberggo.StringType{}, connect.TypeBytes: iceberggo.BinaryType{},
}

func primitiveType(schema *connect.Schema) iceberggo.Type {
	switch {
	case schema.Type == connect.TypeInt32 && schema.Name == connect.LogicalDate:
		return iceberggo.DateType{}
	case schema.Type == connect.TypeInt32 && schema.Name == connect.LogicalTime:
		return iceberggo.TimeType{}
	case schema.Type == connect.TypeInt64 && schema.Name == connect.LogicalTimestamp:
		return iceberggo.TimestampTzType{}
	case schema.Type == connect.TypeString && schema.Name == "uuid":
		return iceberggo.UUIDType{}
	}
	return primitiveTypes[schema.Type]
}

// schemalessType returns nil for null. An integer that no long holds makes a decimal.
func schemalessType(v connect.Value) iceberggo.Type {
	switch t := v.Type(); {
	case t.IsInteger():
		return iceberggo.Int64Type{}
	case t == connect.TypeUint64, t.IsFloat() && v.Literal() != "" && isWhole(v.Literal()):
		return iceberggo.DecimalTypeOf(maxPrecision, 0)
	case t.IsFloat():
		return iceberggo.Float64Type{}
	}
	return primitiveTypes[v.Type()]
}

func isWhole(literal string) bool { return !strings.ContainsAny(literal, ".eE") }
