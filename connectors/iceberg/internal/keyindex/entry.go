// Package keyindex finds the rows of a table by the hashes of their keys. It is a cache, which its owner fills from the
// table's files. Its entries lie in a few sorted runs, in memory while the budget has room and otherwise in the spill file.
package keyindex

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"slices"
)

// Hash is the first 128 bits of a key's SHA-256. Nobody can find two keys with the same one by chance,
// and to find a pair on purpose takes 2^64 tries. So a hash stands for its key.
type Hash struct{ High, Low uint64 }

// HashSize is the length of what [Hash.Append] writes.
const HashSize = 16

// HashOf returns the hash of a key.
func HashOf(key []byte) Hash {
	sum := sha256.Sum256(key)
	return ReadHash(sum[:])
}

// ReadHash reads what [Hash.Append] has written.
func ReadHash(b []byte) Hash {
	return Hash{binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[8:])}
}

// Append appends the hash's bytes.
func (h Hash) Append(dst []byte) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, h.High), h.Low)
}

// Compare orders hashes as [Index.Find] needs them.
func (h Hash) Compare(other Hash) int {
	if h.High != other.High {
		return cmp.Compare(h.High, other.High)
	}
	return cmp.Compare(h.Low, other.Low)
}

// Entry says that a row of a file has a key.
type Entry struct {
	Hash Hash
	File FileID
	Row  uint32
}

// FileID is a file's number in one [Index].
type FileID uint32

// EntrySize is the space that an entry takes.
const EntrySize = HashSize + 8

func (e Entry) append(dst []byte) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(e.Hash.Append(dst), uint32(e.File)), e.Row)
}

func readEntry(b []byte) Entry {
	return Entry{ReadHash(b), FileID(binary.LittleEndian.Uint32(b[HashSize:])), binary.LittleEndian.Uint32(b[HashSize+4:])}
}

// Sorted returns a copy of entries in the order of their hashes. Hashes are spread evenly,
// so one counting pass over their first bits leaves only a few entries to compare.
func Sorted(entries []Entry) []Entry {
	width := bits.Len(uint(len(entries)))
	ends := make([]uint32, 1<<width)
	for _, e := range entries {
		ends[e.Hash.High>>(64-width)]++
	}
	var total uint32
	for bucket, count := range ends {
		ends[bucket] = total
		total += count
	}
	sorted := make([]Entry, len(entries))
	for _, e := range entries {
		next := &ends[e.Hash.High>>(64-width)]
		sorted[*next] = e
		*next++
	}
	var start uint32
	for _, end := range ends {
		if end-start > 1 {
			slices.SortFunc(sorted[start:end], func(a, b Entry) int { return a.Hash.Compare(b.Hash) })
		}
		start = end
	}
	return sorted
}
