package datafile

import (
	"hash/maphash"
	"slices"
)

// sampleSize is how many values of a column chunk show whether nearly all are distinct.
const sampleSize = 512

var dictionarySeed = maphash.MakeSeed()

// dictionary numbers the distinct values of a column chunk. It is a hash table without pointers, which allocates nothing for a value.
type dictionary struct {
	// values are plain, and ends says where each of them ends.
	values []byte
	ends   []int
	// slots hold an index plus one, or 0. Their number is a power of two.
	slots []int32
}

func (d *dictionary) value(index int32) []byte {
	if index == 0 {
		return d.values[:d.ends[0]]
	}
	return d.values[d.ends[index-1]:d.ends[index]]
}

// slot returns the slot that holds the value, or else the free one where it belongs.
func (d *dictionary) slot(value []byte) *int32 {
	for at := maphash.Bytes(dictionarySeed, value); ; at++ {
		slot := &d.slots[at&uint64(len(d.slots)-1)]
		if *slot == 0 || string(d.value(*slot-1)) == string(value) {
			return slot
		}
	}
}

// index adds the value if it is new.
func (d *dictionary) index(value []byte) int32 {
	if 2*len(d.ends) >= len(d.slots) {
		d.slots = make([]int32, max(64, 4*len(d.slots)))
		for i := range int32(len(d.ends)) {
			*d.slot(d.value(i)) = i + 1
		}
	}
	slot := d.slot(value)
	if *slot == 0 {
		d.values = append(d.values, value...)
		d.ends = append(d.ends, len(d.values))
		*slot = int32(len(d.ends))
	}
	return *slot - 1
}

// addPage appends the indexes of a column's open page. It gives up, and takes no more pages,
// once the dictionary passes maxSize or saves no space.
func (d *dictionary) addPage(indexes []int32, c *column, maxSize int) (_ []int32, ok bool) {
	oldCount, oldSize := len(d.ends), len(d.values)
	var value, previous []byte
	index := int32(0)
	ok = true
	for rest := c.page.values; len(rest) > 0 && ok; previous = value {
		value, rest = c.nextValue(rest)
		if string(value) != string(previous) {
			index = d.index(value)
		}
		indexes = append(indexes, index)
		ok = len(indexes) != sampleSize || len(d.ends)-oldCount < sampleSize-sampleSize/64
	}
	added := len(d.values) - oldSize
	if ok && len(d.values) <= maxSize && added+2*len(indexes) <= len(c.page.values) {
		return indexes, true
	}
	*d = dictionary{values: slices.Clone(d.values[:oldSize]), ends: slices.Clone(d.ends[:oldCount])}
	return indexes, false
}
