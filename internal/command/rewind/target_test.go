package rewind

import (
	"fmt"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

func TestTargets(t *testing.T) {
	now := time.Date(2026, 3, 1, 1, 30, 0, 0, time.UTC)
	const midnight, uuid = "2026-03-01 00:00:00 +0000 UTC  0 ", "3e11fa47-71ca-11e1-9e33-c80aa9429562"
	none := time.Time{}.String()
	for text, want := range map[string]string{
		"2026-03-01T08:00:00+08:00": midnight, " 2026-03-01 00:00z\r\n": midnight, "2026-03-01T08:00:00+0800": midnight, "90m": midnight,
		"mysql-bin.000012:4294967300": none + " mysql-bin.000012 4294967300 ",
		uuid + ":1-5":                 none + "  0 " + uuid + ":1-5", "0-1-100,1-2-7": none + "  0 0-1-100,1-2-7",
		"2026-03-01 08:00:00": "", "2026-03-01": "", "yesterday": "", "-5m": "", "": "", "binlog.000001:99999999999999999999": "",
	} {
		got := ""
		if target, err := parseTarget(text, now); err == nil {
			got = fmt.Sprintf("%s %s %d %s", target.Time.UTC(), target.File, target.Pos, target.GTIDs)
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestASinksOffsetIsToldFromOtherTargets(t *testing.T) {
	if got := parseOffset(" east.shop.orders:3:1200 "); got == nil || *got != (connect.RewindOffset{Topic: "east.shop.orders", Partition: 3, Offset: 1200}) {
		t.Errorf("got %v", got)
	}
	for _, other := range []string{"2026-03-01T08:00:00", "binlog.000012:8731", "3e11fa47-71ca-11e1-9e33-c80aa9429562:1:5", "t:0:-1"} {
		if got := parseOffset(other); got != nil {
			t.Errorf("%s gives %v", other, got)
		}
	}
}
