package cell

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// The range of MySQL's dates, in epoch seconds.
const firstSecond, endSecond = -62167219200, 253402300800

func (r *Reader) appendDateTime(dst datafile.Row, value string) (datafile.Row, bool) {
	at, ok := r.parseDateTime(value)
	if !ok || at.Unix() < firstSecond || at.Unix() >= endSecond {
		return dst, false
	}
	dst, err := r.to.AppendTime(dst, at)
	return dst, err == nil
}

func (r *Reader) parseDateTime(value string) (at time.Time, ok bool) {
	text, unit := unquoted(value), r.from.CountUnit
	var err error
	switch {
	case value[0] != '"' && unit > 0:
		count, err := strconv.ParseInt(value, 10, 64)
		if unit >= time.Second {
			return time.Unix(count*int64(unit/time.Second), 0), err == nil && firstSecond <= count && count < endSecond
		}
		perSecond := int64(time.Second / unit)
		return time.Unix(count/perSecond, count%perSecond*int64(unit)), err == nil
	case strings.HasSuffix(text, "Z") && len(text) > len(time.DateTime):
		at, err = time.Parse(time.RFC3339, text)
	case r.to.Kind == datafile.Date:
		at, err = time.Parse(time.DateOnly, strings.TrimSuffix(text, "Z"))
	case r.to.Kind == datafile.Timestamp:
		at, err = time.Parse(time.DateTime, text)
	case r.from.Zone != nil:
		at, err = time.Parse(time.DateTime, text)
		at = at.Add(-time.Duration(r.from.Zone.OffsetAtLocal(at.Unix())) * time.Second)
	default:
		return at, false
	}
	return at, err == nil
}

// appendTimeCount writes a TIME as MySQL does, without the last zeros of its fraction.
func (r *Reader) appendTimeCount(dst datafile.Row, value string) (datafile.Row, bool) {
	if value[0] == '"' || r.from.CountUnit == 0 {
		return dst, false
	}
	count, err := strconv.ParseInt(value, 10, 64)
	span := time.Duration(count) * r.from.CountUnit
	dst, mark := dst.Begin()
	if span < 0 {
		dst, span = append(dst, '-'), -span
	}
	dst = javafmt.AppendPadded(dst, int64(span/time.Hour), 2)
	dst = javafmt.AppendPadded(append(dst, ':'), int64(span/time.Minute%60), 2)
	dst = javafmt.AppendPadded(append(dst, ':'), int64(span/time.Second%60), 2)
	if micros := int64(span % time.Second / time.Microsecond); micros > 0 {
		dst = bytes.TrimRight(javafmt.AppendPadded(append(dst, '.'), micros, 6), "0")
	}
	return dst.End(mark), err == nil
}
