package parquet

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/lz4"
	parquetformat "github.com/parquet-go/parquet-go/format"
	lz4block "github.com/pierrec/lz4/v4"
)

// Codec is a compression of pages. Get one from [ParseCodec].
type Codec struct {
	codec compress.Codec
	// Extension is what Java's writers put before .parquet in a file's name, such as .snappy.
	Extension string
}

// Pages returns the codec in parquet-go's form.
func (c Codec) Pages() compress.Codec { return c.codec }

// ParseCodec takes the names of Java's writers, in any letter case.
func ParseCodec(name string) (Codec, error) {
	switch strings.ToLower(name) {
	case "none", "uncompressed":
		return Codec{&parquet.Uncompressed, ""}, nil
	case "snappy":
		return Codec{&parquet.Snappy, ".snappy"}, nil
	case "gzip":
		return Codec{&parquet.Gzip, ".gz"}, nil
	case "zstd":
		return Codec{&parquet.Zstd, ".zstd"}, nil
	case "brotli":
		return Codec{&parquet.Brotli, ".br"}, nil
	case "lz4":
		return Codec{hadoopLZ4{&lz4.Codec{Level: lz4.Fastest}}, ".lz4hadoop"}, nil
	case "lz4_raw":
		return Codec{&lz4.Codec{Level: lz4.Fastest}, ".lz4raw"}, nil
	}
	return Codec{}, errors.New("not supported by Millrace; expected none, snappy, gzip, zstd, brotli, lz4 or lz4_raw")
}

// hadoopLZ4 is LZ4 in Hadoop's frames, which parquet-go lacks. Each frame starts with its plain and its compressed size.
type hadoopLZ4 struct{ raw *lz4.Codec }

// hadoopFrame fits Hadoop's buffer of 256 KiB even if it does not compress.
const hadoopFrame = 128 << 10

func (hadoopLZ4) String() string { return "LZ4" }

func (hadoopLZ4) CompressionCodec() parquetformat.CompressionCodec { return parquetformat.Lz4 }

func (c hadoopLZ4) Encode(dst, src []byte) (_ []byte, err error) {
	var compressed []byte
	dst = dst[:0]
	for plain := range slices.Chunk(src, hadoopFrame) {
		compressed, err = c.raw.Encode(compressed, plain)
		if err != nil {
			return dst, err
		}
		dst = binary.BigEndian.AppendUint32(dst, uint32(len(plain)))
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(compressed))), compressed...)
	}
	return dst, nil
}

// maxLZ4Ratio is more than LZ4 can compress anything.
const maxLZ4Ratio = 256

var errBrokenFrame = errors.New("a page is not in Hadoop's frames")

// Decode also takes a frame that Hadoop has compressed in several pieces, each after its own size.
func (hadoopLZ4) Decode(dst, src []byte) ([]byte, error) {
	nextSize := func() int {
		if len(src) < 4 {
			return -1
		}
		size := binary.BigEndian.Uint32(src)
		src = src[4:]
		return int(size)
	}
	for dst = dst[:0]; len(src) > 0; {
		plain := nextSize()
		if plain < 0 || plain > maxLZ4Ratio*len(src) {
			return dst, errBrokenFrame
		}
		end := len(dst) + plain
		for dst = slices.Grow(dst, plain); len(dst) < end; {
			compressed := nextSize()
			if compressed <= 0 || compressed > len(src) {
				return dst, errBrokenFrame
			}
			n, err := lz4block.UncompressBlock(src[:compressed], dst[len(dst):end])
			if err != nil {
				return dst, err
			}
			dst, src = dst[:len(dst)+n], src[compressed:]
		}
	}
	return dst, nil
}
