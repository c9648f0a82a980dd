package javatime

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	_ "time/tzdata"
)

const jodaRefused = "refused"

// compareWithJoda checks answer against each row that testdata/joda/Golden.java wrote.
func compareWithJoda(t *testing.T, file string, answer func(inputs []string) string) {
	text, err := os.ReadFile("testdata/joda/" + file)
	if err != nil || len(text) == 0 {
		t.Fatalf("no answers in %s: %v", file, err)
	}
	for line := range strings.Lines(string(text)) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		inputs, want := cells[:len(cells)-1], cells[len(cells)-1]
		if got := answer(inputs); got != want {
			t.Errorf("%q: got %s, Joda gives %s", inputs, got, want)
		}
	}
}

func zoneAndInstant(t *testing.T, id, millis string) (Zone, int64) {
	zone, err := ParseZone(id)
	if err != nil {
		t.Fatal(err)
	}
	instant, err := strconv.ParseInt(millis, 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return zone, instant
}

func TestJodaPatterns(t *testing.T) {
	compareWithJoda(t, "patterns.tsv", func(in []string) string {
		zone, instant := zoneAndInstant(t, in[2], in[3])
		pattern, err := CompileJoda(in[0], in[1], zone)
		if err != nil {
			return jodaRefused
		}
		return pattern.Format(instant)
	})
}

func TestJodaNamesThatAreMissingAreRefused(t *testing.T) {
	for pattern, refused := range map[string]bool{"z": true, "MMM": true, "YYYY-MM": false} {
		if _, err := CompileJoda(pattern, "ru", Zone{}); (err != nil) != refused {
			t.Errorf("%s gave %v", pattern, err)
		}
	}
}

func TestZoneIDs(t *testing.T) {
	compareWithJoda(t, "zones.tsv", func(in []string) string {
		zone, err := ParseZone(in[0])
		if err != nil {
			return jodaRefused
		}
		return fmt.Sprint(zone.offset(1700000000000))
	})
}

func TestZoneTransitions(t *testing.T) {
	compareWithJoda(t, "transitions.tsv", func(in []string) string {
		zone, instant := zoneAndInstant(t, in[0], in[1])
		local := zone.Local(instant)
		start, next := zone.Day(instant)
		if following, _ := zone.Day(next); next <= instant || following != next {
			t.Errorf("%q: the next day starts at %d", in, next)
		}
		return fmt.Sprint(zone.Instant(local-local%millisPerHour), zone.Instant(local-local%millisPerDay), start)
	})
}

func TestJodaISO(t *testing.T) {
	zone, _ := zoneAndInstant(t, "Europe/Berlin", "0")
	compareWithJoda(t, "iso.tsv", func(in []string) string {
		instant, ok := ParseISO(in[0], zone)
		if !ok {
			return jodaRefused
		}
		return fmt.Sprint(instant)
	})
}
