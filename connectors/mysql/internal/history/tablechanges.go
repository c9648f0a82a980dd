package history

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// TableChangesSchema returns the schema of a schema-change record's tableChanges.
func TableChangesSchema() *connect.Schema {
	required := func(name string, t connect.Type) connect.Field {
		return connect.Field{Name: name, Schema: &connect.Schema{Type: t}}
	}
	optional := func(name string, t connect.Type) connect.Field {
		return connect.Field{Name: name, Schema: &connect.Schema{Type: t, Optional: true}}
	}
	structOf := func(name string, fields ...connect.Field) *connect.Schema {
		return &connect.Schema{Type: connect.TypeStruct, Name: "io.debezium.connector.schema." + name, Version: 1, Fields: fields}
	}
	texts := &connect.Schema{Type: connect.TypeArray, Optional: true, Values: &connect.Schema{Type: connect.TypeString}}
	column := structOf("Column",
		required("name", connect.TypeString),
		required("jdbcType", connect.TypeInt32),
		optional("nativeType", connect.TypeInt32),
		required("typeName", connect.TypeString),
		optional("typeExpression", connect.TypeString),
		optional("charsetName", connect.TypeString),
		optional("length", connect.TypeInt32),
		optional("scale", connect.TypeInt32),
		required("position", connect.TypeInt32),
		optional("optional", connect.TypeBoolean),
		optional("autoIncremented", connect.TypeBoolean),
		optional("generated", connect.TypeBoolean),
		optional("comment", connect.TypeString),
		optional("defaultValueExpression", connect.TypeString),
		connect.Field{Name: "enumValues", Schema: texts})
	table := structOf("Table",
		optional("defaultCharsetName", connect.TypeString),
		connect.Field{Name: "primaryKeyColumnNames", Schema: texts},
		connect.Field{Name: "columns", Schema: &connect.Schema{Type: connect.TypeArray, Values: column}},
		optional("comment", connect.TypeString))
	table.Optional = true
	return &connect.Schema{Type: connect.TypeArray, Values: structOf("Change",
		required("type", connect.TypeString),
		required("id", connect.TypeString),
		connect.Field{Name: "table", Schema: table})}
}

// TableChanges returns the tableChanges of a change's schema-change record.
// schema comes from [TableChangesSchema]; comments is include.schema.comments.
func TableChanges(schema *connect.Schema, change ddl.Change, comments bool) connect.Value {
	kind := changeType(change)
	if kind == "" {
		return connect.Array(nil)
	}
	var table connect.Value
	if change.Table != nil {
		table = tableValue(fieldSchema(schema.Values, "table"), change.Table, comments)
	}
	return connect.Array([]connect.Value{
		structValue(schema.Values, connect.String(kind), connect.String(formatID(change.ID)), table),
	})
}

func tableValue(schema *connect.Schema, t *tabledef.Table, comments bool) connect.Value {
	columnSchema := fieldSchema(schema, "columns").Values
	columns := make([]connect.Value, len(t.Columns))
	for i := range t.Columns {
		columns[i] = columnValue(columnSchema, &t.Columns[i], i+1, comments)
	}
	return structValue(schema,
		textOrNull(t.Charset), textsValue(t.Key), connect.Array(columns), textIf(comments && t.HasComment, t.Comment))
}

func columnValue(schema *connect.Schema, c *tabledef.Column, position int, comments bool) connect.Value {
	var nativeType, defaultValue, labels connect.Value
	if c.Debezium.HasDefault {
		defaultValue = connect.String(c.Debezium.Default)
	}
	if len(c.Debezium.Labels) > 0 {
		labels = textsValue(c.Debezium.Labels)
	}
	return structValue(schema,
		connect.String(c.Name), connect.Int32(int32(c.JDBCType)), nativeType,
		connect.String(c.TypeName), connect.String(c.TypeName), textOrNull(c.Debezium.Charset),
		sizeValue(c.Length), sizeValue(c.Scale), sizeValue(position),
		connect.Bool(c.Optional), connect.Bool(c.Debezium.Automatic), connect.Bool(c.Debezium.Automatic),
		textIf(comments && c.Debezium.HasComment, c.Comment), defaultValue, labels)
}

func fieldSchema(parent *connect.Schema, name string) *connect.Schema {
	return parent.Fields[parent.FieldIndex(name)].Schema
}

func structValue(schema *connect.Schema, values ...connect.Value) connect.Value {
	return (&connect.Struct{Schema: schema, Values: values}).Value()
}

func textsValue(texts []string) connect.Value {
	values := make([]connect.Value, len(texts))
	for i, text := range texts {
		values[i] = connect.String(text)
	}
	return connect.Array(values)
}

func textOrNull(text string) connect.Value { return textIf(text != "", text) }

func textIf(present bool, text string) connect.Value {
	if !present {
		return connect.Value{}
	}
	return connect.String(text)
}

func sizeValue(size int) connect.Value {
	if size == tabledef.Unset {
		return connect.Value{}
	}
	return connect.Int32(int32(size))
}
