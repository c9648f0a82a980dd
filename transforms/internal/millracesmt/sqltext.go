package millracesmt

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

const (
	// trimmedFraction writes a fraction of a second without its trailing zeros.
	trimmedFraction = -1
	secondsPerDay   = 24 * 60 * 60
	nanosPerSecond  = int64(time.Second)
)

// appendText appends the text of a value that is not null.
type appendText func(dst []byte, v connect.Value) ([]byte, error)

// sqlText writes dates, times and decimals as SQL does.
type sqlText struct {
	// zone is where instants are shown. A DATETIME has no zone, and keeps its digits.
	zone javatime.Zone
	// digits is the length of a fraction of a second, or trimmedFraction.
	digits int
}

// writer returns the function that writes a date, time or decimal, and nil for any other type.
func (w sqlText) writer(schema *connect.Schema) appendText {
	if scale, ok := schema.DecimalScale(); ok {
		return func(dst []byte, v connect.Value) ([]byte, error) {
			return javafmt.AppendPlainDecimal(dst, v.Bytes(), scale), nil
		}
	}
	switch {
	case schema.Type.IsInteger():
		return w.integerWriter(schema.Name)
	case schema.Type == connect.TypeStruct:
		return w.structWriter(schema.Name)
	case schema.Type == connect.TypeString:
		return w.stringWriter(schema.Name)
	}
	return nil
}

func (w sqlText) structWriter(name string) appendText {
	switch name {
	case debezium.VariableScaleDecimal:
		return appendVariableDecimal
	case debezium.StructuredDate, debezium.StructuredTimestamp, debezium.StructuredZonedTimestamp:
		return w.appendStructured
	case debezium.StructuredDuration:
		return w.appendStructuredDuration
	}
	return nil
}

func (w sqlText) stringWriter(name string) appendText {
	switch name {
	case debezium.ZonedTimestamp:
		return w.appendZoned
	case debezium.IsoDate:
		return appendISODate
	case debezium.IsoTime, debezium.IsoTimestamp:
		return w.appendISO
	}
	return nil
}

func (w sqlText) integerWriter(name string) appendText {
	if name == connect.LogicalDate || name == debezium.Date {
		return func(dst []byte, v connect.Value) ([]byte, error) {
			return time.Unix(v.Int()*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly), nil
		}
	}
	if ticks := connect.TimestampTicks(name); ticks != 0 {
		return func(dst []byte, v connect.Value) ([]byte, error) {
			second, rest := javatime.FloorDivMod(v.Int(), ticks)
			return w.appendDateTime(dst, second, rest*(nanosPerSecond/ticks)), nil
		}
	}
	if ticks := connect.TimeTicks(name); ticks != 0 {
		return func(dst []byte, v connect.Value) ([]byte, error) {
			return w.appendClock(dst, v.Int()/ticks, v.Int()%ticks*(nanosPerSecond/ticks)), nil
		}
	}
	return nil
}

func (w sqlText) appendDateTime(dst []byte, second, nanos int64) []byte {
	return w.appendFraction(time.Unix(second, 0).UTC().AppendFormat(dst, time.DateTime), nanos)
}

// appendClock writes a TIME, which runs from -838 to 838 hours. If it is negative, both numbers are.
func (w sqlText) appendClock(dst []byte, seconds, nanos int64) []byte {
	if seconds < 0 || nanos < 0 {
		dst = append(dst, '-')
		seconds, nanos = -seconds, -nanos
	}
	dst = javafmt.AppendPadded(dst, seconds/3600, 2)
	dst = javafmt.AppendPadded(append(dst, ':'), seconds/60%60, 2)
	return w.appendFraction(javafmt.AppendPadded(append(dst, ':'), seconds%60, 2), nanos)
}

// appendFraction pads to the wanted digits, but never cuts one off.
func (w sqlText) appendFraction(dst []byte, nanos int64) []byte {
	point := len(dst)
	dst = javafmt.AppendPadded(append(dst, '.'), nanos, 9)
	if digits := min(9, max(w.digits, len(bytes.TrimRight(dst[point+1:], "0")))); digits > 0 {
		return dst[:point+1+digits]
	}
	return dst[:point]
}

