package table

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

const day = 24 * time.Hour

// TimeLayout is a text of fixed width in which a transform writes dates, such as dd.MM.yyyy.
type TimeLayout struct {
	// Pattern matches the whole text. It means the same in Go, Java and DuckDB.
	Pattern *regexp.Regexp
	// Parts make MySQL's text when they are joined.
	Parts []TimePart
}

// TimePart is Prefix, followed by the Length characters from Start, which counts from 0.
type TimePart struct {
	Prefix        string
	Start, Length int
}

// learnType sets the field's type from what became of the example. If a transform has made something
// else of the column, such as a month's name or a mask, the field keeps the type that it lands in.
func (f *Field) learnType(example json.RawMessage) {
	if f.Column == nil {
		f.Type = f.plainType()
		return
	}
	f.Type = typeOf(f.Column, f.Encoding)
	if f.Type.Kind.HasDate() || f.Type.Kind == AsTime {
		f.learnTimeForm(example)
	}
	_, isReadable := f.Canonical(example, f.Type)
	if !isReadable {
		f.Type, f.CountUnit, f.Layout = f.plainType(), 0, nil
	}
}

func (f *Field) learnTimeForm(example json.RawMessage) {
	text := TextOf(example)
	// Rows from before a transform such as HiveText was added hold the source's own count.
	f.CountUnit = integerEncoding(f.Column.Schema, nil).Unit
	if f.Column.Schema.Name == debezium.IsoDate || f.Column.Schema.Name == debezium.StructuredDate {
		f.CountUnit = day
	}
	if f.Quoted && f.Type.Kind.HasDate() && !dateTimeText.MatchString(text) {
		f.Layout = layoutOf(text)
	}
	count, err := strconv.ParseInt(text, 10, 64)
	if err == nil && f.Layout == nil {
		f.CountUnit = unitOf(count, f.Type.Kind == AsTime)
	}
}

// unitOf returns the unit in which the example time is a count, or 0.
func unitOf(count int64, sinceMidnight bool) time.Duration {
	want, tolerance := float64(exampleTime.UnixNano()), float64(day)
	if sinceMidnight {
		want, tolerance = float64(exampleClock), float64(time.Second)
	}
	for _, unit := range []time.Duration{day, time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		if short := want - float64(count)*float64(unit); -float64(time.Millisecond) < short && short < tolerance {
			return unit
		}
	}
	return 0
}

// layoutOf finds the digits of the example time in a text. It returns nil unless it finds a whole date.
func layoutOf(text string) *TimeLayout {
	const datePartCount = 3
	layout, rest := &TimeLayout{}, text
	for i, part := range []struct{ prefix, digits string }{{"", "2001"}, {"-", "02"}, {"-", "03"}, {" ", "04"}, {":", "05"}, {":", "06"}, {".", "789"}} {
		before, after, found := strings.Cut(rest, part.digits)
		if !found && i < datePartCount {
			return nil
		}
		if !found {
			break
		}
		rest = before + strings.Repeat("#", len(part.digits)) + after
		layout.Parts = append(layout.Parts, TimePart{part.prefix, len([]rune(before)), len(part.digits)})
	}
	// A name of a day or a month, or AM, changes from one value to the next.
	if strings.ContainsAny(rest, "123456789") || strings.Contains(rest, "AM") || strings.Contains(rest, "Sat") || strings.Contains(rest, "Feb") {
		return nil
	}
	layout.Pattern = regexp.MustCompile("^" + strings.NewReplacer("#", "[0-9]", "0", "[0-9]").Replace(regexp.QuoteMeta(rest)) + "$")
	return layout
}

// exampleCount returns the example time in a schema that counts time, or else a null.
func exampleCount(schema *connect.Schema) connect.Value {
	e := integerEncoding(schema, nil)
	if e.Unit == 0 {
		return connect.Value{}
	}
	count := exampleTime.UnixNano() / int64(e.Unit)
	if e.Form == SinceMidnight {
		count = int64(exampleClock / e.Unit)
	}
	if schema.Type == connect.TypeInt32 {
		return connect.Int32(int32(count))
	}
	return connect.Int64(count)
}
