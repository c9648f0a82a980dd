package format

import (
	"encoding/binary"
	"hash"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"

	"github.com/millrace-cdc/millrace/connect"
)

// streamBlockSize is large enough that compressing each block on its own makes an object
// well under one percent larger.
const streamBlockSize = 1 << 20

// gzipHeader says that the content is deflated, and has no name, time or operating system.
const gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"

type compression string

const (
	uncompressed compression = "none"
	gzipped      compression = "gzip"
	zstandard    compression = "zstd"
)

// lines is a format whose object is its rows, one after another.
type lines interface {
	Extension() string
	AppendRow(dst []byte, schema *connect.Schema, v connect.Value) ([]byte, error)
}

// streamFormat compresses the object of a [lines] format as a whole, if at all.
type streamFormat struct {
	lines
	compression compression
	compressors *compressors
}

func (c *Config) newStream(l lines) Format {
	f := streamFormat{lines: l, compression: c.compression}
	switch c.compression {
	case gzipped:
		f.compressors = newDeflaters(c.level)
	case zstandard:
		f.compressors = newZstandards(c.level)
	}
	return f
}

func (f streamFormat) Extension() string {
	return f.lines.Extension() + map[compression]string{gzipped: ".gz", zstandard: ".zst"}[f.compression]
}

func (f streamFormat) NewPacker(out io.Writer, _ *connect.Schema) (Packer, error) {
	switch f.compression {
	case gzipped:
		return &gzipPacker{streamPacker: streamPacker{out, f.compressors}}, nil
	case zstandard:
		return streamPacker{out, f.compressors}, nil
	}
	return nil, nil
}

// streamPacker makes each block a frame. A zstd file may hold any number of them.
type streamPacker struct {
	out         io.Writer
	compressors *compressors
}

func (streamPacker) BlockSize() int64 { return streamBlockSize }

func (streamPacker) MemoryHeld() int64 { return 0 }

func (p streamPacker) Pack(block Block) error {
	if block.Count == 0 {
		return nil
	}
	return p.compressors.compress(p.out, block.Rows, compressor.Close)
}

// gzipPacker writes one gzip member, since some readers stop after the first. A gzip.Writer would keep its megabyte
// for as long as the object is open. Instead a flush ends each block on a byte boundary, where any pooled compressor can go on.
type gzipPacker struct {
	streamPacker
	checksum hash.Hash32
	size     uint32
}

func (p *gzipPacker) Pack(block Block) error {
	if p.checksum == nil {
		p.checksum = crc32.NewIEEE()
		if _, err := io.WriteString(p.out, gzipHeader); err != nil {
			return err
		}
	}
	rows := io.TeeReader(block.Rows, p)
	if !block.Last {
		return p.compressors.compress(p.out, rows, func(c compressor) error { return c.(*flate.Writer).Flush() })
	}
	if err := p.compressors.compress(p.out, rows, compressor.Close); err != nil {
		return err
	}
	return binary.Write(p.out, binary.LittleEndian, [2]uint32{p.checksum.Sum32(), p.size})
}

// Write adds uncompressed bytes to the checksum and the size in gzip's trailer.
func (p *gzipPacker) Write(plain []byte) (int, error) {
	p.size += uint32(len(plain))
	return p.checksum.Write(plain)
}
