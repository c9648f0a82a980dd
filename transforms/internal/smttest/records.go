package smttest

import (
	"github.com/millrace-cdc/millrace/connect"
)

// Field returns a field of a primitive type.
func Field(name string, typ connect.Type, optional bool) connect.Field {
	return connect.Field{Name: name, Schema: &connect.Schema{Type: typ, Optional: optional}}
}

// StructSchema returns the schema of a struct.
func StructSchema(name string, fields ...connect.Field) *connect.Schema {
	return &connect.Schema{Type: connect.TypeStruct, Name: name, Fields: fields}
}

// StructOf returns a struct with the values.
func StructOf(schema *connect.Schema, values ...connect.Value) connect.Value {
	return (&connect.Struct{Schema: schema, Values: values}).Value()
}

// SourceSchema is that of a short source block.
var SourceSchema = StructSchema("io.debezium.connector.mysql.Source",
	Field("ts_ms", connect.TypeInt64, false), Field("ts_us", connect.TypeInt64, true), Field("ts_ns", connect.TypeInt64, true),
	Field("db", connect.TypeString, false), Field("table", connect.TypeString, true), Field("row", connect.TypeInt32, false))

// EnvelopeSchema returns the schema of the change events for row, which it names and makes optional.
func EnvelopeSchema(row *connect.Schema) *connect.Schema {
	row.Name, row.Optional = "east.shop.orders_0.Value", true
	return StructSchema("east.shop.orders_0.Envelope", connect.Field{Name: "before", Schema: row}, connect.Field{Name: "after", Schema: row},
		connect.Field{Name: "source", Schema: SourceSchema}, Field("op", connect.TypeString, false), Field("ts_ms", connect.TypeInt64, true))
}

// Row returns a record whose value is a row with two columns: n, which holds v, and the string route.
func Row(column *connect.Schema, v connect.Value) connect.Record {
	row := StructSchema("Row", connect.Field{Name: "n", Schema: column}, Field("route", connect.TypeString, false))
	return connect.Record{Topic: "t", ValueSchema: row, Value: StructOf(row, v, connect.String("r"))}
}

// Insert returns the change event that inserts the value of [Row].
func Insert(column *connect.Schema, v connect.Value) connect.Record {
	r := Row(column, v)
	source := StructOf(SourceSchema, connect.Int64(1), connect.Value{}, connect.Value{}, connect.String("shop"), connect.String("t"), connect.Int32(0))
	r.ValueSchema = EnvelopeSchema(r.ValueSchema)
	r.Value = StructOf(r.ValueSchema, connect.Value{}, r.Value, source, connect.String("c"), connect.Int64(1))
	return r
}
