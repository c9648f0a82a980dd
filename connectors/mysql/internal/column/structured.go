package column

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// This file holds the formats of time.precision.mode=structured.

func structSchema(name string, fields ...[]connect.Field) *connect.Schema {
	schema := logical(connect.TypeStruct, name)
	schema.Fields = slices.Concat(fields...)
	return schema
}

func optionalFields(t connect.Type, names ...string) (fields []connect.Field) {
	for _, name := range names {
		fields = append(fields, optionalField(name, t))
	}
	return fields
}

func dateFields() []connect.Field {
	return append(optionalFields(connect.TypeInt32, "year"), optionalFields(connect.TypeInt8, "month", "day")...)
}

func clockFields() []connect.Field {
	return append(optionalFields(connect.TypeInt8, "hour", "minute", "second"), optionalField("nanos", connect.TypeInt32))
}

func setDate(values []connect.Value, t packed.Time) {
	values[0], values[1], values[2] = connect.Int32(int32(t.Year)), connect.Int8(int8(t.Month)), connect.Int8(int8(t.Day))
}

func setDateTime(values []connect.Value, t packed.Time, precision int) {
	setDate(values, t)
	values[3], values[4], values[5] = connect.Int8(int8(t.Hour)), connect.Int8(int8(t.Minute)), connect.Int8(int8(t.Second))
	values[6] = connect.Int32(int32(t.Micros) * 1000)
	setPrecision(values, precision)
}

func setPrecision(values []connect.Value, precision int) {
	if precision != tabledef.Unset {
		values[len(values)-1] = connect.Int32(int32(precision))
	}
}

func structuredDate() (*connect.Schema, timeWriter) {
	schema := structSchema(debezium.StructuredDate, dateFields(), optionalFields(connect.TypeString, "specialValue"))
	return schema, func(d *Decoder, t packed.Time) (connect.Value, error) {
		s := d.Arena.Struct(schema)
		setDate(s.Values, t)
		return s.Value(), nil
	}
}

func structuredDateTime(precision int) (*connect.Schema, timeWriter) {
	schema := structSchema(debezium.StructuredTimestamp, dateFields(), clockFields(),
		optionalFields(connect.TypeString, "specialValue"), optionalFields(connect.TypeInt32, "precision"))
	return schema, func(d *Decoder, t packed.Time) (connect.Value, error) {
		s := d.Arena.Struct(schema)
		setDateTime(s.Values, t, precision)
		return s.Value(), nil
	}
}

func structuredTimestamp(precision int) (*connect.Schema, timeWriter) {
	schema := structSchema(debezium.StructuredZonedTimestamp, dateFields(), clockFields(),
		optionalFields(connect.TypeInt32, "offsetSeconds"), optionalFields(connect.TypeString, "zoneId", "specialValue"),
		optionalFields(connect.TypeInt32, "precision"))
	return schema, func(d *Decoder, t packed.Time) (connect.Value, error) {
		s := d.Arena.Struct(schema)
		setDateTime(s.Values, t, precision)
		s.Values[7], s.Values[8] = connect.Int32(0), connect.String("Z")
		return s.Value(), nil
	}
}

func structuredDuration(precision int) (*connect.Schema, durationWriter) {
	schema := structSchema(debezium.StructuredDuration,
		optionalFields(connect.TypeInt32, "years", "months", "days", "hours", "minutes"),
		optionalFields(connect.TypeInt64, "seconds"), optionalFields(connect.TypeInt32, "nanos", "precision"))
	return schema, func(d *Decoder, sign int32, t packed.Time) (connect.Value, error) {
		s := d.Arena.Struct(schema)
		copy(s.Values, []connect.Value{
			connect.Int32(0), connect.Int32(0), connect.Int32(0),
			connect.Int32(sign * int32(t.Hour)), connect.Int32(sign * int32(t.Minute)),
			connect.Int64(int64(sign) * int64(t.Second)), connect.Int32(sign * int32(t.Micros) * 1000),
		})
		setPrecision(s.Values, precision)
		return s.Value(), nil
	}
}
