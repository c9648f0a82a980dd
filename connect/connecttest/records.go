package connecttest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// CheckValue checks that a value is what its schema says, as converters require.
func CheckValue(schema *connect.Schema, v connect.Value) error {
	switch {
	case v.Type() == connect.TypePoisoned:
		return errKeptMemory
	case schema == nil && v.Type() == connect.TypeStruct:
		return errors.New("a struct has no schema")
	case v.IsNull() && schema != nil && !schema.Optional && schema.Default.IsNull():
		return errors.New("a required value is null")
	case v.IsNull():
		return nil
	case schema != nil && schema.Type != connectdata.SchemaType(v):
		return fmt.Errorf("a value is %s, and its schema says %s", v.Type(), schema.Type)
	case v.Type() == connect.TypeStruct:
		return checkStruct(schema, v.Struct())
	case v.Type() != connect.TypeArray && v.Type() != connect.TypeMap:
		return nil
	}
	for i, element := range v.Elements() {
		var inner *connect.Schema
		if schema != nil && v.Type() == connect.TypeMap && i%2 == 0 {
			inner = schema.Keys
		} else if schema != nil {
			inner = schema.Values
		}
		if err := CheckValue(inner, element); err != nil {
			return err
		}
	}
	return nil
}

func checkStruct(schema *connect.Schema, s *connect.Struct) error {
	if !s.Schema.Equal(schema) || len(s.Values) != len(schema.Fields) {
		return errors.New("a struct was built for another schema than the one that it goes with")
	}
	for i, field := range schema.Fields {
		if err := CheckValue(field.Schema, s.Values[i]); err != nil {
			return fmt.Errorf("field %q: %w", field.Name, err)
		}
	}
	return nil
}

func checkRecord(r *connect.Record) error {
	if r.Topic == "" {
		return errors.New("a record has no topic")
	}
	for _, part := range parts(r) {
		if err := CheckValue(part.Schema, part.Value); err != nil {
			return fmt.Errorf("%s: %w", part.Key, err)
		}
	}
	return nil
}

// parts lists the key and the value as if they were headers, and then the headers.
func parts(r *connect.Record) []connect.Header {
	return append([]connect.Header{{Key: "key", Schema: r.KeySchema, Value: r.Key}, {Key: "value", Schema: r.ValueSchema, Value: r.Value}}, r.Headers...)
}

// sameRecord ignores timestamps, which a source may take from the clock.
func sameRecord(a, b connect.Record) bool {
	return a.Topic == b.Topic && a.Partition == b.Partition && slices.EqualFunc(parts(&a), parts(&b), func(a, b connect.Header) bool {
		return a.Key == b.Key && a.Schema.Equal(b.Schema) && a.Value.Equal(b.Value)
	})
}

// oddRecords are tombstones and data of unexpected shapes. A plugin may refuse them, but must not panic.
func oddRecords() (records []connect.Record) {
	text := &connect.Schema{Type: connect.TypeString, Optional: true}
	empty := &connect.Schema{Type: connect.TypeStruct, Optional: true, Name: "odd.Envelope"}
	for _, data := range []connect.Header{
		{}, {Schema: text}, {Schema: empty}, {Schema: text, Value: connect.String("")}, {Value: connect.Int64(1)},
		{Value: connect.Map(nil)}, {Value: connect.Map([]connect.Value{connect.Int64(1), {}})}, {Value: connect.Array([]connect.Value{{}})},
		{Schema: empty, Value: (&connect.Struct{Schema: empty}).Value()},
	} {
		data.Key = "odd"
		records = append(records, connect.Record{
			Topic: "odd", Partition: connect.NoPartition, Offset: connect.NoOffset, Timestamp: connect.NoTimestamp,
			KeySchema: data.Schema, Key: data.Value, ValueSchema: data.Schema, Value: data.Value, Headers: []connect.Header{data},
		})
	}
	return records
}
