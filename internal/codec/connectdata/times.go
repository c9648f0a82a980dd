package connectdata

import "github.com/millrace-cdc/millrace/connect"

// DebeziumTimes starts the names of Debezium's date and time types.
const DebeziumTimes = "io.debezium.time."

// TimestampTicks returns the ticks per second of a logical type that counts from the epoch, and 0 for any other.
func TimestampTicks(name string) int64 {
	switch name {
	case connect.LogicalTimestamp, DebeziumTimes + "Timestamp":
		return 1e3
	case DebeziumTimes + "MicroTimestamp":
		return 1e6
	case DebeziumTimes + "NanoTimestamp":
		return 1e9
	}
	return 0
}
