package format

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/snappy"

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
	codec       avroCodec
	mapping     avrodata.Options
	compressors *compressors
	plans       connect.PlanCache[*connect.Schema, avroPlan]
}

type avroPlan struct {
	encoder *avrodata.Encoder
	header  []byte // all but the sync marker
}

func newAvro(codec avroCodec, mapping avrodata.Options) *avroFormat {
	f := &avroFormat{codec: codec, mapping: mapping}
	switch codec {
	case avroDeflate:
		f.compressors = newDeflaters(-1)
	case avroZstandard:
		f.compressors = newZstandards(-1)
	case avroBzip2:
		f.compressors = newCompressors(func() compressor {
			writer, _ := bzip2.NewWriter(nil, &bzip2.WriterConfig{Level: bzip2.BestSpeed}) // that level spans a block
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
	// Without writer.proleptic, Hive takes dates before 1582 for Julian ones and shifts them.
	metadata := []string{"avro.schema", encoder.Schema(), "avro.codec", string(f.codec), "writer.proleptic", "true"}
	header := binary.AppendVarint([]byte("Obj\x01"), int64(len(metadata)/2))
	for _, text := range metadata {
		header = append(binary.AppendVarint(header, int64(len(text))), text...)
	}
	return avroPlan{encoder, append(header, 0)}, nil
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
	return &avroPacker{out: out, codec: f.codec, compressors: f.compressors, header: plan.header}, err
}

type avroPacker struct {
	out         io.Writer
	codec       avroCodec
	compressors *compressors
	header      []byte // nil once written
	sync        [16]byte
}

func (*avroPacker) BlockSize() int64 { return avroBlockSize }

func (*avroPacker) MemoryHeld() int64 { return 0 }

func (p *avroPacker) Pack(block Block) error {
	if block.Count == 0 {
		return nil
	}
	data, err := p.compress(block.Rows)
	if err != nil {
		return err
	}
	var lead []byte
	if p.header != nil {
		// The marker is as good as random, yet the same records give the same bytes, by which the sink knows them again.
		sum := sha256.Sum256(data)
		copy(p.sync[:], sum[:])
		lead, p.header = append(append(lead, p.header...), p.sync[:]...), nil
	}
	lead = binary.AppendVarint(binary.AppendVarint(lead, block.Count), int64(len(data)))
	for _, piece := range [][]byte{lead, data, p.sync[:]} {
		if _, err := p.out.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

func (p *avroPacker) compress(rows io.Reader) ([]byte, error) {
	if p.compressors != nil {
		var packed bytes.Buffer
		err := p.compressors.compress(&packed, rows, compressor.Close)
		return packed.Bytes(), err
	}
	plain, err := io.ReadAll(rows)
	if p.codec == avroSnappy {
		return binary.BigEndian.AppendUint32(snappy.Encode(nil, plain), crc32.ChecksumIEEE(plain)), err
	}
	return plain, err
}
