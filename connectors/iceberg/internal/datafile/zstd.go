package datafile

import (
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// zstdWindow is about a page. With its default, each of parquet-go's encoders takes 16 MiB, and again after every idle spell.
const zstdWindow = 512 << 10

// zstdCodecs are by level. They are shared, since each keeps a pool of encoders.
var zstdCodecs = [...]zstdCodec{
	zstd.SpeedFastest: {level: zstd.SpeedFastest}, zstd.SpeedDefault: {level: zstd.SpeedDefault},
	zstd.SpeedBetterCompression: {level: zstd.SpeedBetterCompression}, zstd.SpeedBestCompression: {level: zstd.SpeedBestCompression},
}

type zstdCodec struct {
	level    zstd.EncoderLevel
	encoders sync.Pool
}

func (*zstdCodec) String() string { return "ZSTD" }

func (*zstdCodec) CompressionCodec() format.CompressionCodec { return format.Zstd }

func (*zstdCodec) Decode(dst, src []byte) ([]byte, error) { return parquet.Zstd.Decode(dst, src) }

func (c *zstdCodec) Encode(dst, src []byte) (_ []byte, err error) {
	encoder, ok := c.encoders.Get().(*zstd.Encoder)
	if !ok {
		encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(c.level), zstd.WithWindowSize(zstdWindow),
			zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false),
			zstd.WithAllLitEntropyCompression(true)) // Without it, a page of times that never repeat stays as it is.
		if err != nil {
			return nil, err
		}
	}
	defer c.encoders.Put(encoder)
	return encoder.EncodeAll(src, dst[:0]), nil
}
