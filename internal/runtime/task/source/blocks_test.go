package source

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestStoredBytesStayAsWrittenUntilReleased(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	size := func() int { return 1 + random.IntN(1<<random.IntN(18)) }
	var (
		stores      [3]blockStore
		kept, wants [3][][]byte
	)
	for step := range 3000 {
		i := random.IntN(len(stores))
		s, want := &stores[i], bytes.Repeat([]byte{byte(step)}, size())
		s.reserve(size()) // a guess, right or wrong
		kept[i], wants[i] = append(kept[i], s.keep(append(s.free, want...))), append(wants[i], want)
		if random.IntN(20) > 0 {
			continue
		}
		got := bytes.Join(kept[i], nil)
		if !bytes.Equal(got, bytes.Join(wants[i], nil)) || s.used != len(got) || s.held < s.used {
			t.Fatalf("step %d: the bytes have changed, or %d used and %d held is wrong for %d", step, s.used, s.held, len(got))
		}
		s.release()
		kept[i], wants[i] = nil, nil
	}
}
