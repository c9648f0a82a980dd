package debezium

import "github.com/millrace-cdc/millrace/connect"

// TimePrefix begins the names of all date and time types.
const TimePrefix = "io.debezium.time."

// The logical types of dates and times. Each is the name of a schema.
const (
	Year = TimePrefix + "Year"
	Date = TimePrefix + "Date" // days since the epoch

	// Counts from midnight, in the unit that [TimeTicks] gives.
	Time      = TimePrefix + "Time"
	MicroTime = TimePrefix + "MicroTime"
	NanoTime  = TimePrefix + "NanoTime"

	// Counts from the epoch, in the unit that [TimestampTicks] gives.
	Timestamp      = TimePrefix + "Timestamp"
	MicroTimestamp = TimePrefix + "MicroTimestamp"
	NanoTimestamp  = TimePrefix + "NanoTimestamp"

	// ISO 8601 text.
	IsoDate        = TimePrefix + "IsoDate"
	IsoTime        = TimePrefix + "IsoTime"
	IsoTimestamp   = TimePrefix + "IsoTimestamp"
	ZonedTime      = TimePrefix + "ZonedTime"
	ZonedTimestamp = TimePrefix + "ZonedTimestamp"

	// Structs with a field for the year, the month and so on.
	StructuredDate           = TimePrefix + "StructuredDate"
	StructuredDuration       = TimePrefix + "StructuredDuration"
	StructuredTimestamp      = TimePrefix + "StructuredTimestamp"
	StructuredZonedTimestamp = TimePrefix + "StructuredZonedTimestamp"
)

// The other logical types.
const (
	Bits                 = "io.debezium.data.Bits"
	Enum                 = "io.debezium.data.Enum"
	EnumSet              = "io.debezium.data.EnumSet"
	FloatVector          = "io.debezium.data.FloatVector"
	Geometry             = "io.debezium.data.geometry.Geometry"
	JSON                 = "io.debezium.data.Json"
	Point                = "io.debezium.data.geometry.Point"
	UUID                 = "io.debezium.data.Uuid"
	VariableScaleDecimal = "io.debezium.data.VariableScaleDecimal"
)

// The parameters of schemas.
const (
	// AllowedParameter lists the labels of an Enum or EnumSet, with commas between them.
	AllowedParameter = "allowed"
	// LengthParameter is the number of bits in a Bits.
	LengthParameter = "length"
	// ColumnParameterPrefix begins the parameters that give a column's name and type in the database.
	ColumnParameterPrefix = "__debezium.source.column."
)

// TimestampTicks returns the ticks per second of a logical type, Debezium's or Connect's, that counts from the epoch.
// It returns 0 for any other type.
func TimestampTicks(name string) int64 {
	switch name {
	case connect.LogicalTimestamp, Timestamp:
		return 1e3
	case MicroTimestamp:
		return 1e6
	case NanoTimestamp:
		return 1e9
	}
	return 0
}

// TimeTicks returns the ticks per second of a logical type, Debezium's or Connect's, that counts from midnight.
// It returns 0 for any other type.
func TimeTicks(name string) int64 {
	switch name {
	case connect.LogicalTime, Time:
		return 1e3
	case MicroTime:
		return 1e6
	case NanoTime:
		return 1e9
	}
	return 0
}
