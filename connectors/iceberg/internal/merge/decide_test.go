package merge

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestEqualRowsDoNotDependOnTheOrderOfArrival(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var changes []*change
		var want [][]byte
		limits := &shardLimits{}
		for i, isDelete := range rapid.SliceOfN(rapid.Bool(), 1, 12).Draw(t, "deletes") {
			c := &change{order: []byte(orderText(i)), shard: limits, isDelete: isDelete && len(want) > 0}
			if c.isDelete {
				want = want[:len(want)-1]
			} else {
				want = append(want, c.order)
			}
			changes = append(changes, c)
		}
		replayed := rapid.SliceOf(rapid.SampledFrom(changes)).Draw(t, "replayed")
		var h keyHistory
		for h.changes = range slices.Chunk(rapid.Permutation(append(changes, replayed...)).Draw(t, "arrival"), rapid.IntRange(1, 4).Draw(t, "batch")) {
			var d decision
			decideByCount(&h, &d)
			for _, place := range d.remove {
				h.stored[place] = nil
			}
			h.stored = slices.DeleteFunc(h.stored, func(order []byte) bool { return order == nil })
			for _, row := range d.write {
				h.stored = append(h.stored, row.order)
			}
			h.remembered = append(h.remembered, d.remember...)
		}
		slices.SortFunc(h.stored, bytes.Compare)
		if !slices.EqualFunc(h.stored, want, bytes.Equal) {
			t.Fatalf("the rows %q remain, want %q", h.stored, want)
		}
	})
}

func TestAnUpsertOutranksTheDeleteOfTheSameUpdate(t *testing.T) {
	order := []byte(orderText(1))
	upsert, removal := &change{order: order, shard: &shardLimits{}}, &change{order: order, shard: &shardLimits{}, isDelete: true}
	var d decision
	decideByKey(&keyHistory{changes: []*change{removal, upsert}}, &d)
	decideByKey(&keyHistory{changes: []*change{upsert}, remembered: []rememberedDelete{{order: order}}}, &d)
	decideByKey(&keyHistory{changes: []*change{removal}, stored: [][]byte{order}}, &d)
	if len(d.write) != 2 || len(d.remove)+len(d.remember) != 0 {
		t.Errorf("got %+v", d)
	}
}
