package javatime

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// DateFormat is a java.text.SimpleDateFormat in UTC, with the names and weeks
// of the United States. It differs from Java's in three ways: it has no Julian
// calendar, it reads the S in "ss.S" as a fraction of a second, and it refuses a
// date that does not exist. It is safe for concurrent use.
type DateFormat struct {
	pattern string
	parts   []datePart
	hasEra  bool
}

// datePart is a run of one pattern letter, or literal text if letter is 0.
type datePart struct {
	letter     byte
	count      int
	literal    string
	isFraction bool
}

// CompileDateFormat reads a SimpleDateFormat pattern.
func CompileDateFormat(pattern string) (*DateFormat, error) {
	f := &DateFormat{pattern: pattern}
	quoted := false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case strings.HasPrefix(pattern[i:], "''"):
			f.parts = append(f.parts, datePart{literal: "'"})
			i++
		case c == '\'':
			quoted = !quoted
		case quoted || !isPatternLetter(c):
			f.parts = append(f.parts, datePart{literal: pattern[i : i+1]})
		case !strings.ContainsRune("GyYMLwWDdFEuaHkKhmsSzZX", rune(c)):
			return nil, fmt.Errorf("%c is no letter of Java's SimpleDateFormat; put plain text in single quotes", c)
		default:
			count := len(pattern[i:]) - len(strings.TrimLeft(pattern[i:], pattern[i:i+1]))
			if c == 'X' && count > 3 {
				return nil, errors.New("an offset is X, XX or XXX")
			}
			f.parts = append(f.parts, datePart{letter: c, count: count, isFraction: c == 'S' && f.endsInDecimalPoint()})
			i += count - 1
		}
	}
	if quoted {
		return nil, errors.New("a single quote is not closed")
	}
	f.hasEra = f.has("G")
	return f, nil
}

func (f *DateFormat) endsInDecimalPoint() bool {
	n := len(f.parts)
	return n >= 2 && f.parts[n-2].letter == 's' && (f.parts[n-1].literal == "." || f.parts[n-1].literal == ",")
}

// MustDateFormat is [CompileDateFormat] for a constant.
func MustDateFormat(pattern string) *DateFormat {
	f, err := CompileDateFormat(pattern)
	if err != nil {
		panic(err)
	}
	return f
}

func (p datePart) isNumber() bool {
	return strings.IndexByte("yYwWDdFuHkKhmsS", p.letter) >= 0 || p.count < 3 && (p.letter == 'M' || p.letter == 'L')
}

// Append appends an instant, given in milliseconds since the epoch.
func (f *DateFormat) Append(dst []byte, instant int64) []byte {
	return f.AppendTime(dst, time.UnixMilli(instant))
}

// AppendTime is [DateFormat.Append] for an instant that may be finer. Its milliseconds must fit int64.
func (f *DateFormat) AppendTime(dst []byte, instant time.Time) []byte {
	m := moment{hasEra: f.hasEra}
	m.epochDay, m.millis = FloorDivMod(instant.UnixMilli(), millisPerDay)
	m.calendarDate = dateOfDay(m.epochDay)
	for _, part := range f.parts {
		switch {
		case part.isFraction: // Java writes all of the milliseconds, however few letters there are
			point, digits := len(dst), max(part.count, 3)
			dst = javafmt.AppendZeros(javafmt.AppendPadded(dst, int64(instant.Nanosecond()), 9), digits-9)[:point+digits]
		case part.isNumber():
			dst = javafmt.AppendPadded(dst, m.number(part), part.count)
		default:
			dst = append(dst, m.text(part)...)
		}
	}
	return dst
}

// moment is an instant in UTC, split into the parts that a pattern can show.
type moment struct {
	calendarDate
	epochDay, millis int64
	hasEra           bool
}

func (m moment) number(part datePart) int64 {
	switch hour := m.millis / 3_600_000; part.letter {
	case 'y', 'Y':
		year := m.year
		if part.letter == 'Y' {
			year = weekYear(m.epochDay)
		} else if m.hasEra { // Without an era in the pattern, 1 BC would look like the year 1.
			year = max(year, 1-year)
		}
		if part.count == 2 {
			return year % 100
		}
		return year
	case 'M', 'L':
		return m.month
	case 'w':
		return weekSince(firstOfYear(weekYear(m.epochDay)), m.epochDay)
	case 'W':
		return weekSince(calendarDate{m.year, m.month, 1}.epochDay(), m.epochDay)
	case 'D':
		return m.epochDay - firstOfYear(m.year) + 1
	case 'd':
		return m.day
	case 'F':
		return (m.day-1)/7 + 1
	case 'u':
		return (weekday(m.epochDay)+6)%7 + 1
	case 'H':
		return hour
	case 'k':
		return (hour+23)%24 + 1
	case 'K':
		return hour % 12
	case 'h':
		return (hour+11)%12 + 1
	case 'm':
		return m.millis / 60_000 % 60
	case 's':
		return m.millis / 1000 % 60
	default:
		return m.millis % 1000
	}
}

var (
	eraNames     = []string{"BC", "AD"}
	halfDayNames = []string{"AM", "PM"}
)

const utcLongName = "Coordinated Universal Time"

func (m moment) text(part datePart) string {
	sized := func(long, short string) string {
		if part.count < 4 {
			return short
		}
		return long
	}
	switch part.letter {
	case 'G':
		return eraNames[min(max(m.year, 0), 1)]
	case 'M', 'L':
		name := time.Month(m.month).String()
		return sized(name, name[:3])
	case 'E':
		name := time.Weekday(weekday(m.epochDay)).String()
		return sized(name, name[:3])
	case 'a':
		return halfDayNames[2*m.millis/millisPerDay]
	case 'z':
		return sized(utcLongName, "UTC")
	case 'Z':
		return "+0000"
	case 'X':
		return "Z"
	}
	return part.literal
}
