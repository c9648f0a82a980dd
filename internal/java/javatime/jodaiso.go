package javatime

import (
	"strings"
	"time"
)

// The years that Joda can hold, rounded inwards.
const isoMaxYear = 292_000_000

// ParseISO reads ISO 8601 as Joda's ISODateTimeFormat.dateTimeParser does: a
// calendar, ordinal or week date, then optionally T, a time and an offset. Text
// without an offset is read in zone. It returns milliseconds since the epoch.
func ParseISO(text string, zone Zone) (instant int64, ok bool) {
	s := isoScanner{rest: text}
	var local int64
	hasDate := !s.nextIs('T')
	if hasDate {
		if local, ok = s.date(); !ok {
			return 0, false
		}
	}
	if s.accept('T') {
		if s.digits() > 0 || !hasDate {
			sinceMidnight, ok := s.time()
			if !ok {
				return 0, false
			}
			local += sinceMidnight
		}
		if s.rest != "" {
			offset, ok := s.offset()
			return local - offset, ok && s.rest == ""
		}
	}
	instant, ok = zone.firstInstant(local)
	return instant, ok && s.rest == ""
}

type isoScanner struct{ rest string }

// nextIs reports whether c comes next. It ignores the case of a letter, as Joda does.
func (s *isoScanner) nextIs(c byte) bool {
	return s.rest != "" && (s.rest[0] == c || 'A' <= c && s.rest[0] == c|0x20)
}

func (s *isoScanner) accept(c byte) bool {
	seen := s.nextIs(c)
	if seen {
		s.rest = s.rest[1:]
	}
	return seen
}

// digits counts the digits that come next.
func (s *isoScanner) digits() (n int) {
	for n < len(s.rest) && '0' <= s.rest[n] && s.rest[n] <= '9' {
		n++
	}
	return n
}

// number reads up to width digits, whose value must be within least and most.
func (s *isoScanner) number(width, least, most int) (n int, ok bool) {
	width = min(width, s.digits())
	for i := range width {
		n = n*10 + int(s.rest[i]-'0')
	}
	s.rest = s.rest[width:]
	return n, width > 0 && least <= n && n <= most
}

func (s *isoScanner) date() (local int64, ok bool) {
	negative := !s.accept('+') && s.accept('-')
	year, ok := s.number(9, 0, isoMaxYear)
	if negative {
		year = -year
	}
	day := func(month, day int) time.Time { return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC) }
	switch {
	case !ok || !s.accept('-'):
		return day(1, 1).UnixMilli(), ok
	case s.accept('W'):
		_, weeks := day(12, 28).ISOWeek()
		week, ok := s.number(2, 1, weeks)
		weekday := 1
		if ok && s.accept('-') {
			weekday, ok = s.number(1, 1, 7)
		}
		// The fourth of January is always in week 1.
		return day(1, 4-jodaWeekday(day(1, 4))+7*(week-1)+weekday).UnixMilli(), ok
	case s.digits() == 3:
		ordinal, ok := s.number(3, 1, day(12, 31).YearDay())
		return day(1, ordinal).UnixMilli(), ok
	}
	month, ok := s.number(2, 1, 12)
	ofMonth := 1
	if ok && s.accept('-') {
		ofMonth, ok = s.number(2, 1, day(month+1, 0).Day())
	}
	return day(month, ofMonth).UnixMilli(), ok
}

// time reads hours, minutes and seconds, of which the last given may have a fraction.
func (s *isoScanner) time() (sinceMidnight int64, ok bool) {
	for unit, most := int64(millisPerHour), 23; ; unit, most = unit/60, 59 {
		n, ok := s.number(2, 0, most)
		sinceMidnight += int64(n) * unit
		switch {
		case !ok:
			return 0, false
		case s.accept('.') || s.accept(','):
			part, ok := s.fraction(unit, 18)
			return sinceMidnight + part, ok
		case unit == millisPerSecond || !s.accept(':'):
			return sinceMidnight, true
		}
	}
}

// fraction reads up to width decimals of unit. Like Joda, it works in tenths of
// a millisecond and rounds each digit's share down.
func (s *isoScanner) fraction(unit int64, width int) (millis int64, ok bool) {
	width = min(width, s.digits())
	var tenths int64
	for i := range width {
		tenths += int64(s.rest[i]-'0') * unit
		unit /= 10
	}
	s.rest = s.rest[width:]
	return tenths / 10, width > 0
}

// offset reads Z, or a sign and pairs of digits with or without colons.
func (s *isoScanner) offset() (offset int64, ok bool) {
	if s.accept('Z') {
		return 0, true
	}
	sign := int64(1)
	if s.accept('-') {
		sign = -1
	} else if !s.accept('+') {
		return 0, false
	}
	colons := len(s.rest) > 2 && s.rest[2] == ':'
	for unit, most := int64(millisPerHour), 23; unit >= millisPerSecond; unit, most = unit/60, 59 {
		if unit != millisPerHour && (s.rest == "" || colons && !s.accept(':')) {
			return sign * offset, true
		}
		paired := s.digits() >= 2
		n, ok := s.number(2, 0, most)
		if !paired || !ok {
			return 0, false
		}
		offset += int64(n) * unit
	}
	if s.rest != "" && (!colons || strings.IndexByte(".,", s.rest[0]) >= 0) {
		if colons {
			s.rest = s.rest[1:]
		}
		part, ok := s.fraction(millisPerSecond, 3)
		return sign * (offset + part), ok
	}
	return sign * offset, true
}
