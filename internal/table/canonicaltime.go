package table

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The patterns of dates and times as text. Go and the views' SQL share them.
const (
	// DateTimePattern has groups for the date, the hour and minute, the second, the fraction and the offset from UTC.
	DateTimePattern = `^([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[T ]([0-9]{2}:[0-9]{2})(:[0-9]{2})?([.][0-9]{1,9})?)?(Z|[-+][0-9]{2}:[0-9]{2})?$`
	// TimePattern has a group for all but the zone.
	TimePattern = `^(-?[0-9]{2,3}:[0-9]{2}:[0-9]{2}(?:[.][0-9]{1,9})?)Z?$`
)

const mysqlDateTime = "2006-01-02 15:04:05.999999"

var (
	dateTimeText = regexp.MustCompile(DateTimePattern)
	timeText     = regexp.MustCompile(TimePattern)
)

// structuredTime has the members of every struct of time.precision.mode=structured.
type structuredTime struct {
	Year, Month, Day, Hour, Minute, Second int
	Hours, Minutes, Seconds, Nanos         int64
}

func (f *Field) dateTimeText(landed string) (string, bool) {
	count, notCount := strconv.ParseInt(landed, 10, 64)
	switch {
	case f.Layout != nil && f.Layout.Pattern.MatchString(landed):
		var text strings.Builder
		for _, part := range f.Layout.Parts {
			text.WriteString(part.Prefix + string([]rune(landed)[part.Start:][:part.Length]))
		}
		return text.String(), true
	case notCount == nil && f.CountUnit == day:
		return time.Unix(count*int64(day/time.Second), 0).UTC().Format(time.DateOnly), true
	case notCount == nil && f.CountUnit > 0:
		perSecond := int64(time.Second / f.CountUnit)
		return time.Unix(count/perSecond, count%perSecond*int64(f.CountUnit)).UTC().Format(mysqlDateTime), true
	case strings.HasPrefix(landed, "{"):
		var s structuredTime
		err := json.Unmarshal([]byte(landed), &s)
		return fmt.Sprintf("%04d-%02d-%02d %02d:%02d:%02d.%06d", s.Year, s.Month, s.Day, s.Hour, s.Minute, s.Second, s.Nanos/1000), err == nil
	case f.Type.Kind == AsTimestamp:
		return f.instantText(landed)
	}
	at, _, ok := parseDateTime(landed)
	if f.Type.Kind == AsDate {
		return at.Format(time.DateOnly), ok
	}
	return at.Format(mysqlDateTime), ok
}

// instantText fails for a text that does not name its zone, unless a transform on the route does.
func (f *Field) instantText(landed string) (string, bool) {
	at, offset, ok := parseDateTime(landed)
	if offset != "" {
		zoned, err := time.Parse("Z07:00", offset)
		_, seconds := zoned.Zone()
		return at.Add(-time.Duration(seconds) * time.Second).Format(mysqlDateTime), ok && err == nil
	}
	if f.Zone == nil {
		return "", false
	}
	return at.Add(-time.Duration(f.Zone.OffsetAtLocal(at.Unix())) * time.Second).Format(mysqlDateTime), ok
}

// parseDateTime returns the digits of a text as a time in UTC, and the text's own offset.
func parseDateTime(text string) (at time.Time, offset string, ok bool) {
	if len(text) <= len(mysqlDateTime) && len(text) >= len(time.DateTime) && text[10] == ' ' && text[13] == ':' && !strings.Contains(text, ",") {
		if at, err := time.Parse(time.DateTime, text); err == nil { // MySQL's own text is by far the commonest, and this is faster.
			return at, "", true
		}
	}
	parts := dateTimeText.FindStringSubmatch(text)
	if parts == nil {
		return at, "", false
	}
	clock := parts[2] + parts[3] + ":00"
	if parts[2] == "" {
		clock = "00:00:00"
	}
	at, err := time.Parse(time.DateTime, parts[1]+" "+clock[:len(time.TimeOnly)]+parts[4])
	return at, parts[5], err == nil
}

func (t Type) dateTime(text string) (string, bool) {
	at, _, ok := parseDateTime(text)
	if t.Kind == AsDate {
		return at.Format(time.DateOnly), ok
	}
	return at.Format(mysqlDateTime), ok
}

func (f *Field) timeText(landed string) (string, bool) {
	count, notCount := strconv.ParseInt(landed, 10, 64)
	switch {
	case notCount == nil:
		return formatTime(time.Duration(count) * f.CountUnit), f.CountUnit > 0
	case strings.HasPrefix(landed, "{"):
		var s structuredTime
		err := json.Unmarshal([]byte(landed), &s)
		return formatTime(time.Duration(s.Hours*3600+s.Minutes*60+s.Seconds)*time.Second + time.Duration(s.Nanos)), err == nil
	}
	return trimFraction(strings.TrimSuffix(landed, "Z")), timeText.MatchString(landed)
}

func formatTime(span time.Duration) string {
	sign := ""
	if span < 0 {
		span, sign = -span, "-"
	}
	return fmt.Sprintf("%s%02d:%s", sign, span/time.Hour, time.Unix(0, int64(span%time.Hour)).UTC().Format("04:05.999999"))
}
