package format

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
	"github.com/millrace-cdc/millrace/internal/testkit/randomdata"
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

func wantRowsUnchanged(t *testing.T, schema *connect.Schema, values ...connect.Value) {
	t.Helper()
	f := avroWith(t, "null")
	rows := appendRows(t, f, schema, values...)
	object := encode(t, f, len(values), schema, values...)
	syncMarker := object[len(object)-16:]
	_, got, _ := bytes.Cut(object, syncMarker)
	want := binary.AppendVarint(binary.AppendVarint(nil, int64(len(values))), int64(len(rows)))
	want = append(append(want, rows...), syncMarker...)
	if !bytes.Equal(got, want) {
		t.Fatalf("the block is %x, want %x, in %q", got, want, object)
	}
}

func TestGoavroWritesEachRowAsItWasEncoded(t *testing.T) {
	checked := 0
	for seed := range 400 {
		source := randomdata.New(seed)
		source.Texts = []string{"null", "\xff is not UTF-8"}
		schema := source.Schema(3)
		if seed%2 == 0 {
			schema = source.Struct(3)
		}
		if _, err := avrodata.NewEncoder(schema, avroWith(t, "null").(*avroFormat).mapping); err != nil {
			continue // such as two different types with one name
		}
		wantRowsUnchanged(t, schema, source.Value(schema), source.Value(schema), source.Value(schema))
		checked++
	}
	if checked < 300 {
		t.Errorf("Avro allows only %d of the schemas", checked)
	}

	text := &connect.Schema{Type: connect.TypeString}
	union := &connect.Schema{Type: connect.TypeStruct, Name: "io.confluent.connect.avro.Union", Fields: []connect.Field{
		{Name: "array", Schema: &connect.Schema{Type: connect.TypeArray, Values: text, Optional: true}},
		{Name: "map", Schema: &connect.Schema{Type: connect.TypeMap, Keys: text, Values: text, Optional: true}},
	}}
	pair := []connect.Value{connect.String("k"), connect.String("v")}
	wantRowsUnchanged(t, union,
		(&connect.Struct{Schema: union, Values: []connect.Value{connect.Array(pair), {}}}).Value(),
		(&connect.Struct{Schema: union, Values: []connect.Value{{}, connect.Map(pair)}}).Value())
	wantRowsUnchanged(t, nil, connect.String("schemaless"), connect.Array(pair), connect.Map(pair))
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

// One operation encodes 500 rows and writes them as a block. zstandard does not go through goavro.
func BenchmarkAvro(b *testing.B) {
	schema, values := randomRows(500)
	for _, codec := range []string{"null", "deflate", "snappy", "zstandard"} {
		b.Run(codec, func(b *testing.B) {
			f := avroWith(b, codec)
			packer, err := f.NewPacker(io.Discard, schema)
			b.ReportAllocs()
			for err == nil && b.Loop() {
				err = packer.Pack(Block{Rows: bytes.NewReader(appendRows(b, f, schema, values...)), Count: int64(len(values))})
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
