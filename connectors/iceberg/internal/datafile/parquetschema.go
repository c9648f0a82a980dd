package datafile

import (
	"math"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// element describes a field in a Parquet footer, with the types that Iceberg's specification gives.
func element(f *Field, name string) format.SchemaElement {
	e := format.SchemaElement{Name: name, FieldID: int32(f.ID), RepetitionType: thrift.New(format.Optional)}
	if f.Required {
		e.RepetitionType.Set(format.Required)
	}
	if !f.Kind.IsNested() {
		physical, width := physicalType(f)
		e.Type.Set(physical)
		if physical == format.FixedLenByteArray {
			e.TypeLength.Set(int32(width))
		}
	}
	annotate := func(logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.LogicalType.Value = logical
		e.ConvertedType.Set(converted)
	}
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch f.Kind {
	case Date:
		annotate(&format.DateType{}, deprecated.Date)
	case Time:
		annotate(&format.TimeType{Unit: micros}, deprecated.TimeMicros)
	case Timestamp, TimestampTz:
		annotate(&format.TimestampType{IsAdjustedToUTC: f.Kind == TimestampTz, Unit: micros}, deprecated.TimestampMicros)
	case TimestampNs, TimestampTzNs:
		e.LogicalType.Value = &format.TimestampType{IsAdjustedToUTC: f.Kind == TimestampTzNs, Unit: format.TimeUnit{Value: &format.NanoSeconds{}}}
	case Decimal:
		annotate(&format.DecimalType{Scale: int32(f.Scale), Precision: int32(f.Precision)}, deprecated.Decimal)
		e.Scale.Set(int32(f.Scale))
		e.Precision.Set(int32(f.Precision))
	case String:
		annotate(&format.StringType{}, deprecated.UTF8)
	case UUID:
		e.LogicalType.Value = &format.UUIDType{}
	case Struct:
		e.NumChildren.Set(int32(len(f.Children)))
	case List:
		annotate(&format.ListType{}, deprecated.List)
		e.NumChildren.Set(1)
	case Map:
		annotate(&format.MapType{}, deprecated.Map)
		e.NumChildren.Set(1)
	}
	return e
}

// repeatedElement describes the level between a list or a map and its children.
func repeatedElement(f *Field) format.SchemaElement {
	e := format.SchemaElement{Name: "list", RepetitionType: thrift.New(format.Repeated), NumChildren: thrift.New(int32(len(f.Children)))}
	if f.Kind == Map {
		e.Name = "key_value"
	}
	return e
}

// physicalType also returns the size of a value in bytes, or 0 if that varies.
func physicalType(f *Field) (_ format.Type, width int) {
	switch {
	case f.Kind == Boolean:
		return format.Boolean, 1
	case f.Kind == Int, f.Kind == Date, f.Kind == Decimal && f.Precision <= 9:
		return format.Int32, 4
	case f.Kind == Decimal && f.Precision > 18:
		return format.FixedLenByteArray, int(math.Ceil((float64(f.Precision)*math.Log2(10) + 1) / 8))
	case f.Kind.isWholeNumber():
		return format.Int64, 8
	case f.Kind == Float:
		return format.Float, 4
	case f.Kind == Double:
		return format.Double, 8
	case f.Kind == UUID, f.Kind == Fixed:
		return format.FixedLenByteArray, f.Length
	}
	return format.ByteArray, 0
}
