package source

import (
	"math/bits"
	"sync"
)

// Blocks come in powers of two, from 32 KiB to 8 MiB.
const (
	smallestBlockBits = 15
	largestBlockBits  = 23
)

var blockPools [largestBlockBits - smallestBlockBits + 1]sync.Pool

// blockStore holds a batch's encoded bytes in pooled blocks. One growing buffer
// would leave several times its size in garbage, and keep that size for ever.
type blockStore struct {
	blocks []*[]byte
	// free is empty, and its capacity is the rest of the latest block.
	free []byte
	// used counts the bytes that were written, and held the memory that they tie up.
	used, held int
}

// reserve takes a new block unless size bytes and a few more fit in free. A size beyond the largest block is ignored.
func (s *blockStore) reserve(size int) {
	size += size/32 + 32
	class := max(bits.Len(uint(size-1)), smallestBlockBits)
	if size <= cap(s.free) || class > largestBlockBits {
		return
	}
	block, ok := blockPools[class-smallestBlockBits].Get().(*[]byte)
	if !ok {
		block = new(make([]byte, 0, 1<<class))
	}
	s.blocks = append(s.blocks, block)
	s.free = *block
	s.held += cap(*block)
}

// keep accounts for written, which is the result of appending at least one byte to free.
// If those bytes did not fit, append has put them in memory of their own.
func (s *blockStore) keep(written []byte) []byte {
	s.used += len(written)
	if cap(s.free) > 0 && &written[0] == &s.free[:1][0] {
		s.free = s.free[len(written):len(written)]
	} else {
		s.held += cap(written)
	}
	return written[:len(written):len(written)]
}

// release returns the blocks to their pools. Nothing may read the bytes afterwards.
func (s *blockStore) release() {
	for _, block := range s.blocks {
		blockPools[bits.TrailingZeros(uint(cap(*block)))-smallestBlockBits].Put(block)
	}
	clear(s.blocks)
	*s = blockStore{blocks: s.blocks[:0]}
}
