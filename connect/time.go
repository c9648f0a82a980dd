package connect

import (
	"fmt"
	"math"
	"time"
)

// Names of Debezium's logical types for dates and times. The MySQL source's
// time.precision.mode decides which of them a column gets.
const (
	// DebeziumDate is int32 days since the epoch.
	DebeziumDate = "io.debezium.time.Date"

	// DebeziumTime is int32 milliseconds since midnight. Like the next two, it also
	// carries MySQL's TIME, which may be negative or longer than a day.
	DebeziumTime = "io.debezium.time.Time"
	// DebeziumMicroTime is int64 microseconds since midnight.
	DebeziumMicroTime = "io.debezium.time.MicroTime"
	// DebeziumNanoTime is int64 nanoseconds since midnight.
	DebeziumNanoTime = "io.debezium.time.NanoTime"

	// DebeziumTimestamp is int64 milliseconds since the epoch. Like the next two, it
	// carries MySQL's DATETIME, which has no time zone and is counted as if in UTC.
	DebeziumTimestamp = "io.debezium.time.Timestamp"
	// DebeziumMicroTimestamp is int64 microseconds since the epoch.
	DebeziumMicroTimestamp = "io.debezium.time.MicroTimestamp"
	// DebeziumNanoTimestamp is int64 nanoseconds since the epoch.
	DebeziumNanoTimestamp = "io.debezium.time.NanoTimestamp"

	// DebeziumZonedTimestamp is text such as 2024-02-29T13:45:00.5Z. It carries MySQL's TIMESTAMP.
	DebeziumZonedTimestamp = "io.debezium.time.ZonedTimestamp"
	// DebeziumIsoTimestamp is text such as 2024-02-29T13:45:00.5Z.
	DebeziumIsoTimestamp = "io.debezium.time.IsoTimestamp"
	// DebeziumIsoDate is text such as 2024-02-29Z.
	DebeziumIsoDate = "io.debezium.time.IsoDate"
	// DebeziumIsoTime is text such as 13:45:00.5Z.
	DebeziumIsoTime = "io.debezium.time.IsoTime"
)

const (
	day           = 24 * time.Hour
	secondsPerDay = int64(day / time.Second)
	isoTimeLayout = "15:04:05.999999999Z07:00"
)

// TimestampTicks returns the ticks per second of a logical type, Connect's or Debezium's,
// that counts fractions of a second since the epoch. It returns 0 for any other name.
func TimestampTicks(name string) int64 {
	switch name {
	case LogicalTimestamp, DebeziumTimestamp:
		return 1e3
	case DebeziumMicroTimestamp:
		return 1e6
	case DebeziumNanoTimestamp:
		return 1e9
	}
	return 0
}

// TimeTicks returns the ticks per second of a logical type, Connect's or Debezium's,
// that counts fractions of a second since midnight. It returns 0 for any other name.
func TimeTicks(name string) int64 {
	switch name {
	case LogicalTime, DebeziumTime:
		return 1e3
	case DebeziumMicroTime:
		return 1e6
	case DebeziumNanoTime:
		return 1e9
	}
	return 0
}

// timeFormat is how a schema stores a [time.Time]. Exactly one of its fields is set.
type timeFormat struct {
	inDays         bool
	ticksPerSecond int64
	layout         string
}

func (s *Schema) timeFormat() (timeFormat, error) {
	switch {
	case s == nil:
	case s.Type == TypeInt32 && (s.Name == LogicalDate || s.Name == DebeziumDate):
		return timeFormat{inDays: true}, nil
	case s.Type == TypeInt64 && TimestampTicks(s.Name) != 0:
		return timeFormat{ticksPerSecond: TimestampTicks(s.Name)}, nil
	case s.Type == TypeString && (s.Name == DebeziumZonedTimestamp || s.Name == DebeziumIsoTimestamp):
		return timeFormat{layout: time.RFC3339Nano}, nil
	case s.Type == TypeString && s.Name == DebeziumIsoDate:
		return timeFormat{layout: time.DateOnly + "Z07:00"}, nil
	}
	return timeFormat{}, s.isNot("a date or timestamp that is stored as a number or as text")
}

