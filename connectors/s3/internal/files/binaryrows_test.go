package files

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/format"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
)

type formatConfig struct{ config format.Config }

func (c *formatConfig) Define(d *connect.ConfigDef) { c.config.Define(d, javaconfig.Confluent) }

func binaryReader(t *testing.T, class string, codec connect.Props) *reader {
	props := connect.Props{"format.class": "io.confluent.connect.s3.format." + class}
	maps.Copy(props, codec)
	var c formatConfig
	if err := connect.Parse(&c, props); err != nil {
		t.Fatal(err)
	}
	return &reader{format: c.config.NewViews()[0].Format, binaryRows: newLineWriter()}
}

func optional(s connect.Schema) *connect.Schema {
	s.Optional = true
	return &s
}

// envelopes returns rows with every type, with nulls and empty lists at each level.
func envelopes(count int) (schema *connect.Schema, rows []connect.Value) {
	of := func(typ connect.Type) *connect.Schema { return optional(connect.Schema{Type: typ}) }
	list := optional(connect.Schema{Type: connect.TypeArray, Values: of(connect.TypeFloat32)})
	row := optional(connect.Schema{Type: connect.TypeStruct, Name: "east-1.shop.Value", Fields: []connect.Field{
		{Name: "id", Schema: of(connect.TypeInt64)}, {Name: "名称", Schema: of(connect.TypeString)},
		{Name: "price", Schema: optional(*connect.DecimalSchema(4))}, {Name: "tiny", Schema: of(connect.TypeInt16)},
		{Name: "day", Schema: optional(connect.Schema{Type: connect.TypeInt32, Name: connect.LogicalDate})},
		{Name: "ratio", Schema: of(connect.TypeFloat64)}, {Name: "paid", Schema: of(connect.TypeBoolean)}, {Name: "photo", Schema: of(connect.TypeBytes)},
		{Name: "vectors", Schema: optional(connect.Schema{Type: connect.TypeArray, Values: list})},
		{Name: "labels", Schema: optional(connect.Schema{Type: connect.TypeMap, Keys: &connect.Schema{Type: connect.TypeString}, Values: list})},
	}})
	schema = &connect.Schema{Type: connect.TypeStruct, Name: "Envelope", Fields: []connect.Field{{Name: "before", Schema: row}, {Name: "after", Schema: row}}}
	vectors := []connect.Value{connect.Array([]connect.Value{connect.Float32(0.1), {}}), {}, connect.Array(nil)}
	for i := range count {
		values := []connect.Value{
			connect.Int64(math.MaxInt64 - int64(i)), connect.String(strings.Repeat("é\n", i)),
			connect.Bytes([]byte{0x7f, 1, 2, 3, 4, 5, 6, 7, 8}), connect.Int16(-7), connect.Int32(-719162),
			connect.Float64(0.1), connect.Bool(i%2 == 0), connect.Bytes([]byte{0, 255}),
			connect.Array(vectors[:i%4]), connect.Map([]connect.Value{connect.String("a"), vectors[i%3], connect.String("b"), vectors[0]}),
		}
		values[len(values)-1-i%len(values)] = connect.Value{}
		sides := make([]connect.Value, 2)
		sides[i%2] = (&connect.Struct{Schema: row, Values: values}).Value()
		rows = append(rows, (&connect.Struct{Schema: schema, Values: sides}).Value())
	}
	return schema, rows
}

// pack returns an object of several blocks, and the line of each of its rows.
func pack(t *testing.T, r *reader, count int) (object []byte, lines []string) {
	schema, rows := envelopes(count)
	var out bytes.Buffer
	packer, err := r.format.NewPacker(&out, schema)
	if err != nil {
		t.Fatal(err)
	}
	for block := range slices.Chunk(rows, count/2) {
		var encoded []byte
		for _, row := range block {
			line, err := r.Line(&connect.Record{ValueSchema: schema, Value: row})
			if err != nil {
				t.Fatal(err)
			}
			lines = append(lines, string(line))
			encoded, _ = r.format.AppendRow(encoded, schema, row)
		}
		if err := packer.Pack(format.Block{Rows: bytes.NewReader(encoded), Count: int64(len(block)), Last: len(lines) == count}); err != nil {
			t.Fatal(err)
		}
	}
	return out.Bytes(), lines
}

func linesOf(key string, object []byte) (lines []string, err error) {
	err = readLines(key, bytes.NewReader(object), func(line []byte) error {
		lines = append(lines, string(line))
		return nil
	})
	return lines, err
}

func TestAnObjectGivesTheLinesOfItsRecords(t *testing.T) {
	readers := map[string]*reader{}
	for _, codec := range []string{"null", "deflate", "snappy", "bzip2", "zstandard"} {
		readers["avro "+codec] = binaryReader(t, "avro.AvroFormat", connect.Props{"avro.codec": codec})
	}
	for _, codec := range []string{"none", "snappy", "gzip", "zstd", "brotli", "lz4", "lz4_raw"} {
		readers["parquet "+codec] = binaryReader(t, "parquet.ParquetFormat", connect.Props{"parquet.codec": codec})
	}
	for name, r := range readers {
		object, want := pack(t, r, 200)
		key := "orders+0+0" + r.format.Extension()
		got, err := linesOf(key, object)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gives %d lines, %v: %.900q", name, len(got), err, got)
		}
		for _, exact := range []string{`"id":9223372036854775807,`, `"price":234280912122090343.8088,`, `"day":-719162,`} {
			if !strings.Contains(want[0], exact) {
				t.Errorf("%s lacks %s: %s", name, exact, want[0])
			}
		}
		for _, size := range []int{0, 3, len(object) / 3, len(object) - 1} {
			if _, err := linesOf(key, object[:size]); err == nil {
				t.Errorf("%s: the first %d bytes of %d pass for an object", name, size, len(object))
			}
		}
	}
}

func TestTheContainersOfAnotherAvroWriterAreRead(t *testing.T) {
	for _, codec := range []string{goavro.CompressionNullLabel, goavro.CompressionDeflateLabel, goavro.CompressionSnappyLabel} {
		var object bytes.Buffer
		writer, err := goavro.NewOCFWriter(goavro.OCFConfig{
			W: &object, CompressionName: codec, Schema: `{"type":"record","name":"r","fields":[{"name":"id","type":"long"}]}`,
		})
		for id := 0; id < 2 && err == nil; id++ {
			err = writer.Append([]any{map[string]any{"id": id}})
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, err := linesOf("a.avro", object.Bytes()); fmt.Sprint(got) != `[{"id":0} {"id":1}]` || err != nil {
			t.Errorf("%s gives %v, %v", codec, got, err)
		}
	}
}
