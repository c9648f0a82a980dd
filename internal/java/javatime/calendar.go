package javatime

import "time"

const (
	millisPerSecond = 1000
	millisPerMinute = 60 * millisPerSecond
	millisPerHour   = 60 * millisPerMinute
	millisPerDay    = 24 * millisPerHour
)

// calendarDate is a day in the Gregorian calendar, also before 1582, as in MySQL. The year 0 is 1 BC.
type calendarDate struct{ year, month, day int64 }

// FloorDivMod returns Math.floorDiv and Math.floorMod, for a positive divisor.
func FloorDivMod(n, divisor int64) (quotient, remainder int64) {
	quotient, remainder = n/divisor, n%divisor
	if remainder < 0 {
		return quotient - 1, remainder + divisor
	}
	return quotient, remainder
}

func dateOfDay(epochDay int64) calendarDate {
	year, month, day := time.Unix(epochDay*(millisPerDay/1000), 0).UTC().Date()
	return calendarDate{int64(year), int64(month), int64(day)}
}

// epochDay is lenient: a month or day out of range runs over into the next.
func (d calendarDate) epochDay() int64 {
	return time.Date(int(d.year), time.Month(d.month), int(d.day), 0, 0, 0, 0, time.UTC).Unix() / (millisPerDay / 1000)
}

func firstOfYear(year int64) int64 { return calendarDate{year, 1, 1}.epochDay() }

// weekday counts from Sunday, as 0.
func weekday(epochDay int64) int64 {
	_, day := FloorDivMod(epochDay+4, 7)
	return day
}

// weekSince returns the number of the week that holds epochDay. Weeks start on Sunday, as in the United States,
// and week 1 is the one that holds the day given as first.
func weekSince(first, epochDay int64) int64 { return (epochDay-first+weekday(first))/7 + 1 }

// weekYear is the year of the Saturday that ends the day's week.
func weekYear(epochDay int64) int64 { return dateOfDay(epochDay + 6 - weekday(epochDay)).year }
