package column

import (
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

var errNoTimeOfDay = errors.New("the TIME is not between 00:00 and 24:00; set time.precision.mode=" + string(timeAdaptive))

// durationWriter makes the value of a TIME: t, or its negative if sign is -1.
type durationWriter func(d *Decoder, sign int32, t packed.Time) (connect.Value, error)

func (o *Options) timeCodec(c *tabledef.Column) codec {
	schema, write := o.timeFormat(c.Length)
	text := func(d *Decoder, cell []byte) (connect.Value, error) {
		cell, negative := cutMinus(cell)
		t, ok := parseClock(cell)
		switch {
		case !ok:
			return connect.Value{}, errUnreadable
		case negative:
			return write(d, -1, t)
		}
		return write(d, 1, t)
	}
	result := codec{
		schema: schema, text: text,
		bind: func(w wire) reader { return readerIf(w.scale == max(c.Length, 0), timeReader(w.typ, write)) },
	}
	if o.times != timeStructured {
		result.literal = func(d *Decoder, clock string) connect.Value {
			clock = strings.TrimSpace(clock)
			if date, rest, ok := strings.Cut(clock, " "); ok && strings.Count(date, "-") == 2 {
				clock = rest
			}
			if !strings.Contains(clock, ":") || strings.Contains(clock, " ") {
				return connect.Value{}
			}
			return orNull(text(d, []byte(clock)))
		}
	}
	return result
}

func timeReader(typ wireType, write durationWriter) reader {
	switch typ {
	case wireTime:
		return func(d *Decoder, cell []byte) (connect.Value, error) {
			// With its fraction, the value is one number plus half of its range.
			fractionBytes := len(cell) - 3
			sign, n := signAndSize(int64(packed.BigEndian(cell)) - 1<<(8*len(cell)-1))
			micros := uint32(n&(1<<(8*fractionBytes)-1)) * packed.Pow10(6-2*fractionBytes)
			return write(d, sign, packed.Clock(n>>(8*fractionBytes), micros))
		}
	case wireOldTime:
		return func(d *Decoder, cell []byte) (connect.Value, error) {
			sign, n := signAndSize(int64(packed.LittleEndian(cell)<<40) >> 40)
			return write(d, sign, packed.Time{Hour: uint32(n / 1e4), Minute: uint32(n / 100 % 100), Second: uint32(n % 100)})
		}
	}
	return nil
}

func signAndSize(n int64) (sign int32, size uint64) {
	if n < 0 {
		return -1, uint64(-n)
	}
	return 1, uint64(n)
}

func (o *Options) timeFormat(precision int) (*connect.Schema, durationWriter) {
	name, perMicro := debezium.MicroTime, int64(1)
	switch o.times {
	case timeStructured:
		return structuredDuration(precision)
	case timeConnect:
		return logical(connect.TypeInt32, connect.LogicalTime), timeOfDay(func(_ *Decoder, t packed.Time) connect.Value {
			return connect.Int32(int32(clockMicros(t) / 1000))
		})
	case timeISO:
		return logical(connect.TypeString, debezium.IsoTime), timeOfDay(func(d *Decoder, t packed.Time) connect.Value {
			t.Hour %= 24
			return d.text(append(t.AppendClock(d.scratch[:0], packed.Trimmed), 'Z'))
		})
	case timeNanos:
		name, perMicro = debezium.NanoTime, 1000
	}
	return logical(connect.TypeInt64, name), func(_ *Decoder, sign int32, t packed.Time) (connect.Value, error) {
		return connect.Int64(int64(sign) * clockMicros(t) * perMicro), nil
	}
}

func timeOfDay(write func(d *Decoder, t packed.Time) connect.Value) durationWriter {
	return func(d *Decoder, sign int32, t packed.Time) (connect.Value, error) {
		if micros := int64(sign) * clockMicros(t); micros < 0 || micros > secondsPerDay*1e6 {
			return connect.Value{}, errNoTimeOfDay
		}
		return write(d, t), nil
	}
}