// Time returns, in UTC, the date or timestamp in a value of this schema. A date is its midnight.
// It reads [LogicalDate], [LogicalTimestamp], and Debezium's dates and timestamps other than the
// structs of time.precision.mode=structured. It fails for any other schema, and if v is null.
func (s *Schema) Time(v Value) (time.Time, error) {
	format, err := s.timeFormat()
	if err != nil {
		return time.Time{}, err
	}
	if err := s.checkType(v); err != nil {
		return time.Time{}, err
	}
	switch ticks := format.ticksPerSecond; {
	case format.inDays:
		return time.Unix(v.Int()*secondsPerDay, 0).UTC(), nil
	case ticks != 0:
		return time.Unix(v.Int()/ticks, v.Int()%ticks*(1e9/ticks)).UTC(), nil
	}
	return s.parseTime(format.layout, v)
}

func (s *Schema) parseTime(layout string, v Value) (time.Time, error) {
	t, err := time.Parse(layout, v.Text())
	if err != nil { // That error quotes the value, which must not reach a log.
		return time.Time{}, fmt.Errorf("the text is not a valid %s", s.Name)
	}
	return t.UTC(), nil
}

// TimeValue returns t as a value of this schema, which is one that [Schema.Time] reads.
// It never rounds: it fails unless the value reads back as t. So a date must be midnight in UTC.
func (s *Schema) TimeValue(t time.Time) (Value, error) {
	format, err := s.timeFormat()
	if err != nil {
		return Value{}, err
	}
	var v Value
	switch ticks := format.ticksPerSecond; {
	case format.inDays:
		v = Int32(int32(t.Unix() / secondsPerDay))
	case ticks != 0:
		v = Int64(t.Unix()*ticks + int64(t.Nanosecond())/(1e9/ticks))
	default:
		v = String(t.UTC().Format(format.layout))
	}
	if back, err := s.Time(v); err != nil || !back.Equal(t) {
		return Value{}, s.cannotHold("time")
	}
	return v, nil
}

// durationUnit returns 0 for a schema that stores the time of day as text.
func (s *Schema) durationUnit() (time.Duration, error) {
	switch {
	case s == nil:
	case s.Type == TypeInt32 && TimeTicks(s.Name) == 1e3, s.Type == TypeInt64 && TimeTicks(s.Name) > 1e3:
		return time.Second / time.Duration(TimeTicks(s.Name)), nil
	case s.Type == TypeString && s.Name == DebeziumIsoTime:
		return 0, nil
	}
	return 0, s.isNot("a time of day that is stored as a number or as text")
}

// Duration returns the time since midnight in a value of this schema. It reads [LogicalTime], [DebeziumTime],
// [DebeziumMicroTime], [DebeziumNanoTime] and [DebeziumIsoTime]. It fails for any other schema, and if v is null.
func (s *Schema) Duration(v Value) (time.Duration, error) {
	unit, err := s.durationUnit()
	if err != nil {
		return 0, err
	}
	if err := s.checkType(v); err != nil {
		return 0, err
	}
	if unit == 0 {
		t, err := s.parseTime(isoTimeLayout, v)
		if err != nil {
			return 0, err
		}
		return t.Sub(t.Truncate(day)), nil
	}
	count := v.Int()
	if count > int64(math.MaxInt64/unit) || count < int64(math.MinInt64/unit) {
		return 0, fmt.Errorf("the %s is longer than the 292 years that a time.Duration holds", s.Name)
	}
	return time.Duration(count) * unit, nil
}

// DurationValue returns d as a value of this schema, which is one that [Schema.Duration] reads. It never
// rounds: it fails unless the value reads back as d. A [LogicalTime] must be within one day, as Java requires.
func (s *Schema) DurationValue(d time.Duration) (Value, error) {
	unit, err := s.durationUnit()
	if err != nil {
		return Value{}, err
	}
	var v Value
	switch s.Type {
	case TypeInt32:
		v = Int32(int32(d / unit))
	case TypeInt64:
		v = Int64(int64(d / unit))
	default:
		v = String(time.Time{}.Add(d).Format(isoTimeLayout))
	}
	javaRefuses := s.Name == LogicalTime && (d < 0 || d > day)
	if back, err := s.Duration(v); err != nil || back != d || javaRefuses {
		return Value{}, s.cannotHold("duration")
	}
	return v, nil
}

func (s *Schema) cannotHold(what string) error {
	return fmt.Errorf("the %s is too precise or out of range for %s; truncate it to that type's unit, or use another type", what, s.Name)
}
