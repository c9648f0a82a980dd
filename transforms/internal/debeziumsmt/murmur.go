package debeziumsmt

import (
	"math/bits"
)

// debeziumMurmur is the pre-release version of MurmurHash3 that Debezium uses. No Go
// library has it: its constants differ from the final ones, and it reads the
// bytes of the last block as signed.
func debeziumMurmur(data []byte) uint32 {
	const seed, blockSize = 9001, 16
	h1, h2 := uint64(0x9368e53c2f6af274^seed), uint64(0x586dcd208f7cd3fd^seed)
	c1, c2 := uint64(0x87c37b91114253d5), uint64(0x4cf5ad432745937f)
	for rest := data; len(rest) > 0; rest = rest[min(blockSize, len(rest)):] {
		var k [2]uint64
		for i, b := range rest[:min(blockSize, len(rest))] {
			word := uint64(b)
			if len(rest) < blockSize {
				word = uint64(int8(b))
			}
			k[i/8] ^= word << (i % 8 * 8)
		}
		h1 = (h1 ^ bits.RotateLeft64(k[0]*c1, 23)*c2) + h2
		h2 = (bits.RotateLeft64(h2, 41) ^ bits.RotateLeft64(k[1]*c2, 23)*c1) + h1
		h1, h2 = 3*h1+0x52dce729, 3*h2+0x38495ab5
		c1, c2 = 5*c1+0x7b7d159c, 5*c2+0x6bce6396
	}
	h2 ^= uint64(len(data))
	h1 += h2
	return uint32((avalanche(h1) + avalanche(h1+h2)) >> 32)
}

func avalanche(k uint64) uint64 {
	k = (k ^ k>>33) * 0xff51afd7ed558ccd
	k = (k ^ k>>33) * 0xc4ceb9fe1a85ec53
	return k ^ k>>33
}
