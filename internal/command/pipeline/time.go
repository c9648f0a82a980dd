package pipeline

import (
	"fmt"
	"strings"
	"time"
)

// ParseTime reads a time that says its zone, or a span before now such as 90m.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if span, err := time.ParseDuration(text); err == nil && span > 0 {
		return now.Add(-span), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700"} {
		if at, err := time.Parse(layout, strings.ToUpper(strings.Replace(text, " ", "T", 1))); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is no time with a zone, such as 2026-03-01T08:00:00+08:00, and no span before now, such as 90m", text)
}
