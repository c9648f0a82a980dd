package sqlgen

import (
	"fmt"
	"sort"
	"strings"
)

// zoneOffsets is a time zone's offsets from UTC in the years of MySQL's TIMESTAMP. All its numbers are seconds.
type zoneOffsets struct {
	// first holds until the first change.
	first   int64
	changes []offsetChange
}

type offsetChange struct{ since1970, offset int64 }

const (
	// meanYear lets a division find a time's year, give or take a day.
	meanYear int64 = 31556952
	// endOfOffsets is 1 January 2039.
	endOfOffsets int64 = 2177452800
)

func newZoneOffsets(offsetOf func(second int64) int64) zoneOffsets {
	const step = 6 * secondsPerDay // No zone has kept an offset for a shorter time.
	z := zoneOffsets{first: offsetOf(0)}
	for from, offset := int64(0), z.first; from < endOfOffsets; from += step {
		if offsetOf(from+step) == offset {
			continue
		}
		at := from + int64(sort.Search(step, func(i int) bool { return offsetOf(from+int64(i)) != offset }))
		offset = offsetOf(at)
		z.changes = append(z.changes, offsetChange{at, offset})
	}
	return z
}

// The SQL holds the offsets in one text, with an entry of equal length for each year. An entry is the offset at
// the year's start, and then each change as its second in the year and its offset.
const (
	offsetDigits, secondDigits = 5, 8
	changeDigits               = secondDigits + offsetDigits
	// offsetBias is added to each offset in the text, so that it needs no sign.
	offsetBias = 45000
)

// entries returns the entries up to the year after the last change. Each has room for the same number of changes.
func (z zoneOffsets) entries() (entries []string, changesEach int) {
	byYear := make([][]offsetChange, z.changes[len(z.changes)-1].since1970/meanYear+2)
	for _, change := range z.changes {
		year := change.since1970 / meanYear
		byYear[year] = append(byYear[year], change)
		changesEach = max(changesEach, len(byYear[year]))
	}
	offset := z.first
	for _, changes := range byYear {
		entry := fmt.Sprintf("%0*d", offsetDigits, offset+offsetBias)
		for _, change := range changes {
			offset = change.offset
			entry += fmt.Sprintf("%0*d%0*d", secondDigits, change.since1970%meanYear, offsetDigits, offset+offsetBias)
		}
		entries = append(entries, entry+strings.Repeat("9", (changesEach-len(changes))*changeDigits)) // No year has that second.
	}
	return entries, changesEach
}

// at returns the offset at some seconds since 1970. If the offset still changes in the last year
// of MySQL's TIMESTAMP, it gives NULL after that year.
func (z zoneOffsets) at(c *converter, seconds string) string {
	if len(z.changes) == 0 {
		return fmt.Sprint(z.first)
	}
	entries, changesEach := z.entries()
	length := len(entries[0])
	clamped := c.let(fmt.Sprintf("least(greatest(%s, 0), %d)", seconds, int64(len(entries)-1)*meanYear))
	entry := c.let(fmt.Sprintf("substr('%s', %s * %d + 1, %[3]d)", strings.Join(entries, ""), cast(c.sql.divide(clamped, meanYear), "INT"), length))
	place := "CASE"
	for i := changesEach - 1; i >= 0; i-- {
		start := 1 + offsetDigits + i*changeDigits
		place += fmt.Sprintf(" WHEN %s %% %d >= %s THEN %d", clamped, meanYear, cast(substr(entry, start, secondDigits), "INT"), start+secondDigits)
	}
	offset := fmt.Sprintf("(%s - %d)", cast(fmt.Sprintf("substr(%s, %s ELSE 1 END, %d)", entry, place, offsetDigits), "INT"), offsetBias)
	if z.changes[len(z.changes)-1].since1970 > endOfOffsets-meanYear {
		return onlyIf(fmt.Sprintf("%s < %d", seconds, endOfOffsets), offset)
	}
	return offset
}
