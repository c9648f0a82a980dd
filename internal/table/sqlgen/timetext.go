package sqlgen

import (
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Dates and times are computed as numbers and text, and cast last. The engines' own functions for them
// depend on the session's time zone, and some on a calendar that is Julian before 1582.

const (
	// afterYear knows the lengths of the months and the leap years, since Hive moves 30 February into March.
	afterYear = `-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)` +
		`|([0-9]{2}(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)-02-29)` +
		`( ([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.][0-9]{1,9})?)?$`
	validDateTime = `^(([0-9]{3}[1-9]|[0-9]{2}[1-9]0|[0-9][1-9]00|[1-9]000)` + afterYear
	// validInstant has any TIMESTAMP, and no time that a zone's offset could move out of the years 1 to 9999.
	validInstant = `^([12][0-9]{3}` + afterYear

	secondsPerDay = 24 * 60 * 60
	// The days from the year 1 to 1970, and from 1970 to the year 10000.
	daysBefore1970, daysAfter1970             = 719162, 2932897
	secondsBefore1970, secondsAfter1970 int64 = daysBefore1970 * secondsPerDay, daysAfter1970 * secondsPerDay
)

// dateTimeText tells the forms of a date apart by each value's own shape.
func (c *converter) dateTimeText(text string, f *table.Field) string {
	var forms []string
	if f.Layout != nil {
		forms = append(forms, c.textOfLayout(text, f.Layout))
	}
	if f.CountUnit > 0 {
		forms = append(forms, c.textOfCount(c.count(text, f.CountUnit), f.CountUnit))
	}
	if f.Column.Schema.Type == connect.TypeStruct {
		member := func(name string, digits int) string { return c.member(text, name, digits) }
		forms = append(forms, onlyIf(text+" LIKE '{%'", concat(member("year", 4), "'-'", member("month", 2), "'-'", member("day", 2), "' '",
			member("hour", 2), "':'", member("minute", 2), "':'", member("second", 2), "'.'", substr(member("nanos", 9), 1, 6))))
	}
	plain := "replace(replace(" + text + ", 'T', ' '), 'Z', '')"
	if f.Type.Kind != table.AsTimestamp {
		return coalesce(append(forms, plain)...)
	}
	forms = append(forms, onlyIf(text+" LIKE '%Z'", plain), c.toUTC(c.let(onlyIf(text+" NOT LIKE '%Z'", plain)), f.Zone))
	return orUnreadable(coalesce(forms...), text)
}

// count gives NULL for a text that is no integer. Only a count of nanoseconds needs the 19 digits that may overflow.
func (c *converter) count(text string, unit time.Duration) string {
	if unit > time.Nanosecond {
		return c.let(cast(c.matching(text, `^-?[0-9]{1,18}$`), "BIGINT"))
	}
	return c.let(c.sql.tryNumber(c.steps, c.let(c.matching(text, table.IntegerPattern)), table.Type{Kind: table.AsBigInt}))
}

// member returns the digits of a member of a JSON object, with zeros before them.
func (c *converter) member(object, name string, digits int) string {
	return fmt.Sprintf("lpad(%s, %d, '0')", c.group(object, `"`+name+`":-?([0-9]+)`), digits)
}

func (c *converter) textOfLayout(text string, layout *table.TimeLayout) string {
	const partsUpToMinute = 5
	var parts []string
	for _, p := range layout.Parts {
		parts = append(parts, "'"+p.Prefix+"'", substr(text, p.Start+1, p.Length))
	}
	if len(layout.Parts) == partsUpToMinute {
		parts = append(parts, "':00'")
	}
	return onlyIf(c.sql.matches(text, layout.Pattern.String()), concat(parts...))
}

func (c *converter) textOfCount(count string, unit time.Duration) string {
	if unit > time.Second {
		return asText(c.sql.dateOfDays(onlyIf(fmt.Sprintf("%[1]s >= -%[2]d AND %[1]s < %[3]d", count, daysBefore1970, daysAfter1970), count)))
	}
	perSecond := int64(time.Second / unit)
	// Division and remainder both round towards zero, so a count before 1970 borrows a second.
	seconds := c.let(c.sql.divide(count, perSecond) + " - " + ifElse(fmt.Sprintf("%s %% %d < 0", count, perSecond), "1", "0"))
	inRange := onlyIf(fmt.Sprintf("%[1]s >= -%[2]d AND %[1]s < %[3]d", seconds, secondsBefore1970, secondsAfter1970), seconds)
	return concat(c.textOfSeconds(inRange), c.fraction(fmt.Sprintf("(%[1]s %% %[2]d + %[2]d) %% %[2]d", count, perSecond), unit))
}

// fraction returns a point and six digits, for a count that is less than a second.
func (c *converter) fraction(count string, unit time.Duration) string {
	return "printf('.%06d', " + c.sql.divide(fmt.Sprintf("(%s) * %d", count, unit), int64(time.Microsecond)) + ")"
}

// textOfSeconds takes a time in the years 1 to 9999.
func (c *converter) textOfSeconds(since1970 string) string {
	seconds := c.let(fmt.Sprintf("%s + %d", since1970, secondsBefore1970))
	date := asText(c.sql.dateOfDays(fmt.Sprintf("%s - %d", c.sql.divide(seconds, secondsPerDay), daysBefore1970)))
	return concat(date, "' '", c.clock(fmt.Sprintf("%s %% %d", seconds, secondsPerDay)))
}

func (c *converter) clock(seconds string) string {
	return fmt.Sprintf("printf('%%02d:%%02d:%%02d', %s, %s %% 60, %s %% 60)", c.sql.divide(seconds, 3600), c.sql.divide(seconds, 60), seconds)
}

func (c *converter) timeText(text string, f *table.Field) string {
	var forms []string
	if f.CountUnit > 0 {
		perSecond := int64(time.Second / f.CountUnit)
		span := c.count(c.let("regexp_extract("+text+", '^-?([0-9]+)$', 1)"), f.CountUnit)
		forms = append(forms, onlyIf(span+" IS NOT NULL", concat(ifElse(text+" LIKE '-%'", "'-'", "''"),
			c.clock(c.sql.divide(span, perSecond)), c.fraction(fmt.Sprintf("%s %% %d", span, perSecond), f.CountUnit))))
	}
	if f.Column.Schema.Type == connect.TypeStruct {
		hours := c.group(c.member(text, "hours", 3), `^0?([0-9]{2,3})$`)
		forms = append(forms, onlyIf(text+" LIKE '{%'", concat(ifElse(text+" LIKE '%:-%'", "'-'", "''"),
			hours, "':'", c.member(text, "minutes", 2), "':'", c.member(text, "seconds", 2), "'.'", c.member(text, "nanos", 9))))
	}
	return coalesce(append(forms, text)...)
}

// toUTC reads a text by its own offset, or else in a zone, which may be nil. It gives NULL if there is neither.
func (c *converter) toUTC(text string, zone *javatime.Zone) string {
	const offsetPattern = `[-+][0-9]{2}:[0-9]{2}$`
	own := c.let(c.group(c.matching(text, offsetPattern), "("+offsetPattern+")"))
	offset := fmt.Sprintf("%s * (%s * 3600 + %s * 60)", ifElse(substr(own, 1, 1)+" = '-'", "-1", "1"), cast(substr(own, 2, 2), "INT"), cast(substr(own, 5, 2), "INT"))
	return c.shift(c.let(c.sql.replaceAll(text, offsetPattern, "")), func(local string) string {
		if zone != nil {
			return " - " + coalesce(offset, newZoneOffsets(zone.OffsetAtLocal).at(c, local))
		}
		return " - " + offset
	})
}

// fromUTC gives NULL for a text that is no valid time.
func (c *converter) fromUTC(text string) string {
	offsets := newZoneOffsets(c.zone.OffsetAt)
	if len(offsets.changes) == 0 && offsets.first == 0 {
		return c.matching(text, validDateTime)
	}
	// The text may come from a shift too, and the uses in the two would multiply.
	return c.shift(c.sql.computeOnce(c.steps, text), func(instant string) string { return " + " + offsets.at(c, instant) })
}

// shift moves a text by some seconds. by is given the text's seconds since 1970, and returns an operator and its operand.
func (c *converter) shift(text string, by func(seconds string) string) string {
	valid := c.let(concat(c.matching(text, validInstant), "' 00:00:00'")) // A date alone is midnight.
	part := func(at int) string { return cast(substr(valid, at, 2), "INT") }
	seconds := c.let(fmt.Sprintf("%s * %d + %s * 3600 + %s * 60 + %s", c.sql.daysOfDate(substr(valid, 1, 10)), secondsPerDay, part(12), part(15), part(18)))
	return concat(c.textOfSeconds(seconds+by(seconds)), c.group(valid, `^.{19}((?:[.][0-9]+)?)`))
}
