package position

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// TestMariaDBPositionsAreInBinlogOrder mixes a primary's transactions with those that its replicas write themselves.
func TestMariaDBPositionsAreInBinlogOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var state GTIDSet
		var log []GTID
		var positions []GTIDSet
		var numbers [3]uint64
		for i := range 30 {
			server := random.IntN(len(numbers))
			if i < len(numbers) {
				server = i
			}
			numbers[server] += 1 + random.Uint64N(uint64(1+5*server))
			log = append(log, GTID{"0", uint32(server), numbers[server]})
			state.Add(log[i])
			positions = append(positions, state.Clone())
		}
		for i := len(numbers); i < len(log); i++ {
			var listed []string
			for _, g := range positions[i].Servers() {
				listed = append(listed, g.String())
			}
			here, err := ParseGTIDState(strings.Join(listed, ","))
			if err != nil || here.String() != log[i].String() {
				t.Fatalf("%v was read as %s: %v", listed, here, err)
			}
			for k, g := range log {
				stored, _ := ParseGTIDSet(g.String())
				if here.Has(g) != (k <= i) || here.Contains(stored) != (k <= i) || stored.Contains(here) != (k >= i) {
					t.Fatalf("in %v, positions %d and %d are out of order", log, i, k)
				}
			}
		}
	}
}
