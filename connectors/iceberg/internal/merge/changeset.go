package merge

import (
	"bytes"
	"encoding/binary"
	"runtime"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/keyindex"
)

// changeSet is changes that fit in memory, grouped by key. Its large slices hold no pointers, so the collector need not read them.
type changeSet struct {
	// data is the part of the batch, and extra has the keys. A span lies in one of them, as if extra followed data.
	data, extra []byte
	changes     []parsedChange
	// hashes has each key once, sorted. The places of the changes of hashes[i] are byHash[starts[i]:starts[i+1]].
	hashes []keyindex.Hash
	starts []int32
	byHash []uint32
	shards map[Shard]*shardLimits
	limits []*shardLimits
	// least has the least order of each source.
	least map[string]string
	// ofKey is reused by [changeSet.appendChanges].
	ofKey []change
}

type span struct{ start, end uint32 }

type parsedChange struct {
	// key is set only for the upserts of a table with a key.
	row, order, key span
	// rank sorts the rows of a file, and key those of equal rank. It is the start of key, or else the place in the batch.
	rank uint64
	// shard is a place in limits.
	shard    uint32
	isDelete bool
}

// parseChanges reads a part of a [Batch], and leaves out the changes that are below their floor.
func parseChanges(layout *Layout, known map[Shard]*shardState, data []byte, count int) *changeSet {
	set := &changeSet{data: data, changes: make([]parsedChange, 0, count), shards: map[Shard]*shardLimits{}, least: map[string]string{}}
	entries := make([]keyindex.Entry, 0, count)
	p := newParser(layout)
	var row, key []byte
	var shard Shard
	var limits *shardLimits
	for rest := data; len(rest) > 0; {
		c := parsedChange{isDelete: rest[0] == kindDelete, rank: uint64(len(set.changes))}
		row, rest = cutText(rest[1:])
		p.parse(row)
		if limits == nil || p.shard != shard {
			shard, limits = p.shard, set.limitsOf(p.shard, known)
		}
		order := p.order()
		if string(order) < limits.floor {
			continue
		}
		if limits.least == nil || string(order) < string(limits.least) {
			limits.least = order
		}
		c.shard = limits.place
		c.locate(len(data)-len(rest)-len(row), row, p)
		key = p.appendKey(key[:0])
		entries = append(entries, keyindex.Entry{Hash: keyindex.HashOf(key), Row: uint32(len(set.changes))})
		if !layout.isKeyless() && !c.isDelete {
			if set.extra == nil {
				set.extra = make([]byte, 0, min(count*(len(key)+1), len(data)))
			}
			c.key = set.addExtra(key)
			var start [8]byte
			copy(start[:], key)
			c.rank = binary.BigEndian.Uint64(start[:])
		}
		set.changes = append(set.changes, c)
	}
	set.group(keyindex.Sorted(entries))
	return set
}

// locate sets the spans of a row that p has parsed.
func (c *parsedChange) locate(start int, row []byte, p *parser) {
	c.row = span{uint32(start), uint32(start + len(row))}
	c.order = span{uint32(start + p.orderEnd - len(p.order())), uint32(start + p.orderEnd)}
}

func (s *changeSet) addExtra(text []byte) span {
	start := len(s.data) + len(s.extra)
	s.extra = append(s.extra, text...)
	return span{uint32(start), uint32(start + len(text))}
}

func (s *changeSet) bytes(at span) []byte {
	if size := uint32(len(s.data)); at.end > size {
		return s.extra[at.start-size : at.end-size]
	}
	return s.data[at.start:at.end]
}

// appendChanges appends the changes of hashes[key], which are valid until the next call.
func (s *changeSet) appendChanges(dst []*change, key int) []*change {
	s.ofKey = s.ofKey[:0]
	for _, place := range s.byHash[s.starts[key]:s.starts[key+1]] {
		c := &s.changes[place]
		s.ofKey = append(s.ofKey, change{order: s.bytes(c.order), shard: s.limits[c.shard], place: place, isDelete: c.isDelete})
	}
	for i := range s.ofKey {
		dst = append(dst, &s.ofKey[i])
	}
	return dst
}

// placeOf returns the place of a change with the row, which it adds if the row has another order than its own.
func (s *changeSet) placeOf(row writtenRow, layout *Layout) uint32 {
	if bytes.Equal(row.order, row.change.order) {
		return row.change.place
	}
	p, c := newParser(layout), s.changes[row.change.place]
	p.parse(s.bytes(c.row))
	altered := p.withOrder(row.order)
	p.parse(altered)
	c.locate(int(s.addExtra(altered).start), altered, p)
	s.changes = append(s.changes, c)
	return uint32(len(s.changes) - 1)
}

// Changes are visited in another order than they lie in memory. Reading a byte of several in a tight
// loop has the processor fetch them all at once, where it would otherwise wait for each in turn.
const prefetched, cacheLine = 32, 64

func (s *changeSet) prefetchOrders(firstKey int) {
	var sum byte
	for _, place := range s.byHash[s.starts[firstKey]:s.starts[min(firstKey+prefetched, len(s.hashes))]] {
		sum += s.data[s.changes[place].order.end-1]
	}
	runtime.KeepAlive(sum)
}

func (s *changeSet) prefetchRows(rows []newRow) {
	var sum byte
	for _, row := range rows[:min(prefetched, len(rows))] {
		content := s.bytes(s.changes[row.place].row)
		for at := 0; at < min(len(content), 8*cacheLine); at += cacheLine {
			sum += content[at]
		}
	}
	runtime.KeepAlive(sum)
}

func (s *changeSet) limitsOf(shard Shard, known map[Shard]*shardState) *shardLimits {
	if s.shards[shard] == nil {
		s.shards[shard] = &shardLimits{source: shard.Source, place: uint32(len(s.limits))}
		s.limits = append(s.limits, s.shards[shard])
		if state := known[shard]; state != nil {
			s.shards[shard].floor = state.Floor
		}
	}
	return s.shards[shard]
}

func (s *changeSet) group(sorted []keyindex.Entry) {
	s.hashes, s.starts, s.byHash = make([]keyindex.Hash, 0, len(sorted)), make([]int32, 0, len(sorted)+1), make([]uint32, len(sorted))
	for i, e := range sorted {
		if i == 0 || e.Hash != sorted[i-1].Hash {
			s.hashes, s.starts = append(s.hashes, e.Hash), append(s.starts, int32(i))
		}
		s.byHash[i] = e.Row
	}
	s.starts = append(s.starts, int32(len(sorted)))
	for _, limits := range s.shards {
		if least, found := s.least[limits.source]; limits.least != nil && (!found || string(limits.least) < least) {
			s.least[limits.source] = string(limits.least)
		}
	}
}
