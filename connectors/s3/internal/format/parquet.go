package format

import (
	"errors"
	"fmt"
	"io"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/parquet"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
)

// maxRowGroup bounds the bytes of rows that are turned into columns at once, in memory.
const maxRowGroup = 32 << 20

var errNoSchema = fmt.Errorf("%w, or use JsonFormat", parquet.ErrNoSchema)

type parquetConfig struct {
	options   parquet.Options
	blockSize int
}

func (c *parquetConfig) define(d *connect.ConfigDef, vendor javaconfig.Vendor) (codec *javaconfig.Deferred) {
	name := "parquet.codec"
	if vendor == javaconfig.Aliyun {
		name = "oss.parquet.compression.codec"
	}
	codec = javaconfig.DefineDeferred(d, &c.options.Codec, name, "Compression inside Parquet objects.", parquet.ParseCodec)
	codec.Default("snappy")
	if vendor == javaconfig.Confluent {
		c.blockSize = maxRowGroup
		c.options.PageSize = 64 << 10
		return codec
	}
	d.Int(&c.blockSize, "oss.parquet.block.size", "Bytes of a row group. It is kept between 1 and 32 MiB.").Default("268435456")
	d.Int(&c.options.PageSize, "oss.parquet.page.size", "Bytes of a page. It is kept between 1 KiB and 1 MiB.").Default("131072")
	d.Rule(func() {
		c.options.Codec.Extension = "" // Aliyun's names do not show the codec
		c.blockSize = min(max(c.blockSize, 1<<20), maxRowGroup)
		c.options.PageSize = min(max(c.options.PageSize, 1<<10), 1<<20)
	})
	return codec
}

// parquetFormat writes a row group for each block.
type parquetFormat struct {
	parquetConfig
	mapping avrodata.Options
	schemas connect.PlanCache[*connect.Schema, *parquet.Schema]
}

func (f *parquetFormat) Extension() string { return f.options.Codec.Extension + ".parquet" }

func (f *parquetFormat) mapSchema(schema *connect.Schema) (*parquet.Schema, error) {
	mapped, err := parquet.NewSchema(schema, f.mapping)
	switch {
	case errors.Is(err, parquet.ErrNoSchema):
		return nil, errNoSchema
	case err != nil:
		return nil, fmt.Errorf("%w, or use another format", err)
	}
	return mapped, nil
}

func (f *parquetFormat) AppendRow(dst []byte, schema *connect.Schema, v connect.Value) ([]byte, error) {
	mapped, err := f.schemas.Get(schema, f.mapSchema)
	if err != nil {
		return dst, err
	}
	return mapped.AppendRow(dst, v)
}

func (f *parquetFormat) NewPacker(out io.Writer, schema *connect.Schema) (Packer, error) {
	mapped, err := f.schemas.Get(schema, f.mapSchema)
	if err != nil {
		return nil, err
	}
	return parquetPacker{parquet.NewWriter(out, mapped, f.options), int64(f.blockSize)}, nil
}

type parquetPacker struct {
	*parquet.Writer
	blockSize int64
}

func (p parquetPacker) BlockSize() int64 { return p.blockSize }

func (p parquetPacker) Pack(block Block) error {
	err := p.WriteRowGroup(block.Rows, block.Count)
	if err != nil || !block.Last {
		return err
	}
	return p.Close()
}