func (w sqlText) appendInstant(dst []byte, instant time.Time) []byte {
	return w.appendDateTime(dst, instant.Unix()+w.zone.OffsetAt(instant.Unix()), int64(instant.Nanosecond()))
}

func (w sqlText) appendZoned(dst []byte, v connect.Value) ([]byte, error) {
	instant, err := smt.ParseZonedTimestamp(v.Text())
	return w.appendInstant(dst, instant), err
}

func appendISODate(dst []byte, v connect.Value) ([]byte, error) {
	return append(dst, strings.TrimSuffix(v.Text(), "Z")...), nil
}

// appendISO takes a time of day or a DATETIME, whose Z does not mean that it is in UTC.
func (w sqlText) appendISO(dst []byte, v connect.Value) ([]byte, error) {
	whole, fraction, _ := strings.Cut(strings.TrimSuffix(v.Text(), "Z"), ".")
	date, clock, hasDate := strings.Cut(whole, "T")
	dst = append(dst, date...)
	if hasDate {
		dst = append(append(dst, ' '), clock...)
	}
	if fraction == "" {
		return w.appendFraction(dst, 0), nil
	}
	nanos, err := strconv.ParseUint(fraction, 10, 30)
	if err != nil || len(fraction) > 9 {
		return nil, errors.New("the text is not an ISO 8601 time in UTC")
	}
	for range 9 - len(fraction) {
		nanos *= 10
	}
	return w.appendFraction(dst, int64(nanos)), nil
}

// appendStructured writes the fields as they are, since they may hold a date such as 0000-00-00.
func (w sqlText) appendStructured(dst []byte, v connect.Value) ([]byte, error) {
	if special := smt.TextOf(smt.FieldOf(v, "specialValue")); special != "" {
		return append(dst, special...), nil
	}
	year, month, day := integerOf(v, "year"), integerOf(v, "month"), integerOf(v, "day")
	seconds, nanos := 3600*integerOf(v, "hour")+60*integerOf(v, "minute")+integerOf(v, "second"), integerOf(v, "nanos")
	if !smt.FieldOf(v, "offsetSeconds").IsNull() && month != 0 && day != 0 {
		seconds -= integerOf(v, "offsetSeconds")
		return w.appendInstant(dst, time.Date(int(year), time.Month(month), int(day), 0, 0, int(seconds), int(nanos), time.UTC)), nil
	}
	dst = javafmt.AppendPadded(append(javafmt.AppendPadded(dst, year, 4), '-'), month, 2)
	dst = javafmt.AppendPadded(append(dst, '-'), day, 2)
	if v.Struct().Schema.FieldIndex("hour") == smt.Absent {
		return dst, nil
	}
	return w.appendClock(append(dst, ' '), seconds, nanos), nil
}

func (w sqlText) appendStructuredDuration(dst []byte, v connect.Value) ([]byte, error) {
	if integerOf(v, "years") != 0 || integerOf(v, "months") != 0 {
		return nil, errors.New("a duration in months has no length in hours")
	}
	hours := 24*integerOf(v, "days") + integerOf(v, "hours")
	return w.appendClock(dst, 3600*hours+60*integerOf(v, "minutes")+integerOf(v, "seconds"), integerOf(v, "nanos")), nil
}

func appendVariableDecimal(dst []byte, v connect.Value) ([]byte, error) {
	unscaled, scale := smt.FieldOf(v, "value"), integerOf(v, "scale")
	if unscaled.Type() != connect.TypeBytes || max(scale, -scale) > smt.MaxScale {
		return nil, errors.New("the decimal has no digits, or a scale beyond " + strconv.Itoa(smt.MaxScale))
	}
	return javafmt.AppendPlainDecimal(dst, unscaled.Bytes(), int(scale)), nil
}

// integerOf returns 0 for a field that is missing or null.
func integerOf(v connect.Value, field string) int64 {
	v = smt.FieldOf(v, field)
	if v.Type().IsInteger() {
		return v.Int()
	}
	return 0
}
