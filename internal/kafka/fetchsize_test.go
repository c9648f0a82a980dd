package kafka

import (
	"testing"
)

func TestFetchSizeGrowsOnlyBehindABacklog(t *testing.T) {
	config := &ConsumerConfig{FetchMinBytes: 1, FetchMaxBytes: 1 << 20}
	size := newFetchSize(config)
	for _, step := range []struct {
		end  int64
		want int
	}{{1, config.FetchMaxBytes / 16}, {2, config.FetchMaxBytes}} {
		for range 10 {
			size.adjust([]Fetched{{Records: []*Record{{}}, Next: 1, End: step.end}})
		}
		if size.bytes != step.want {
			t.Errorf("got %d bytes, want %d", size.bytes, step.want)
		}
	}
}
