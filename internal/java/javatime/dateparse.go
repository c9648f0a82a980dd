package javatime

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ErrNoSuchTime is the error for text such as 30 February, which Java would move into March.
var ErrNoSuchTime = errors.New("the text names a day or a time of day that does not exist")

// Parse returns the instant that text starts with. As in Java, further text is ignored.
func (f *DateFormat) Parse(text string) (instant time.Time, err error) {
	if f.has("YwWF") || f.has("Eu") && !f.has("dD") {
		return instant, fmt.Errorf("the pattern %q cannot read dates, since it counts in weeks; use y, M and d", f.pattern)
	}
	p := dateParser{rest: text, date: calendarDate{1970, 1, 1}, era: 1}
	for i, part := range f.parts {
		numberFollows := i+1 < len(f.parts) && f.parts[i+1].isNumber()
		if !p.read(part, i+1, numberFollows) {
			return instant, fmt.Errorf("the text does not match the pattern %q at character %d", f.pattern, len(text)-len(p.rest)+1)
		}
	}
	instant = p.instant()
	if p.outOfRange {
		return instant, ErrNoSuchTime
	}
	return instant, nil
}

func (f *DateFormat) has(letters string) bool {
	return slices.ContainsFunc(f.parts, func(p datePart) bool { return strings.IndexByte(letters, p.letter) >= 0 })
}

// placedField is a parsed field and its place in the pattern, from 1, or 0 if the pattern lacks it.
// If two fields say the same thing, such as d and D, the later one wins.
type placedField struct {
	value int64
	place int
}

type dateParser struct {
	rest                           string
	date                           calendarDate
	era                            int64
	shortYear                      bool
	day, dayOfYear                 placedField
	hourOfDay, hourOfHalf, halfDay placedField
	minute, second, nanos, offset  int64
	outOfRange                     bool
}

func (p *dateParser) read(part datePart, place int, numberFollows bool) (ok bool) {
	if part.letter == 0 {
		p.rest, ok = strings.CutPrefix(p.rest, part.literal)
		return ok
	}
	if part.isNumber() {
		return p.readNumber(part, place, numberFollows)
	}
	switch part.letter {
	case 'G':
		p.era, ok = p.name(2, func(i int) string { return eraNames[i] })
	case 'a':
		p.halfDay.place = place
		p.halfDay.value, ok = p.name(2, func(i int) string { return halfDayNames[i] })
	case 'E':
		_, ok = p.name(7, func(i int) string { return time.Weekday(i).String() })
	case 'M', 'L':
		p.date.month, ok = p.name(12, func(i int) string { return time.Month(i + 1).String() })
		p.date.month++
	default:
		p.rest = strings.TrimLeft(p.rest, " \t") // before a number or an offset, but not before a name
		ok = p.readZone(part)
	}
	return ok
}

// name reads one of count names, in full or its first three letters.
func (p *dateParser) name(count int, nameOf func(int) string) (index int64, ok bool) {
	for i := range count {
		if name := nameOf(i); p.accept(name) || p.accept(name[:min(len(name), 3)]) {
			return int64(i), true
		}
	}
	return 0, false
}

func (p *dateParser) accept(word string) bool {
	if len(p.rest) < len(word) || !strings.EqualFold(p.rest[:len(word)], word) {
		return false
	}
	p.rest = p.rest[len(word):]
	return true
}

var numberLimits = map[byte][2]int64{
	'y': {0, 999_999}, 'M': {1, 12}, 'L': {1, 12}, 'd': {1, 31}, 'D': {1, 366}, 'u': {1, 7},
	'H': {0, 23}, 'k': {1, 24}, 'K': {0, 11}, 'h': {1, 12}, 'm': {0, 59}, 's': {0, 59}, 'S': {0, 999},
}

