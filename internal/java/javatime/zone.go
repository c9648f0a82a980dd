package javatime

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// Zone is a time zone with Joda-Time's conversions. An instant is milliseconds
// since the epoch, and a local time is the same count read off the zone's
// clocks. The zero Zone is UTC.
type Zone struct{ location *time.Location }

// ParseZone accepts what Joda's DateTimeZone.forID accepts.
func ParseZone(id string) (Zone, error) {
	if offset, ok := fixedZoneOffset(id); ok {
		if offset == 0 {
			return Zone{time.UTC}, nil
		}
		name := string(appendZoneOffset(nil, offset, ":"))
		return Zone{time.FixedZone(name, int(offset/millisPerSecond))}, nil
	}
	// Go gives these two names a meaning of its own.
	if id != "" && id != "Local" {
		if location, err := time.LoadLocation(id); err == nil {
			return Zone{location}, nil
		}
	}
	return Zone{}, errors.New("expected UTC, an offset such as +08:00, or an IANA zone " +
		"in its exact letter case, such as Asia/Shanghai")
}

func fixedZoneOffset(id string) (offset int64, ok bool) {
	if id == "Z" {
		return 0, true
	}
	for _, prefix := range []string{"UTC", "GMT", "UT"} {
		if rest, found := strings.CutPrefix(id, prefix); found {
			if rest == "" {
				return 0, true
			}
			id = rest
			break
		}
	}
	if !strings.HasPrefix(id, "+") && !strings.HasPrefix(id, "-") {
		return 0, false
	}
	s := isoScanner{rest: id}
	offset, ok = s.offset()
	return offset, ok && s.rest == "" && offset%millisPerSecond == 0
}

// SystemZone returns the machine's zone, which stands for the JVM's default.
func SystemZone() Zone { return Zone{time.Local} }

// String returns the zone's id.
func (z Zone) String() string { return z.location.String() }

func (z Zone) at(instant int64) time.Time {
	if z.location == nil {
		return time.UnixMilli(instant).UTC()
	}
	return time.UnixMilli(instant).In(z.location)
}

func (z Zone) offset(instant int64) int64 {
	_, seconds := z.at(instant).Zone()
	return int64(seconds) * millisPerSecond
}

// OffsetAt returns the zone's offset at a Unix time. Both are in seconds.
func (z Zone) OffsetAt(second int64) int64 {
	_, offset := time.Unix(second, 0).In(cmp.Or(z.location, time.UTC)).Zone()
	return int64(offset)
}

// OffsetAtLocal is java.time's ZoneRules.getOffset(LocalDateTime), in seconds. A
// time that the clocks skip or repeat has the offset from before the change.
func (z Zone) OffsetAtLocal(second int64) int64 {
	const day = millisPerDay / millisPerSecond
	before, after := z.OffsetAt(second-day), z.OffsetAt(second+day)
	if z.OffsetAt(second-before) != before && z.OffsetAt(second-after) == after {
		return after
	}
	return before
}

// Local returns the local time of an instant.
func (z Zone) Local(instant int64) int64 { return instant + z.offset(instant) }

// Instant is Joda's lenient convertLocalToUTC. A skipped local time is read with
// the offset before the change. A repeated one gives the later instant east of
// Greenwich and the earlier one west of it.
func (z Zone) Instant(local int64) int64 {
	guess := z.offset(local)
	offset := z.offset(local - guess)
	if skipped := z.offset(local-offset) != offset; skipped {
		offset = min(guess, offset)
	}
	return local - offset
}

// firstInstant returns the earliest instant with the given local time. ok is false if a clock change skips that time.
func (z Zone) firstInstant(local int64) (instant int64, ok bool) {
	for _, near := range [...]int64{local - millisPerDay, local + millisPerDay} {
		instant = local - z.offset(near)
		if z.Local(instant) == local {
			return instant, true
		}
	}
	return z.Instant(local), false
}

// Day returns the first instant of the local day that holds instant, and the
// first of the next day.
func (z Zone) Day(instant int64) (start, next int64) {
	local := z.Local(instant)
	_, sinceMidnight := FloorDivMod(local, millisPerDay)
	midnight := local - sinceMidnight
	start, _ = z.firstInstant(midnight)
	next, _ = z.firstInstant(midnight + millisPerDay)
	return start, next
}

func appendZoneOffset(dst []byte, offset int64, separator string) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	dst = javafmt.AppendPadded(append(dst, sign), offset/millisPerHour, 2)
	return javafmt.AppendPadded(append(dst, separator...), offset%millisPerHour/millisPerMinute, 2)
}
