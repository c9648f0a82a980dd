package javatime

import (
	"fmt"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// JodaPattern prints instants as Joda-Time's DateTimeFormat does. It is safe for
// concurrent use.
type JodaPattern struct {
	zone   Zone
	fields []jodaField
}

type jodaField func(dst []byte, t time.Time) []byte

// CompileJoda reads a pattern. locale is taken whole as a language, as Java's
// new Locale(text) takes it, and matters only to names such as MMM.
func CompileJoda(pattern, locale string, zone Zone) (*JodaPattern, error) {
	p := &JodaPattern{zone: zone}
	for pattern != "" {
		var field jodaField
		if letter := pattern[0]; isPatternLetter(letter) {
			rest := strings.TrimLeft(pattern, pattern[:1])
			var err error
			if field, err = jodaLetters(letter, len(pattern)-len(rest), locale, zone); err != nil {
				return nil, err
			}
			pattern = rest
		} else {
			var text string
			text, pattern = cutJodaLiteral(pattern)
			field = jodaLiteral(text)
		}
		p.fields = append(p.fields, field)
	}
	return p, nil
}

// Format prints an instant, given in milliseconds since the epoch.
func (p *JodaPattern) Format(instant int64) string {
	t := p.zone.at(instant)
	var text []byte
	for _, field := range p.fields {
		text = field(text, t)
	}
	return string(text)
}

// cutJodaLiteral reads up to the next unquoted letter. Joda accepts a quote
// that is never closed.
func cutJodaLiteral(pattern string) (text, rest string) {
	var literal []byte
	quoted := false
	for ; pattern != ""; pattern = pattern[1:] {
		switch c := pattern[0]; {
		case strings.HasPrefix(pattern, "''"):
			literal = append(literal, c)
			pattern = pattern[1:]
		case c == '\'':
			quoted = !quoted
		case !quoted && isPatternLetter(c):
			return string(literal), pattern
		default:
			literal = append(literal, c)
		}
	}
	return string(literal), ""
}

func jodaLiteral(text string) jodaField {
	return func(dst []byte, _ time.Time) []byte { return append(dst, text...) }
}

func jodaLetters(letter byte, count int, locale string, zone Zone) (jodaField, error) {
	switch {
	case letter == 'G' || letter == 'E' || letter == 'a' || letter == 'M' && count >= 3:
		return jodaNameField(letter, count, locale)
	case letter == 'S':
		return jodaFraction(count), nil
	case letter == 'Z' && count >= 3:
		return jodaLiteral(zone.String()), nil
	case letter == 'Z':
		separator := strings.Repeat(":", count-1)
		return func(dst []byte, t time.Time) []byte {
			return appendZoneOffset(dst, zone.offset(t.UnixMilli()), separator)
		}, nil
	case letter == 'z':
		return nil, fmt.Errorf("zone names (%c) are not supported; use Z or ZZ for the offset", letter)
	}
	if letter == 'Y' && count == 2 {
		letter = 'y' // Joda shortens the year, not the year of the era
	}
	number := jodaNumber(letter)
	if number == nil {
		return nil, fmt.Errorf("%c is not a pattern letter; put plain text in single quotes, as in 'dt'=YYYY-MM-dd", letter)
	}
	shortYear := count == 2 && (letter == 'x' || letter == 'y')
	return func(dst []byte, t time.Time) []byte {
		n := number(t)
		if shortYear {
			n = max(n, -n) % 100
		}
		return javafmt.AppendPadded(dst, int64(n), count)
	}, nil
}

func jodaNumber(letter byte) func(time.Time) int {
	switch letter {
	case 'C':
		return func(t time.Time) int { return max(t.Year(), -t.Year()) / 100 }
	case 'Y':
		return func(t time.Time) int { return max(t.Year(), 1-t.Year()) }
	case 'y':
		return time.Time.Year
	case 'x':
		return func(t time.Time) int { year, _ := t.ISOWeek(); return year }
	case 'w':
		return func(t time.Time) int { _, week := t.ISOWeek(); return week }
	case 'e':
		return jodaWeekday
	case 'D':
		return time.Time.YearDay
	case 'M':
		return func(t time.Time) int { return int(t.Month()) }
	case 'd':
		return time.Time.Day
	case 'H':
		return time.Time.Hour
	case 'k':
		return func(t time.Time) int { return (t.Hour()+23)%24 + 1 }
	case 'K':
		return func(t time.Time) int { return t.Hour() % 12 }
	case 'h':
		return func(t time.Time) int { return (t.Hour()+11)%12 + 1 }
	case 'm':
		return time.Time.Minute
	case 's':
		return time.Time.Second
	}
	return nil
}

// jodaWeekday counts from Monday, which is 1.
func jodaWeekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func jodaFraction(digits int) jodaField {
	return func(dst []byte, t time.Time) []byte {
		end := len(dst) + digits
		dst = javafmt.AppendPadded(dst, int64(t.Nanosecond())/int64(time.Millisecond), 3)
		return append(dst, strings.Repeat("0", digits)...)[:end]
	}
}

func isPatternLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
