package format

import (
	"bufio"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/buildinfo"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
)

const (
	// maxDictionary is the size at which Java's writer, too, gives up a dictionary.
	maxDictionary = 1 << 20
	// columnHeld is about what a column's buffers and dictionary keep between row groups.
	columnHeld = 512 << 10
	// rowsAtOnce is how many rows go to the writer in one call.
	rowsAtOnce = 64
)

var errNoSchema = errors.New("Parquet needs a schema, and a struct for the value; use a converter that gives them, " +
	"such as JsonConverter with schemas.enable=true, or use JsonFormat")

// parquetFormat writes a row group for each block. A row is a list of leaves.
type parquetFormat struct {
	parquetConfig
	mapping avrodata.Options
	plans   connect.PlanCache[*connect.Schema, *parquetPlan]
}

func (f *parquetFormat) Extension() string { return f.infix + ".parquet" }

func (f *parquetFormat) plan(schema *connect.Schema) (*parquetPlan, error) {
	return newParquetPlan(schema, f.mapping)
}

func (f *parquetFormat) AppendRow(dst []byte, schema *connect.Schema, v connect.Value) ([]byte, error) {
	plan, err := f.plans.Get(schema, f.plan)
	if err != nil {
		return dst, err
	}
	return plan.appendRow(dst, v)
}

func (f *parquetFormat) NewPacker(out io.Writer, schema *connect.Schema) (Packer, error) {
	plan, err := f.plans.Get(schema, f.plan)
	return &parquetPacker{config: &f.parquetConfig, plan: plan, out: out}, err
}

type parquetPacker struct {
	config *parquetConfig
	plan   *parquetPlan
	out    io.Writer
	writer *parquet.GenericWriter[any] // nil until the first block, and after the last
}

func (p *parquetPacker) BlockSize() int64 { return int64(p.config.blockSize) }

func (p *parquetPacker) Held() int64 {
	if p.writer == nil {
		return 0
	}
	return int64(len(p.plan.kinds)) * columnHeld
}

func (p *parquetPacker) Pack(block Block) error {
	if p.writer == nil {
		// Version 1 pages are Java's default, and all that older readers know.
		p.writer = parquet.NewGenericWriter[any](p.out, append([]parquet.WriterOption{
			p.plan.schema, parquet.Compression(p.config.codec), parquet.DataPageVersion(1),
			parquet.PageBufferSize(p.config.pageSize), parquet.DictionaryMaxBytes(maxDictionary),
			parquet.WriteBufferSize(0), parquet.CreatedBy("millrace", buildinfo.Version, buildinfo.Commit),
			parquet.KeyValueMetadata("writer.date.proleptic", "true"), // or Hive shifts dates before 1582, as Julian ones
		}, p.plan.metadata...)...)
	}
	reader := parquetRowReader{plan: p.plan, in: bufio.NewReaderSize(block.Rows, 32<<10)}
	for left := block.Count; left > 0; left -= rowsAtOnce {
		rows, err := reader.read(int(min(left, rowsAtOnce)))
		if err != nil {
			return err
		}
		if _, err := p.writer.WriteRows(rows); err != nil {
			return err
		}
	}
	if !block.Last {
		return p.writer.Flush()
	}
	defer func() { p.writer = nil }()
	return p.writer.Close()
}