// readNumber takes every digit, unless the pattern has another number right after this one.
func (p *dateParser) readNumber(part datePart, place int, numberFollows bool) bool {
	window := p.rest
	if numberFollows {
		if len(window) < part.count {
			return false
		}
		window = window[:part.count]
	}
	digits, negative := strings.CutPrefix(strings.TrimLeft(window, " \t"), "-")
	n, length := leadingNumber(digits)
	if length == 0 {
		return false
	}
	p.rest = p.rest[len(window)-len(digits)+length:]
	if negative {
		n = -n
	}
	if part.isFraction {
		p.nanos, _ = leadingNumber((digits[:length] + "00000000")[:9])
		return !negative
	}
	if limits := numberLimits[part.letter]; n < limits[0] || n > limits[1] || length > 18 {
		p.outOfRange = true
	}
	switch part.letter {
	case 'y':
		p.date.year = n
		p.shortYear = part.count <= 2 && length == 2 && !negative
	case 'M', 'L':
		p.date.month = n
	case 'd':
		p.day = placedField{n, place}
	case 'D':
		p.dayOfYear = placedField{n, place}
	case 'H', 'k':
		p.hourOfDay = placedField{zeroAt(n, 24, part.letter == 'k'), place}
	case 'K', 'h':
		p.hourOfHalf = placedField{zeroAt(n, 12, part.letter == 'h'), place}
	case 'm':
		p.minute = n
	case 's':
		p.second = n
	case 'S':
		p.nanos = n * 1e6
	}
	return true
}

func zeroAt(hour, top int64, countsFromOne bool) int64 {
	if countsFromOne && hour == top {
		return 0
	}
	return hour
}

func leadingNumber(text string) (n int64, length int) {
	for ; length < len(text) && '0' <= text[length] && text[length] <= '9'; length++ {
		n = 10*n + int64(text[length]-'0')
	}
	return n, length
}

// readZone takes offsets and UTC, but no other zone's name: CST, for one, names three different zones.
func (p *dateParser) readZone(part datePart) (ok bool) {
	if part.letter == 'X' {
		p.rest, ok = strings.CutPrefix(p.rest, "Z")
		if ok {
			return true
		}
		return p.readOffset(offsetForm{hourDigits: 2, minutes: part.count > 1, colon: part.count == 3})
	}
	if p.accept("GMT") {
		return strings.IndexAny(p.rest, "+-") != 0 || p.readOffset(offsetForm{hourDigits: 1, minutes: true, colon: true})
	}
	return p.accept("UTC") || p.accept(utcLongName) || p.readOffset(offsetForm{hourDigits: 2, minutes: true})
}

// offsetForm is how a zone offset is written. hourDigits is the least number of them.
type offsetForm struct {
	hourDigits     int
	minutes, colon bool
}

func (p *dateParser) readOffset(form offsetForm) bool {
	sign := int64(1)
	if p.accept("-") {
		sign = -1
	} else if !p.accept("+") {
		return false
	}
	hours, ok := p.twoDigits(form.hourDigits)
	var minutes int64
	if ok && form.colon {
		ok = p.accept(":")
	}
	if ok && form.minutes {
		minutes, ok = p.twoDigits(2)
	}
	p.offset = sign * (60*hours + minutes) * 60_000
	return ok && hours < 24 && minutes < 60
}

func (p *dateParser) twoDigits(least int) (n int64, ok bool) {
	n, length := leadingNumber(p.rest[:min(len(p.rest), 2)])
	p.rest = p.rest[length:]
	return n, length >= least
}

// instant puts a year of two digits into the century that began 80 years ago.
func (p *dateParser) instant() time.Time {
	if !p.shortYear {
		return p.instantIn(p.date.year)
	}
	start := time.Now().UTC().AddDate(-80, 0, 0)
	year := int64(start.Year()/100*100) + p.date.year
	if trial := *p; trial.instantIn(year).Before(start) {
		year += 100
	}
	return p.instantIn(year)
}

func (p *dateParser) instantIn(year int64) time.Time {
	if p.era == 0 {
		year = 1 - year
	}
	date := calendarDate{year, p.date.month, 1}
	if p.dayOfYear.place > p.day.place {
		date.month, date.day = 1, p.dayOfYear.value
	} else if p.day.place > 0 {
		date.day = p.day.value
	}
	hour := p.hourOfDay.value
	hasBoth := p.hourOfHalf.place > 0 && p.halfDay.place > 0
	if p.hourOfDay.place == 0 || hasBoth && max(p.hourOfHalf.place, p.halfDay.place) > p.hourOfDay.place {
		hour = 12*p.halfDay.value + p.hourOfHalf.value
	}
	if found := dateOfDay(date.epochDay()); found.year != year || p.dayOfYear.place <= p.day.place && found != date {
		p.outOfRange = true
	}
	return time.Unix(date.epochDay()*(millisPerDay/1000)+(hour*60+p.minute)*60+p.second-p.offset/1000, p.nanos)
}
