package verify

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// Each key has a history. MySQL is read somewhere in it, and the objects were first listed no later.
// A damaged key loses the change that MySQL shows, and has none after it.
func TestOnlyDamageIsADifference(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		l, err := newDigestStore()
		if err != nil {
			t.Fatal(err)
		}
		l.passBytes = 1 << 10 // several passes over each file
		damaged := map[string]bool{}
		var entries []*entry
		for n := range 2000 {
			key, history := []byte(strconv.Itoa(n)), make([]entry, 1+random.IntN(6))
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
		err = l.differences(t.Context(), func() {}, func(key []byte, _, _ *entry) error {
			found[string(key)] = !found[string(key)]
			return nil
		})
		l.close()
		if err != nil || len(damaged) == 0 || !maps.Equal(found, damaged) {
			t.Fatalf("seed %d: found %d keys of %d, %v", seed, len(found), len(damaged), err)
		}
	}
}
