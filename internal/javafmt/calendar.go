package javafmt

import "time"

const (
	millisPerSecond = 1000
	millisPerMinute = 60 * millisPerSecond
	millisPerHour   = 60 * millisPerMinute
	millisPerDay    = 24 * millisPerHour

	// firstGregorianDay is 15 October 1582. Java counts earlier days in the Julian calendar.
	firstGregorianDay = -141427
	// julianMarchFirst is 1 March of the Julian year 0, in days since the epoch.
	julianMarchFirst = -719470
)

// calendarDate is a day in java.util.GregorianCalendar. The year 0 is 1 BC.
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
	if epochDay >= firstGregorianDay {
		year, month, day := time.Unix(epochDay*(millisPerDay/1000), 0).UTC().Date()
		return calendarDate{int64(year), int64(month), int64(day)}
	}
	// Years that start in March have their leap day last.
	year, quarterDays := FloorDivMod(4*(epochDay-julianMarchFirst)+3, 1461)
	dayOfYear := quarterDays / 4
	month := (5*dayOfYear + 2) / 153
	return calendarDate{year + month/10, (month+2)%12 + 1, dayOfYear - (153*month+2)/5 + 1}
}

// epochDay is lenient: a month or day out of range runs over into the next.
func (d calendarDate) epochDay() int64 {
	years, month := FloorDivMod(d.month-3, 12)
	year := d.year + years
	leapDays, _ := FloorDivMod(year, 4)
	centuries, _ := FloorDivMod(year, 100)
	leapCenturies, _ := FloorDivMod(year, 400)
	julian := julianMarchFirst + 365*year + leapDays + (153*month+2)/5 + d.day - 1
	if gregorian := julian + 2 - centuries + leapCenturies; gregorian >= firstGregorianDay {
		return gregorian
	}
	return julian
}

func firstOfYear(year int64) int64 { return calendarDate{year, 1, 1}.epochDay() }

// weekday counts from Sunday, as 0.
func weekday(epochDay int64) int64 {
	_, day := FloorDivMod(epochDay+4, 7)
	return day
}

// weekSince numbers weeks as the United States do: they start on Sunday, and the first holds the day first.
func weekSince(first, epochDay int64) int64 { return (epochDay-first+weekday(first))/7 + 1 }

// weekYear is the year of the Saturday that ends the day's week.
func weekYear(epochDay int64) int64 { return dateOfDay(epochDay + 6 - weekday(epochDay)).year }
