package format

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/lz4"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
)

// maxRowGroup bounds the rows that are turned into columns at once, in memory.
const maxRowGroup = 32 << 20

type parquetConfig struct {
	parquetCodec
	blockSize, pageSize int
}

type parquetCodec struct {
	codec compress.Codec
	infix string
}

func (c *parquetConfig) define(d *connect.ConfigDef, vendor javaconfig.Vendor) (codec *javaconfig.Deferred) {
	name := "parquet.codec"
	if vendor == javaconfig.Aliyun {
		name = "oss.parquet.compression.codec"
	}
	codec = javaconfig.DefineDeferred(d, &c.parquetCodec, name, "Compression inside Parquet objects.", parseParquetCodec)
	codec.Default("snappy")
	if vendor == javaconfig.Confluent {
		c.blockSize, c.pageSize = maxRowGroup, 64<<10
		return codec
	}
	d.Int(&c.blockSize, "oss.parquet.block.size", "Bytes of a row group. It is kept between 1 and 32 MiB.").Default("268435456")
	d.Int(&c.pageSize, "oss.parquet.page.size", "Bytes of a page. It is kept between 1 KiB and 1 MiB.").Default("131072")
	d.Rule(func() {
		c.infix, c.blockSize, c.pageSize = "", min(max(c.blockSize, 1<<20), maxRowGroup), min(max(c.pageSize, 1<<10), 1<<20)
	})
	return codec
}

func parseParquetCodec(text string) (parquetCodec, error) {
	switch strings.ToLower(text) {
	case "none", "uncompressed":
		return parquetCodec{&parquet.Uncompressed, ""}, nil
	case "snappy":
		return parquetCodec{&parquet.Snappy, ".snappy"}, nil
	case "gzip":
		return parquetCodec{&parquet.Gzip, ".gz"}, nil
	case "zstd":
		return parquetCodec{&parquet.Zstd, ".zstd"}, nil
	case "brotli":
		return parquetCodec{&parquet.Brotli, ".br"}, nil
	case "lz4":
		return parquetCodec{hadoopLZ4{&lz4.Codec{Level: lz4.Fastest}}, ".lz4hadoop"}, nil
	case "lz4_raw":
		return parquetCodec{&lz4.Codec{Level: lz4.Fastest}, ".lz4raw"}, nil
	}
	return parquetCodec{}, errors.New("not supported by Millrace; expected none, snappy, gzip, zstd, brotli, lz4 or lz4_raw")
}

// hadoopLZ4 is LZ4 in Hadoop's frames, each led by its plain and its packed size.
type hadoopLZ4 struct{ raw *lz4.Codec }

// hadoopFrame fits Hadoop's buffer of 256 KiB even if it does not compress.
const hadoopFrame = 128 << 10

func (hadoopLZ4) String() string { return "LZ4" }

func (hadoopLZ4) CompressionCodec() parquetformat.CompressionCodec { return parquetformat.Lz4 }

func (c hadoopLZ4) Encode(dst, src []byte) (_ []byte, err error) {
	var packed []byte
	dst = dst[:0]
	for plain := range slices.Chunk(src, hadoopFrame) {
		if packed, err = c.raw.Encode(packed, plain); err != nil {
			return dst, err
		}
		dst = binary.BigEndian.AppendUint32(dst, uint32(len(plain)))
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(packed))), packed...)
	}
	return dst, nil
}

func (hadoopLZ4) Decode(dst, _ []byte) ([]byte, error) { return dst, errors.ErrUnsupported }
