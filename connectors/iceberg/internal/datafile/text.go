package datafile

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

var (
	errOutOfRange = errors.New("it is out of the type's range")
	errTooFine    = errors.New("it has a finer fraction of a second than the column")
)

// AppendText adds a value of a primitive field that is given as text, in the forms of Iceberg's JSON values: ISO 8601
// for dates and times, and hexadecimal for bytes. It fails unless the field holds the value exactly, but it rounds
// to the nearest float or double. No error repeats the value.
func (f *Field) AppendText(dst Row, text string) (Row, error) {
	switch f.Kind {
	case Boolean:
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return dst, errors.New("it is neither true nor false")
		}
		return dst.AppendBool(len(text) == len("true")), nil
	case Int, Long:
		n, err := strconv.ParseInt(text, 10, f.bits())
		return dst.AppendInt(n), numberError(err, "it is no whole number")
	case Float, Double:
		n, err := strconv.ParseFloat(text, f.bits())
		return dst.AppendFloat(n), numberError(err, "it is no number")
	case Decimal:
		return f.appendDecimalText(dst, text)
	case String:
		return dst.AppendString(text), nil
	case UUID:
		id, err := uuid.Parse(text)
		if err != nil {
			return dst, errors.New("it is no UUID")
		}
		return dst.AppendBytes(id[:]), nil
	case Fixed, Binary:
		decoded, err := hex.DecodeString(text)
		if err != nil || f.Kind == Fixed && len(decoded) != f.Length {
			return dst, errors.New("it is not hexadecimal of the column's length")
		}
		return dst.AppendBytes(decoded), nil
	case Struct, List, Map:
		return dst, errors.New("it is text")
	}
	t, err := f.parseTime(text)
	if err != nil {
		return dst, err
	}
	return f.AppendTime(dst, t)
}

func (f *Field) bits() int {
	if f.Kind == Int || f.Kind == Float {
		return 32
	}
	return 64
}

func numberError(err error, otherwise string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return errOutOfRange
	}
	return errors.New(otherwise)
}

var (
	dateLayouts      = []string{time.DateOnly}
	timeLayouts      = []string{time.TimeOnly, "15:04"}
	timestampLayouts = []string{
		time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z0700",
		"2006-01-02 15:04:05Z0700", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", "2006-01-02 15:04",
	}
)

func (f *Field) parseTime(text string) (time.Time, error) {
	layouts := timestampLayouts
	switch f.Kind {
	case Date:
		layouts = dateLayouts
	case Time:
		layouts = timeLayouts
	}
	for _, layout := range layouts {
		t, err := time.Parse(layout, text)
		_, offset := t.Zone()
		switch {
		case err != nil:
			continue
		case f.Kind == Time:
			return t.AddDate(1970, 0, 0), nil
		case offset != 0 && (f.Kind == Timestamp || f.Kind == TimestampNs):
			return t, errors.New("it has an offset from UTC, and the column has no zone")
		}
		return t, nil
	}
	return time.Time{}, fmt.Errorf("it is not of the form %s", layouts[0])
}

// AppendTime adds an instant to a date, time or timestamp field. A date is a midnight in UTC, and a time lies
// on the first day of 1970. It fails unless the field holds the instant exactly.
func (f *Field) AppendTime(dst Row, t time.Time) (Row, error) {
	const secondsPerDay = 24 * 3600
	seconds, nanos := t.Unix(), int64(t.Nanosecond())
	perSecond := int64(time.Second) / f.Kind.NanosPerUnit()
	switch {
	case f.Kind == Date && (seconds%secondsPerDay != 0 || nanos != 0):
		return dst, errors.New("it has a time of day")
	case f.Kind == Date && seconds/secondsPerDay == int64(int32(seconds/secondsPerDay)):
		return dst.AppendInt(seconds / secondsPerDay), nil
	case f.Kind == Date, f.Kind == Time && (seconds < 0 || seconds >= secondsPerDay),
		seconds >= math.MaxInt64/perSecond, seconds < math.MinInt64/perSecond:
		return dst, errOutOfRange
	case nanos%f.Kind.NanosPerUnit() != 0:
		return dst, errTooFine
	}
	return dst.AppendInt(seconds*perSecond + nanos/f.Kind.NanosPerUnit()), nil
}

// parseDefault takes a default as iceberg-go decodes it from JSON.
func (f *Field) parseDefault(value any) (Cell, error) {
	if value == nil {
		return nil, nil
	}
	row, err := f.appendDefault(nil, value)
	if err != nil {
		return nil, fmt.Errorf("the default of column %s is no %s: %w; change the default", f.Path, f.Type, err)
	}
	return row.Cell(0), nil
}

func (f *Field) appendDefault(dst Row, value any) (_ Row, err error) {
	var entries []any
	switch v := value.(type) {
	case nil:
		return dst.AppendNull(), nil
	case float64:
		if f.Kind == Long && math.Abs(v) >= 1<<53 {
			return dst, errors.New("it is too large to be read exactly")
		}
		return f.AppendText(dst, strconv.FormatFloat(v, 'f', -1, 64))
	case []any:
		entries = v
	case map[string]any:
		entries = f.defaultEntries(v)
	default:
		return f.AppendText(dst, fmt.Sprint(v))
	}
	if !f.Kind.IsNested() {
		return dst, errors.New("it is nested")
	}
	dst, mark := dst.Begin()
	for i, entry := range entries {
		child := f.Children[i%len(f.Children)]
		if entry == nil && f.Kind == Struct {
			dst = dst.AppendCell(child.InitialDefault)
			continue
		}
		dst, err = child.appendDefault(dst, entry)
		if err != nil {
			return dst, err
		}
	}
	return dst.End(mark), nil
}

// defaultEntries lists a struct's fields, or a map's keys and values in turn.
func (f *Field) defaultEntries(object map[string]any) (entries []any) {
	if f.Kind == Struct {
		for _, child := range f.Children {
			entries = append(entries, object[strconv.Itoa(child.ID)])
		}
		return entries
	}
	keys, _ := object["keys"].([]any)
	values, _ := object["values"].([]any)
	for i := range min(len(keys), len(values)) {
		entries = append(entries, keys[i], values[i])
	}
	return entries
}
