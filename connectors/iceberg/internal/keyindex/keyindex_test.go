package keyindex

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
)

func newSpace(budget int64) scratch.Space { return scratch.NewSpace(connect.NewBudget(budget), 1<<30) }

// hashOf gives neighbours the same first half, which must not pass for the same key.
func hashOf(key int) Hash {
	return Hash{HashOf(strconv.AppendInt(nil, int64(key/2), 10)).High, uint64(key)}
}

func byPlace(a, b Entry) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Row, b.Row)) }

func TestIndexFindsWhatAListHolds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		space := newSpace(rapid.SampledFrom([]int64{0, 1 << 30}).Draw(t, "budget"))
		defer space.Pool.Close()
		index := New(space)
		var model []Entry
		for file := range FileID(rapid.IntRange(1, 8).Draw(t, "files")) {
			other := New(space)
			keys := rapid.SampledFrom([]int{1, 50, 5000}).Draw(t, "keys")
			for row := range rapid.SampledFrom([]int{0, 1, 40, 300, 3000}).Draw(t, "rows") {
				e := Entry{hashOf(row % keys), file, uint32(row)}
				model = append(model, e)
				must(t, other.Add(e))
			}
			if rapid.Bool().Draw(t, "settle") {
				must(t, other.Settle())
			}
			index.Absorb(other)
			removed := FileID(rapid.IntRange(0, 12).Draw(t, "removed"))
			index.Remove(removed)
			model = slices.DeleteFunc(model, func(e Entry) bool { return e.File == removed })
			must(t, index.Trim())

			var hashes []Hash
			for _, key := range rapid.SliceOfDistinct(rapid.IntRange(0, 4000), rapid.ID).Draw(t, "sought") {
				hashes = append(hashes, hashOf(key))
			}
			slices.SortFunc(hashes, Hash.Compare)
			var got []Entry
			must(t, index.Find(hashes, func(i int, e Entry) {
				e.Hash = hashes[i]
				got = append(got, e)
			}))
			want := slices.DeleteFunc(slices.Clone(model), func(e Entry) bool { return !slices.Contains(hashes, e.Hash) })
			slices.SortFunc(got, byPlace)
			if !slices.Equal(got, want) {
				t.Fatalf("found %d entries, want %d", len(got), len(want))
			}
		}
		index.Clear()
		if space.Pool.Usage() != (spool.Usage{}) {
			t.Fatalf("a cleared index holds %+v", space.Pool.Usage())
		}
	})
}

func TestIndexStaysWithinItsSpace(t *testing.T) {
	const budget, rows = 1 << 20, 4000
	space := newSpace(budget)
	defer space.Pool.Close()
	index := New(space)
	for file := range FileID(50) {
		for row := range rows {
			must(t, index.Add(Entry{hashOf(int(file)*rows + row), file, uint32(row)}))
		}
		must(t, index.Settle())
		if space.Budget.Exceeded() || len(index.runs) > 5 {
			t.Fatalf("%d files take %d bytes in %d runs", file+1, space.Budget.Used(), len(index.runs))
		}
	}
	for file := range FileID(49) {
		index.Remove(file)
	}
	must(t, index.Settle())
	if usage := space.Pool.Usage(); usage.Disk+usage.Memory > 2*rows*EntrySize {
		t.Errorf("one file takes %+v", usage)
	}
}

func TestTextsComeBack(t *testing.T) {
	space := newSpace(0)
	defer space.Pool.Close()
	texts := NewTexts(space)
	text := func(row int) string { return fmt.Sprintf("%0*x", row%9, row*row*7919)[:row%5] + strconv.Itoa(row/3) }
	for row := range 20000 {
		must(t, texts.Append([]byte(text(row))))
	}
	for row := 19999; row >= 0; row -= 7 {
		got, err := texts.Get([]byte("x"), uint32(row))
		if string(got) != "x"+text(row) || err != nil {
			t.Fatalf("row %d has %q, want %q: %v", row, got, text(row), err)
		}
	}
	if space.Pool.Usage().Disk == 0 {
		t.Error("nothing was spilled")
	}
	texts.Free()
	if space.Budget.Used() != 0 {
		t.Errorf("%d bytes are still held", space.Budget.Used())
	}
}

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}
