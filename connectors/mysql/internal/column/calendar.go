package column

import (
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
)

const secondsPerDay = 24 * 60 * 60

func epochTime() packed.Time { return packed.Time{Year: 1970, Month: 1, Day: 1} }

// AdjustYear returns the year that enable.time.adjuster makes of one.
func AdjustYear(year uint32) uint32 {
	switch {
	case year < 70:
		return year + 2000
	case year < 100:
		return year + 1900
	}
	return year
}

// onCalendar is false for zero dates and for what ALLOW_INVALID_DATES lets in.
func onCalendar(t packed.Time) bool {
	if t.Month-1 >= 12 || t.Day == 0 {
		return false
	}
	return t.Day <= 28 || time.Date(int(t.Year), time.Month(t.Month), int(t.Day), 0, 0, 0, 0, time.UTC).Day() == int(t.Day)
}

// epochDay counts in years that start in March, which puts the leap day last. It
// is several times faster than package time.
func epochDay(t packed.Time) int64 {
	const daysPer400Years, daysToEpoch = 146097, 719468
	year, month := t.Year+400, t.Month
	if month < 3 {
		year, month = year-1, month+12
	}
	days := year*365 + year/4 - year/100 + year/400 + (153*(month-3)+2)/5 + t.Day - 1
	return int64(days) - daysPer400Years - daysToEpoch
}

// clockMicros returns the time of day, or the size of a TIME.
func clockMicros(t packed.Time) int64 {
	return int64(t.Hour*3600+t.Minute*60+t.Second)*1e6 + int64(t.Micros)
}

func fromTime(t time.Time) packed.Time {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return packed.Time{
		Year: uint32(year), Month: uint32(month), Day: uint32(day),
		Hour: uint32(hour), Minute: uint32(minute), Second: uint32(second), Micros: uint32(t.Nanosecond() / 1000),
	}
}

func appendISO(dst []byte, t packed.Time, digits int) []byte {
	return t.AppendClock(append(t.AppendDate(dst), 'T'), digits)
}

// storedMicros reads the up to three bytes that follow a time's whole seconds.
func storedMicros(fraction []byte) uint32 {
	return uint32(packed.BigEndian(fraction)) * packed.Pow10(6-2*len(fraction))
}

// fromDecimalDigits unpacks the YYYYMMDDhhmmss of servers before MySQL 5.6.
func fromDecimalDigits(n uint64) packed.Time {
	date, clock := uint32(n/1e6), uint32(n%1e6)
	return packed.Time{
		Year: date / 1e4, Month: date / 100 % 100, Day: date % 100,
		Hour: clock / 1e4, Minute: clock / 100 % 100, Second: clock % 100,
	}
}

// parseDateTime reads a date with or without a time of day.
func parseDateTime(text []byte) (t packed.Time, ok bool) {
	var parts [6]uint32
	count, micros := parseParts(text, parts[:])
	return packed.Time{
		Year: parts[0], Month: parts[1], Day: parts[2], Hour: parts[3], Minute: parts[4], Second: parts[5], Micros: micros,
	}, count >= 3
}

// parseClock reads hh:mm, with or without seconds.
func parseClock(text []byte) (t packed.Time, ok bool) {
	var parts [3]uint32
	count, micros := parseParts(text, parts[:])
	return packed.Time{Hour: parts[0], Minute: parts[1], Second: parts[2], Micros: micros}, count >= 2
}

// parseParts reads numbers that have one character between them, and a fraction
// if it follows the last of parts. count is 0 if text holds anything else.
func parseParts(text []byte, parts []uint32) (count int, micros uint32) {
	at := 0
	for ; count < len(parts) && at < len(text); count, at = count+1, at+1 {
		start := at
		for ; at < len(text) && text[at]-'0' <= 9; at++ {
			parts[count] = parts[count]*10 + uint32(text[at]-'0')
		}
		if at == start || at-start > 10 {
			return 0, 0
		}
	}
	for place := 5; at < len(text); at, place = at+1, place-1 {
		if text[at]-'0' > 9 {
			return 0, 0
		}
		if place >= 0 {
			micros += uint32(text[at]-'0') * packed.Pow10(place)
		}
	}
	return count, micros
}
