package record

import (
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// JavaDifferences lists the cases in which Debezium's value from the binlog follows from ours.
func (f *Format) JavaDifferences() []connect.JavaDifference {
	ofColumns := func(change func(*connect.Schema, connect.Value) connect.Value) func(connect.Record) (connect.Record, bool) {
		return func(r connect.Record) (connect.Record, bool) { return debezium.MapColumns(r, change) }
	}
	differences := []connect.JavaDifference{
		{ID: "zero-date", Java: "writes the column's default, or 1970, for a zero date in a NOT NULL column", Apply: f.fillZeroDates},
		{ID: "unsigned-bigint", Java: "writes a BIGINT UNSIGNED of 2^63 or above as a negative number", Apply: ofColumns(wrapUnsigned)},
		{ID: "year-zero", Java: "writes 1900 for the YEAR 0000", Apply: ofColumns(replaceYearZero)},
	}
	if f.config.Props.Get("enable.time.adjuster") == "" {
		differences = append(differences, connect.JavaDifference{ID: "early-years", Java: "moves the years below 100 to 1970 to 2069", Apply: ofColumns(moveEarlyYear)})
	}
	return differences
}

func wrapUnsigned(_ *connect.Schema, v connect.Value) connect.Value {
	if v.Type() == connect.TypeUint64 {
		return connect.Int64(int64(v.Uint()))
	}
	return v
}

func replaceYearZero(schema *connect.Schema, v connect.Value) connect.Value {
	if schema.Name == debezium.Year && v.Equal(connect.Int32(0)) {
		return connect.Int32(1900)
	}
	return v
}

func moveEarlyYear(schema *connect.Schema, v connect.Value) connect.Value {
	mayBeEarly := v.Type().IsInteger() && v.Int() < 0 || v.Type() == connect.TypeString && (schema.Name == debezium.IsoDate || schema.Name == debezium.IsoTimestamp)
	if !mayBeEarly {
		return v
	}
	t, err := schema.Time(v)
	if err != nil || t.Year() < 1 || t.Year() >= 100 {
		return v
	}
	moved, err := schema.TimeValue(t.AddDate(int(column.AdjustYear(uint32(t.Year())))-t.Year(), 0, 0))
	if err != nil {
		return v
	}
	return moved
}

// fillZeroDates gives a record with a zero date its table's usual schemas, and so a value in place of each such null.
func (f *Format) fillZeroDates(r connect.Record) (_ connect.Record, changed bool) {
	if required := f.requiredSchema(r.KeySchema); required != nil {
		r.KeySchema, r.Key, changed = required, withRequiredDates(required, r.Key), true
	}
	if required := f.requiredSchema(r.ValueSchema); required != nil {
		envelope := r.Value.Clone().Struct()
		envelope.Schema = required
		for _, i := range []int{envelopeBefore, envelopeAfter} {
			envelope.Values[i] = withRequiredDates(required.Fields[i].Schema, envelope.Values[i])
		}
		r.ValueSchema, r.Value, changed = required, envelope.Value(), true
	}
	return r, changed
}

func withRequiredDates(required *connect.Schema, v connect.Value) connect.Value {
	if v.IsNull() {
		return v
	}
	row := v.Clone().Struct()
	row.Schema = required
	for i, field := range required.Fields {
		switch {
		case !row.Values[i].IsNull() || field.Schema.Optional:
		case field.Schema.Default.IsNull():
			row.Values[i], _ = field.Schema.TimeValue(time.Unix(0, 0).UTC()) // A type that it cannot write stays null, and then explains nothing.
		default:
			row.Values[i] = field.Schema.Default
		}
	}
	return row.Value()
}
