package column

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

var (
	errZeroDate   = errors.New("zero date")
	errNoSuchDate = errors.New("the date is not on the calendar, as with 30 February or a month of 0; correct the row in MySQL. " +
		"time.precision.mode=structured keeps such dates in Kafka, but an Iceberg table cannot hold them")
	// ErrMovedYear is the cause of a [Failure] that is not due to event.converting.failure.handling.mode.
	ErrMovedYear  = errors.New("a year before 100 is written as another, as enable.time.adjuster=true asks")
	errNanosRange = errors.New("nanoseconds cover only the years 1677 to 2262; set time.precision.mode=microseconds")
)

// timeWriter makes the value of a date, with or without a time of day.
type timeWriter func(d *Decoder, t packed.Time) (connect.Value, error)

// dates converts DATE and DATETIME values.
type dates struct {
	write                   timeWriter
	adjustYears, structured bool
}

func (o *Options) dateCodec(c *tabledef.Column) codec {
	schema, write := o.dateFormat()
	if c.Type == tabledef.DateTime {
		schema, write = o.dateTimeFormat(c.Length)
	}
	f := &dates{write: write, adjustYears: o.adjustYears, structured: o.times == timeStructured}
	result := codec{
		schema: schema,
		bind:   func(w wire) reader { return f.bind(c, w) },
		text: func(d *Decoder, cell []byte) (connect.Value, error) {
			switch t, ok := parseDateTime(cell); {
			case !ok:
				return connect.Value{}, errUnreadable
			case f.structured && !o.uniform: // In a snapshot, Debezium does not apply enable.time.adjuster to structs.
				return write(d, t)
			default:
				return f.value(d, t)
			}
		},
	}
	if !f.structured {
		result.epoch = orNull(write(&Decoder{Arena: new(connect.Arena)}, epochTime())).Clone()
		result.literal = func(d *Decoder, text string) connect.Value { return f.literal(d, strings.TrimSpace(text), c.Optional) }
	}
	return result
}

func (f *dates) bind(c *tabledef.Column, w wire) reader {
	switch isDateTime := c.Type == tabledef.DateTime && w.scale == max(c.Length, 0); {
	case w.typ == wireDate && c.Type == tabledef.Date:
		return func(d *Decoder, cell []byte) (connect.Value, error) {
			n := uint32(packed.LittleEndian(cell))
			return f.value(d, packed.Time{Year: n >> 9, Month: n >> 5 & 15, Day: n & 31})
		}
	case w.typ == wireDateTime && isDateTime:
		return func(d *Decoder, cell []byte) (connect.Value, error) {
			seconds := uint64(cell[0])<<32 | uint64(binary.BigEndian.Uint32(cell[1:]))
			return f.value(d, packed.DateTime(seconds, storedMicros(cell[5:])))
		}
	case w.typ == wireOldDateTime && isDateTime:
		return func(d *Decoder, cell []byte) (connect.Value, error) {
			return f.value(d, fromDecimalDigits(binary.LittleEndian.Uint64(cell)))
		}
	}
	return nil
}

func (f *dates) value(d *Decoder, t packed.Time) (connect.Value, error) {
	switch valid := onCalendar(t); {
	case f.structured && (!valid || t.Year == 0):
		return f.write(d, t)
	case valid && f.adjustYears && t.Year < 100:
		t.Year = AdjustYear(t.Year)
		v, err := f.write(d, t)
		return v, cmp.Or(err, ErrMovedYear)
	case valid:
		return f.write(d, t)
	case t == packed.Time{}:
		return connect.Value{}, errZeroDate
	}
	return connect.Value{}, errNoSuchDate
}

func (f *dates) literal(d *Decoder, text string, optional bool) connect.Value {
	t, ok := parseDateTime([]byte(text))
	isISO := ok && len(text) >= len("2006-01-02") && text[4] == '-' && text[7] == '-'
	if !isISO || t.Year == 0 || !onCalendar(t) {
		if optional {
			return connect.Value{}
		}
		t = epochTime()
	}
	if f.adjustYears {
		t.Year = AdjustYear(t.Year)
	}
	return orNull(f.write(d, t))
}

func (o *Options) dateFormat() (*connect.Schema, timeWriter) {
	name := debezium.Date
	switch o.times {
	case timeStructured:
		return structuredDate()
	case timeISO:
		return logical(connect.TypeString, debezium.IsoDate), func(d *Decoder, t packed.Time) (connect.Value, error) {
			return d.text(append(t.AppendDate(d.scratch[:0]), 'Z')), nil
		}
	case timeConnect:
		name = connect.LogicalDate
	}
	return logical(connect.TypeInt32, name), func(_ *Decoder, t packed.Time) (connect.Value, error) {
		return connect.Int32(int32(epochDay(t))), nil
	}
}

func (o *Options) dateTimeFormat(precision int) (*connect.Schema, timeWriter) {
	switch {
	case o.times == timeStructured:
		return structuredDateTime(precision)
	case o.times == timeISO:
		return logical(connect.TypeString, debezium.IsoTimestamp), func(d *Decoder, t packed.Time) (connect.Value, error) {
			return d.text(append(appendISO(d.scratch[:0], t, packed.Trimmed), 'Z')), nil
		}
	case o.times == timeConnect:
		return logical(connect.TypeInt64, connect.LogicalTimestamp), writeMillis
	case o.times == timeNanos:
		return logical(connect.TypeInt64, debezium.NanoTimestamp), writeNanos
	case o.times == timeMicros || precision > 3:
		return logical(connect.TypeInt64, debezium.MicroTimestamp), writeMicros
	}
	return logical(connect.TypeInt64, debezium.Timestamp), writeMillis
}

func writeMillis(_ *Decoder, t packed.Time) (connect.Value, error) {
	return connect.Int64(epochDay(t)*secondsPerDay*1e3 + clockMicros(t)/1e3), nil
}

func writeMicros(_ *Decoder, t packed.Time) (connect.Value, error) {
	return connect.Int64(epochDay(t)*secondsPerDay*1e6 + clockMicros(t)), nil
}

func writeNanos(_ *Decoder, t packed.Time) (connect.Value, error) {
	micros := epochDay(t)*secondsPerDay*1e6 + clockMicros(t)
	if micros > math.MaxInt64/1000 || micros < math.MinInt64/1000 {
		return connect.Value{}, errNanosRange
	}
	return connect.Int64(micros * 1000), nil
}
