package verify

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// Each key has a history. MySQL is read somewhere in it, and the objects were first listed no later.
// A damaged key loses the change that MySQL shows, and has none after it.
func TestOnlyDamageIsADifference(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := newDigestStore()
		l.partBytes = writeBytes // so that some files are spread over smaller ones
		damaged := map[string]bool{}
		var entries []*entry
		for n := range 2000 {
			key, history := fmt.Appendf(nil, "%0200d", n), make([]entry, 1+random.IntN(6))
			read := random.IntN(len(history))
			listed := random.IntN(read + 2)
			for i := range history {
				deleted := i > 0 && !history[i-1].deleted && random.IntN(3) == 0
				history[i] = entry{origin: fromNewFile, key: key, rank: []byte{byte(i)}, deleted: deleted, digest: []byte{byte(i)}}
				if i < listed {
					history[i].origin = fromOldFile
				}
			}
			if !history[read].deleted {
				entries = append(entries, &entry{origin: fromMySQL, key: key, digest: history[read].digest})
			}
			if listed > read && random.IntN(4) == 0 {
				history, damaged[string(key)] = history[:read], true
			}
			for i := range history {
				entries = append(entries, &history[i])
				if random.IntN(4) == 0 { // A rewind lands it again.
					again := history[i]
					again.origin = fromNewFile
					entries = append(entries, &again)
				}
			}
		}
		random.Shuffle(len(entries), func(i, k int) { entries[i], entries[k] = entries[k], entries[i] })
		slices.SortStableFunc(entries, func(a, b *entry) int { return int(a.origin) - int(b.origin) })
		for _, e := range entries {
			if err := l.add(e); err != nil {
				t.Fatal(err)
			}
		}
		found := map[string]bool{}
		err := l.mismatches(t.Context(), func([]byte) tally { return &keyState{} }, func() {}, func(key []byte, _ mismatch) error {
			found[string(key)] = !found[string(key)]
			return nil
		})
		l.close()
		if err != nil || len(damaged) == 0 || !maps.Equal(found, damaged) {
			t.Fatalf("seed %d: found %d keys of %d, %v", seed, len(found), len(damaged), err)
		}
	}
}

// A content is added and removed in turn. MySQL is read somewhere in that history, and the objects were first listed no later.
func TestOnlyAWrongCountIsADifference(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		counts := []int{0}
		var history []*entry
		for i := range 1 + random.IntN(8) {
			e := &entry{origin: fromNewFile, rank: []byte{byte(i)}, deleted: counts[i] > 0 && random.IntN(2) == 0}
			history, counts = append(history, e), append(counts, counts[i]+map[bool]int{false: 1, true: -1}[e.deleted])
		}
		listed := random.IntN(len(counts))
		for _, e := range history[:listed] {
			e.origin = fromOldFile
		}
		for inMySQL := range 10 {
			var c rowCount
			for _, e := range slices.Concat(slices.Repeat([]*entry{{origin: fromMySQL}}, inMySQL), history, history[:random.IntN(len(counts))]) {
				c.add(e)
			}
			if matches := c.compare().kind == ""; matches != slices.Contains(counts[listed:], inMySQL) {
				t.Fatalf("seed %d: %d rows in MySQL against %v from %d on: %+v", seed, inMySQL, counts, listed, c.compare())
			}
		}
	}
}
