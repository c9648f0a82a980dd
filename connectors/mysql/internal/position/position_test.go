package position

import (
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

const uuidA, uuidB = "3e11fa47-71ca-11e1-9e33-c80aa9429562", "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"

func TestGTIDSetsBehaveAsSets(t *testing.T) {
	const highest = 12
	sources, random := []string{uuidA, uuidA + ":tag", uuidB}, rand.New(rand.NewPCG(1, 2))
	draw := func() (set GTIDSet, members map[GTID]bool) {
		members = map[GTID]bool{}
		for range random.IntN(30) {
			g := GTID{Source: sources[random.IntN(len(sources))], Number: 1 + random.Uint64N(highest)}
			set.Add(g)
			members[g] = true
		}
		return set, members
	}
	for range 500 {
		a, inA := draw()
		b, inB := draw()
		union, rest := a.Union(b), a.Minus(b)
		reread, err := ParseGTIDSet(strings.ToUpper(strings.ReplaceAll(a.String(), ",", ",\r\n")))
		if err != nil || reread.String() != a.String() || a.Count() != uint64(len(inA)) {
			t.Fatalf("%s has %d members, and was read back as %s: %v", a, a.Count(), reread, err)
		}
		for _, source := range sources {
			for n := range uint64(highest + 2) {
				g := GTID{Source: source, Number: n}
				if a.Has(g) != inA[g] || union.Has(g) != (inA[g] || inB[g]) || rest.Has(g) != (inA[g] && !inB[g]) {
					t.Fatalf("%s and %s give the union %s and the rest %s, which is wrong for %s", a, b, union, rest, g)
				}
			}
		}
	}
}

func TestMariaDBKeepsEachDomainsLatest(t *testing.T) {
	if set, err := ParseGTIDSet("0-2-9, 0-1-5,7-1-1"); err != nil || set.String() != "0-2-9,7-1-1" {
		t.Errorf("got %s and %v", set, err)
	}
}

func TestChecksumShowsWhatWasEdited(t *testing.T) {
	gtids, err := ParseGTIDSet(uuidA + ":1-5")
	if err != nil {
		t.Fatal(err)
	}
	written := Position{File: "binlog.000002", Pos: 1 << 33, GTIDs: gtids, Event: 2}.OffsetWithChecksum(9)
	for _, c := range []struct {
		edits        connect.SourceOffset
		place, gtids bool
	}{
		{nil, false, false},
		{connect.SourceOffset{"pos": "8589934592 ", "gtids": strings.ToUpper(uuidA) + ":1-5\r\n"}, false, false},
		{connect.SourceOffset{"pos": float64(157)}, true, false},
		{connect.SourceOffset{"file": "binlog.000001"}, true, false},
		{connect.SourceOffset{"gtids": uuidA + ":1-4"}, false, true},
	} {
		offset := maps.Clone(written)
		maps.Copy(offset, c.edits)
		if s, err := Parse(offset); err != nil || s.ServerID != 9 || s.PlaceEdited != c.place || s.GTIDsEdited != c.gtids {
			t.Errorf("%v: got %#v and %v", c.edits, s, err)
		}
	}
}

func TestBadOffsetsAreExplained(t *testing.T) {
	for want, offset := range map[string]connect.SourceOffset{
		`needs "file" and "pos", or "gtids"`: {"ts_sec": int64(1)},
		`"file" needs a "pos"`:               {"file": "binlog.000001"},
		`"pos" must be a whole number`:       {"file": "binlog.000001", "pos": -1.5},
		`"file" must be a string`:            {"file": int64(1), "pos": int64(4)},
		`"GTID" must be spelled "gtids"`:     {"file": "binlog.000001", "pos": int64(4), "GTID": uuidA + ":1"},
		"neither UUID:FIRST-LAST":            {"gtids": uuidA + ":5-1"},
	} {
		if _, err := Parse(offset); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %s", offset, err, want)
		}
	}
}

func TestFilesAreOrderedByNumber(t *testing.T) {
	p := Position{File: "binlog.999999", Pos: 500}
	if !p.Precedes("binlog.1000000", 4) || !p.Precedes(p.File, 501) || p.Precedes(p.File, 500) || p.Precedes("binlog.999998", 900) {
		t.Error("positions are out of order")
	}
}
