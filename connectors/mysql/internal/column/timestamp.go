package column

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

const epochTimestamp = "1970-01-01T00:00:00Z"

func (o *Options) timestampCodec(c *tabledef.Column) codec {
	digits := min(max(c.Length, 0), 6)
	// UNIX_TIMESTAMP does not depend on the session's time zone, and is exact in the hour that
	// DST repeats. On MariaDB it returns NULL for a zero date.
	result := codec{selectAs: "IF(%[1]s IS NULL, NULL, IFNULL(UNIX_TIMESTAMP(%[1]s), 0))"}
	fromBinlog, fromSnapshot := zonedWriter(digits), zonedWriter(packed.Trimmed)
	if o.times == timeStructured {
		result.schema, fromBinlog = structuredTimestamp(c.Length)
	} else {
		result.schema = logical(connect.TypeString, debezium.ZonedTimestamp)
		result.epoch = connect.String(epochTimestamp)
		result.literal = func(_ *Decoder, text string) connect.Value {
			return timestampLiteral(strings.TrimSpace(text), digits, c.Optional)
		}
	}
	if o.times == timeStructured || o.uniform {
		fromSnapshot = fromBinlog
	}
	result.bind = func(w wire) reader { return readerIf(w.scale == digits, timestampReader(w.typ, fromBinlog)) }
	result.text = func(d *Decoder, cell []byte) (connect.Value, error) {
		var seconds [1]uint32
		if count, micros := parseParts(cell, seconds[:]); count > 0 {
			return fromSnapshot(d, fromUnix(seconds[0], micros))
		}
		return connect.Value{}, errUnreadable
	}
	return result
}

func timestampReader(typ wireType, write timeWriter) reader {
	switch typ {
	case wireTimestamp:
		return func(d *Decoder, cell []byte) (connect.Value, error) {
			return write(d, fromUnix(binary.BigEndian.Uint32(cell), storedMicros(cell[4:])))
		}
	case wireOldTimestamp:
		return func(d *Decoder, cell []byte) (connect.Value, error) {
			return write(d, fromUnix(binary.LittleEndian.Uint32(cell), 0))
		}
	}
	return nil
}

// fromUnix returns the time in UTC. MySQL stores the zero date as 0.
func fromUnix(seconds, micros uint32) packed.Time {
	if seconds == 0 && micros == 0 {
		return packed.Time{}
	}
	return fromTime(time.Unix(int64(seconds), int64(micros)*1000).UTC())
}

func zonedWriter(digits int) timeWriter {
	return func(d *Decoder, t packed.Time) (connect.Value, error) {
		if t.Year == 0 {
			return connect.Value{}, errZeroDate
		}
		return d.text(append(appendISO(d.scratch[:0], t, digits), 'Z')), nil
	}
}

// timestampLiteral reads a default in the worker's time zone, as Debezium does.
// Debezium records CURRENT_TIMESTAMP as the epoch, which counts as a zero date.
func timestampLiteral(text string, digits int, optional bool) connect.Value {
	t, ok := parseDateTime([]byte(text))
	isZero := text == "0" || text == "1970-01-01 00:00:00" || ok && (t.Year == 0 || t.Month == 0 || t.Day == 0)
	if isZero && !optional {
		return connect.String(epochTimestamp)
	}
	if isZero || !ok || !onCalendar(t) {
		return connect.Value{}
	}
	local := time.Date(int(AdjustYear(t.Year)), time.Month(t.Month), int(t.Day),
		int(t.Hour), int(t.Minute), int(t.Second), int(t.Micros)*1000, time.Local)
	if digits == 0 {
		digits = packed.Trimmed
	}
	return connect.String(string(local.AppendFormat(appendISO(nil, fromTime(local), digits), "Z07:00")))
}
