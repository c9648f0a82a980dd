package preflight

import "testing"

func TestTheSystemsZoneIsKnownOnlyWithoutSummerTime(t *testing.T) {
	for _, c := range [][4]string{
		{"Asia/Tokyo", "0", "0", "Asia/Tokyo"}, {"SYSTEM", "0", "0", "+00:00"}, {"SYSTEM", "330", "330", "+05:30"},
		{"SYSTEM", "-180", "-180", "-03:00"}, {"SYSTEM", "60", "120", ""}, {"SYSTEM", "", "", ""},
	} {
		if got := timeZone(c[0], c[1], c[2]); got != c[3] {
			t.Errorf("%q gives %q", c, got)
		}
	}
}
