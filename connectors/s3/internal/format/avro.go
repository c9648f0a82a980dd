package format

import (
	"io"

	"github.com/dsnet/compress/bzip2"
	"github.com/linkedin/goavro/v2"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
)

// avroBlockSize is the sync interval of Avro's own writer.
const avroBlockSize = 64000

type avroCodec string

const (
	avroNull      avroCodec = "null"
	avroDeflate   avroCodec = "deflate"
	avroSnappy    avroCodec = "snappy"
	avroBzip2     avroCodec = "bzip2"
	avroZstandard avroCodec = "zstandard"
)

// avroFormat writes object container files. A row is a datum in Avro's binary form.
type avroFormat struct {
	codec   avroCodec
	mapping avrodata.Options
	// compressors is nil unless the codec is one that goavro lacks.
	compressors *compressors
	plans       connect.PlanCache[*connect.Schema, avroPlan]
}

type avroPlan struct {
	encoder *avrodata.Encoder
	layout  *goavro.Codec // see newLayoutCodec
	header  []byte        // all but the sync marker
}

func newAvro(codec avroCodec, mapping avrodata.Options) *avroFormat {
	f := &avroFormat{codec: codec, mapping: mapping}
	switch codec {
	case avroZstandard:
		f.compressors = newZstandards(-1)
	case avroBzip2:
		f.compressors = newCompressors(func() compressor {
			writer, _ := bzip2.NewWriter(nil, &bzip2.WriterConfig{Level: bzip2.BestSpeed}) // its window of 100 kB already spans a block
			return bzip2Compressor{writer}
		})
	}
	return f
}

type bzip2Compressor struct{ *bzip2.Writer }

func (c bzip2Compressor) Reset(out io.Writer) { _ = c.Writer.Reset(out) }

func (*avroFormat) Extension() string { return ".avro" }

func (f *avroFormat) plan(schema *connect.Schema) (avroPlan, error) {
	encoder, err := avrodata.NewEncoder(schema, f.mapping)
	if err != nil {
		return avroPlan{}, err
	}
	layout, err := newLayoutCodec(encoder.Schema())
	return avroPlan{encoder, layout, avroHeader(encoder.Schema(), f.codec)}, err
}

func (f *avroFormat) AppendRow(dst []byte, schema *connect.Schema, v connect.Value) ([]byte, error) {
	plan, err := f.plans.Get(schema, f.plan)
	if err != nil {
		return dst, err
	}
	return plan.encoder.Append(dst, v)
}

func (f *avroFormat) NewPacker(out io.Writer, schema *connect.Schema) (Packer, error) {
	plan, err := f.plans.Get(schema, f.plan)
	return &avroPacker{avroPlan: plan, out: out, codec: f.codec, compressors: f.compressors}, err
}
