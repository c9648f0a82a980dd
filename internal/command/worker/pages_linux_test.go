package worker

import (
	"slices"
	"testing"
)

func TestOnlyTheProgramsUnchangedPagesAreReleased(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 7   /bin/millrace
Anonymous:             0 kB
2000-3000 r--p 00001000 fe:00 7   /bin/millrace
Anonymous:             4 kB
3000-4000 rw-p 00002000 fe:00 7   /bin/millrace
Anonymous:             0 kB
4000-5000 r-xp 00000000 fe:00 8   /lib/other
Anonymous:             0 kB
`
	if got := unchangedRanges(smaps, "/bin/millrace"); !slices.Equal(got, []addressRange{{0x1000, 0x2000}}) {
		t.Errorf("got %x", got)
	}
}
