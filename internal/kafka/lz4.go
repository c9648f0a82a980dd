package kafka

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The limits of LZ4's block format.
const (
	lz4MinMatch    = 4
	lz4MaxDistance = 1<<16 - 1
	// A block ends in literals, and its last match starts some way before its end.
	lz4LastLiterals, lz4LastMatch = 5, 12
)

const (
	// lz4Header opens a frame of independent blocks of up to lz4BlockSize, with no checksums: a batch has its own.
	lz4Header    = "\x04\x22\x4d\x18\x60\x50\xfb"
	lz4BlockSize = 256 << 10
	// lz4Stored marks the size of a block that is not compressed.
	lz4Stored = 1 << 31

	lz4TableBits = 12
	// lz4Slack is how far a copy of fixed size may pass the end of what it copies.
	lz4Slack = 16
)

// lz4Compressor is for records, which repeat long runs of the record before. It looks only for matches of eight bytes
// or more, and so takes far less CPU than the library's compressor, which also keeps 8 MiB for each broker.
type lz4Compressor struct{}

// Compress implements [kgo.Compressor].
func (lz4Compressor) Compress(buffer *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	// At worst, a run of literals takes one more byte for each 255, and a block some for its size and last token.
	buffer.Grow(len(lz4Header) + len(src) + len(src)/128 + 4*lz4Slack)
	dst := append(buffer.AvailableBuffer(), lz4Header...)
	for block := range slices.Chunk(src, lz4BlockSize) {
		room := dst[len(dst)+4 : cap(dst)]
		size := compressLZ4Block(room, block)
		label := uint32(size)
		if size >= len(block) {
			size = copy(room, block)
			label = uint32(size) | lz4Stored
		}
		dst = binary.LittleEndian.AppendUint32(dst, label)
		dst = dst[:len(dst)+size]
	}
	return binary.LittleEndian.AppendUint32(dst, 0), kgo.CodecLz4
}

// compressLZ4Block returns how much of dst it has filled.
func compressLZ4Block(dst, src []byte) int {
	// latest holds where eight bytes of each hash were last seen.
	var latest [1 << lz4TableBits]uint32
	written, literals := 0, 0
	for at, last := 1, len(src)-lz4LastMatch-lz4Slack; at < last; {
		word := wordAt(src, at)
		slot := &latest[word*0x9E3779B185EBCA87>>(64-lz4TableBits)]
		earlier := int(*slot)
		*slot = uint32(at)
		distance := at - earlier
		if wordAt(src, earlier) != word || distance > lz4MaxDistance {
			at += 2 + (at-literals)>>5 // What is passed over is found backwards. Noise is crossed ever faster.
			continue
		}
		end := matchEnd(src[:len(src)-lz4LastLiterals], at+8, distance)
		for at > literals && at > distance && src[at-1] == src[at-1-distance] {
			at--
		}
		count, extra := at-literals, end-at-lz4MinMatch
		dst[written] = byte(min(count, 15)<<4 | min(extra, 15))
		written++
		if count < 15 {
			*(*[lz4Slack]byte)(dst[written:]) = [lz4Slack]byte(src[literals:])
		} else {
			written = putLZ4Length(dst, written, count)
			copy(dst[written:], src[literals:at])
		}
		binary.LittleEndian.PutUint16(dst[written+count:], uint16(distance))
		written = putLZ4Length(dst, written+count+2, extra)
		at, literals = end, end
	}
	count := len(src) - literals
	dst[written] = byte(min(count, 15) << 4)
	written = putLZ4Length(dst, written+1, count)
	return written + copy(dst[written:written+count], src[literals:])
}

func wordAt(b []byte, at int) uint64 { return binary.LittleEndian.Uint64(b[at : at+8]) }

// matchEnd returns about where, from at on, src stops repeating what lies distance before. It may stop short near the end.
func matchEnd(src []byte, at, distance int) int {
	const long = 128
	for leap := at + long; at+8 <= len(src); at += 8 {
		if differing := wordAt(src, at) ^ wordAt(src, at-distance); differing != 0 {
			return at + bits.TrailingZeros64(differing)>>3
		}
		for at == leap && at+8+long <= len(src) && bytes.Equal(src[at+8:][:long], src[at+8-distance:][:long]) {
			at, leap = at+long, leap+long
		}
	}
	return at
}

// putLZ4Length writes the part of a length that its token's four bits cannot hold.
func putLZ4Length(dst []byte, at, length int) int {
	for length -= 15; length >= 0; length -= 255 {
		dst[at] = byte(min(length, 255))
		at++
	}
	return at
}
