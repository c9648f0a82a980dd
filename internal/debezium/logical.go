package debezium

import "github.com/millrace-cdc/millrace/connect"

// TimePrefix begins the names of all date and time types.
const TimePrefix = "io.debezium.time."

// The logical types of dates and times. Each is the name of a schema. Package connect names those that it can read.
const (
	Year = TimePrefix + "Year"
	Date = connect.DebeziumDate // days since the epoch

	// Counts from midnight, in the unit that [connect.TimeTicks] gives.
	Time      = connect.DebeziumTime
	MicroTime = connect.DebeziumMicroTime
	NanoTime  = connect.DebeziumNanoTime

	// Counts from the epoch, in the unit that [connect.TimestampTicks] gives.
	Timestamp      = connect.DebeziumTimestamp
	MicroTimestamp = connect.DebeziumMicroTimestamp
	NanoTimestamp  = connect.DebeziumNanoTimestamp

	// ISO 8601 text.
	IsoDate        = connect.DebeziumIsoDate
	IsoTime        = connect.DebeziumIsoTime
	IsoTimestamp   = connect.DebeziumIsoTimestamp
	ZonedTime      = TimePrefix + "ZonedTime"
	ZonedTimestamp = connect.DebeziumZonedTimestamp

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
	// MaskedParameter marks a column that a setting masks, and TruncatedParameter one that it cuts to a length.
	MaskedParameter    = "masked"
	TruncatedParameter = "truncateLength"
	// ColumnParameterPrefix begins the parameters that give a column's name and type in the database.
	ColumnParameterPrefix = "__debezium.source.column."
)
