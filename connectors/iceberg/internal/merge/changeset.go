package merge

import (
	"encoding/binary"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/keyindex"
)

// changeSet is changes that fit in memory, grouped by key.
type changeSet struct {
	changes []change
	// hashes has each key once, sorted. The changes of hashes[i] are byHash[starts[i]:starts[i+1]].
	hashes []keyindex.Hash
	starts []int32
	byHash []*change
	shards map[Shard]*shardLimits
	// least has the least order of each source.
	least map[string]string
}

// parseChanges reads a part of a [Batch], and leaves out the changes that are below their floor.
func parseChanges(layout *Layout, known map[Shard]*shardState, data []byte, count int) *changeSet {
	set := &changeSet{changes: make([]change, 0, count), shards: map[Shard]*shardLimits{}, least: map[string]string{}}
	entries := make([]keyindex.Entry, 0, count)
	p := newParser(layout)
	var keys, key []byte
	var shard Shard
	var limits *shardLimits
	for len(data) > 0 {
		c := change{isDelete: data[0] == kindDelete, rank: uint64(len(set.changes))}
		c.row, data = cutText(data[1:])
		p.parse(c.row)
		if limits == nil || p.shard != shard {
			shard, limits = p.shard, set.limitsOf(p.shard, known)
		}
		c.shard, c.order = limits, p.order()
		if string(c.order) < limits.floor {
			continue
		}
		if limits.least == nil || string(c.order) < string(limits.least) {
			limits.least = c.order
		}
		key = p.appendKey(key[:0])
		entries = append(entries, keyindex.Entry{Hash: keyindex.HashOf(key), Row: uint32(len(set.changes))})
		if !layout.isKeyless() && !c.isDelete {
			keys, c.key = appendStable(keys, key)
			var start [8]byte
			copy(start[:], key)
			c.rank = binary.BigEndian.Uint64(start[:])
		}
		set.changes = append(set.changes, c)
	}
	set.group(keyindex.Sorted(entries))
	return set
}

// appendStable copies text into a block of memory, and starts another block rather than move what is in this one.
func appendStable(block, text []byte) (_, copied []byte) {
	if len(block)+len(text) > cap(block) {
		block = make([]byte, 0, min(2*cap(block), 1<<20)+len(text))
	}
	block = append(block, text...)
	return block, block[len(block)-len(text):]
}

func (s *changeSet) limitsOf(shard Shard, known map[Shard]*shardState) *shardLimits {
	if s.shards[shard] == nil {
		s.shards[shard] = &shardLimits{source: shard.Source}
		if state := known[shard]; state != nil {
			s.shards[shard].floor = state.Floor
		}
	}
	return s.shards[shard]
}

func (s *changeSet) group(sorted []keyindex.Entry) {
	s.hashes, s.starts, s.byHash = make([]keyindex.Hash, 0, len(sorted)), make([]int32, 0, len(sorted)+1), make([]*change, len(sorted))
	for i, e := range sorted {
		if i == 0 || e.Hash != sorted[i-1].Hash {
			s.hashes, s.starts = append(s.hashes, e.Hash), append(s.starts, int32(i))
		}
		s.byHash[i] = &s.changes[e.Row]
	}
	s.starts = append(s.starts, int32(len(sorted)))
	for _, limits := range s.shards {
		if least, found := s.least[limits.source]; limits.least != nil && (!found || string(limits.least) < least) {
			s.least[limits.source] = string(limits.least)
		}
	}
}
