package format

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/linkedin/goavro/v2"

	"github.com/millrace-cdc/millrace/connect"
)

func avroWith(t testing.TB, codec string) Format {
	return views(t, connect.Props{"format.class": "AvroFormat", "avro.codec": codec})[0].Format
}

func appendRows(t testing.TB, f Format, schema *connect.Schema, values ...connect.Value) (rows []byte) {
	for _, v := range values {
		var err error
		rows, err = f.AppendRow(rows, schema, v)
		if err != nil {
			t.Fatal(err)
		}
	}
	return rows
}

func randomRows(count int) (*connect.Schema, []connect.Value) {
	g := generator{random: rand.New(rand.NewPCG(1, 0))}
	schema := g.structSchema(3)
	rows := make([]connect.Value, count)
	for i := range rows {
		rows[i] = g.value(schema)
	}
	return schema, rows
}

func TestTheSameRecordsGiveTheSameAvroBytes(t *testing.T) {
	schema, rows := randomRows(20)
	for _, codec := range []string{"null", "deflate", "snappy", "bzip2", "zstandard"} {
		first := encode(t, avroWith(t, codec), 10, schema, rows...)
		for range 8 {
			if !bytes.Equal(encode(t, avroWith(t, codec), 10, schema, rows...), first) {
				t.Fatalf("%s gave other bytes for the same records", codec)
			}
		}
	}
}

// BenchmarkAvroContainer writes a block of 500 rows, with the sink's code and with goavro's.
// The sink encodes the rows too, whereas goavro is given them in its own form for free.
func BenchmarkAvroContainer(b *testing.B) {
	schema, values := randomRows(500)
	for _, codec := range []string{"null", "deflate", "snappy"} {
		f := avroWith(b, codec)
		b.Run(codec+"/own", func(b *testing.B) {
			packer, err := f.NewPacker(io.Discard, schema)
			for err == nil && b.Loop() {
				err = packer.Pack(Block{Rows: bytes.NewReader(appendRows(b, f, schema, values...)), Count: int64(len(values))})
			}
			if err != nil {
				b.Fatal(err)
			}
		})
		b.Run(codec+"/goavro", func(b *testing.B) {
			reader, err := goavro.NewOCFReader(bytes.NewReader(encode(b, f, len(values), schema, values...)))
			if err != nil {
				b.Fatal(err)
			}
			var rows []any
			for err == nil && reader.Scan() {
				var row any
				row, err = reader.Read()
				rows = append(rows, row)
			}
			writer, writerErr := goavro.NewOCFWriter(goavro.OCFConfig{W: io.Discard, Codec: reader.Codec(), CompressionName: codec})
			for err = errors.Join(err, writerErr); err == nil && b.Loop(); {
				err = writer.Append(rows)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
