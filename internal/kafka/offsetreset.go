package kafka

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Strategies of auto.offset.reset.
const (
	resetEarliest   = "earliest"
	resetLatest     = "latest"
	resetNone       = "none"
	resetByDuration = "by_duration"
)

// OffsetReset is where a consumer starts without a usable offset.
type OffsetReset struct {
	Strategy string
	// Duration is how far back by_duration starts.
	Duration time.Duration
}

// byDuration has a group for each of the days, hours, minutes and seconds of an ISO 8601 duration.
var byDuration = regexp.MustCompile(`^by_duration:p(?:(\d+)d)?(?:t(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:\.\d*)?)s)?)?$`)

func parseOffsetReset(text string) (OffsetReset, error) {
	text = strings.ToLower(text)
	if text == resetEarliest || text == resetLatest || text == resetNone {
		return OffsetReset{Strategy: text}, nil
	}
	parts := byDuration.FindStringSubmatch(text)
	if parts == nil || strings.Join(parts[1:], "") == "" {
		return OffsetReset{}, errors.New("expected earliest, latest, none, or by_duration: and a duration such as P1DT12H")
	}
	const century = 100 * 365 * 24 * 3600
	var seconds float64
	for i, unit := range []float64{24 * 3600, 3600, 60, 1} {
		count, _ := strconv.ParseFloat(parts[i+1], 64) // a missing part is 0
		seconds += count * unit
	}
	return OffsetReset{Strategy: resetByDuration, Duration: time.Duration(min(seconds, century) * float64(time.Second))}, nil
}
