package format

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/linkedin/goavro/v2"

	"github.com/millrace-cdc/millrace/connect"
)

func readAvro(t *testing.T, object []byte) (rows []any) {
	t.Helper()
	reader, err := goavro.NewOCFReader(bytes.NewReader(object))
	for err == nil && reader.Scan() {
		var row any
		row, err = reader.Read()
		rows = append(rows, row)
	}
	if err != nil || reader.Err() != nil {
		t.Fatal(err, reader)
	}
	return rows
}

// withoutCodec rewrites a container whose codec goavro lacks as one that has none.
func withoutCodec(t *testing.T, object []byte, codec string, open func(io.Reader) io.Reader) []byte {
	t.Helper()
	sync := object[len(object)-16:]
	pieces := bytes.Split(object, sync)
	named := string(binary.AppendVarint([]byte("avro.codec"), int64(len(codec)))) + codec
	pieces[0] = bytes.Replace(pieces[0], []byte(named), []byte("avro.codec\x08null"), 1)
	for i, block := range pieces[1 : len(pieces)-1] {
		in := bytes.NewReader(block)
		count, _ := binary.ReadVarint(in)
		size, _ := binary.ReadVarint(in)
		left := in.Len()
		plain, err := io.ReadAll(open(in))
		if err != nil || size != int64(left) {
			t.Fatalf("a block of %d bytes claims %d: %v", left, size, err)
		}
		pieces[i+1] = append(binary.AppendVarint(binary.AppendVarint(nil, count), int64(len(plain))), plain...)
	}
	return bytes.Join(pieces, sync)
}

func TestEveryAvroCodecHoldsTheSameRows(t *testing.T) {
	g := generator{random: rand.New(rand.NewPCG(1, 0))}
	schema, rows := g.structSchema(2), make([]connect.Value, 250)
	for i := range rows {
		rows[i] = g.value(schema)
	}
	write := func(codec string) []byte {
		return encode(t, views(t, connect.Props{"format.class": "AvroFormat", "avro.codec": codec})[0].Format, 100, schema, rows...)
	}
	want := readAvro(t, write("null"))
	for codec, object := range map[string][]byte{
		"deflate": write("deflate"), "snappy": write("snappy"),
		"bzip2": withoutCodec(t, write("bzip2"), "bzip2", bzip2.NewReader),
		"zstandard": withoutCodec(t, write("zstandard"), "zstandard", func(in io.Reader) io.Reader {
			reader, _ := zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
			return reader
		}),
	} {
		if got := readAvro(t, object); len(got) != len(rows) || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %d rows, or other ones", codec, len(got))
		}
	}
}

// DuckDB knows neither Avro's decimals nor its times in milliseconds.
func TestLogicalTypesInAvro(t *testing.T) {
	row := logicalRow()
	got := fmt.Sprint(readAvro(t, encode(t, views(t, connect.Props{"format.class": "AvroFormat"})[0].Format, 1, row.Schema, row.Value())))
	if want := "[map[big:9223372036854775807 d:2023-11-15 00:00:00 +0000 UTC price:-123/10 raw:[0 255] t:1h2m3.004s " +
		"ts:2023-11-14 22:13:20.123 +0000 UTC unset:<nil>]]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestValuesThatAFormatCannotHold(t *testing.T) {
	of := func(field *connect.Schema) *connect.Schema {
		return &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{{Name: "f", Schema: field}}}
	}
	for _, c := range []struct {
		class  string
		schema *connect.Schema
		want   string
	}{
		{"ByteArrayFormat", nil, "ByteArrayConverter"},
		{"ParquetFormat", nil, "needs a schema"},
		{"ParquetFormat", of(&connect.Schema{Type: connect.TypeStruct}), "no fields"},
		{"ParquetFormat", of(decimal("-1")), "scale"},
		{"ParquetFormat", of(&connect.Schema{Type: connect.TypeInt32, Default: connect.Int32(7)}), "is null"},
	} {
		row := &connect.Struct{Schema: c.schema, Values: []connect.Value{{}}}
		_, err := views(t, connect.Props{"format.class": c.class})[0].AppendRow(nil, c.schema, row.Value())
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gave %v, want %q", c.class, err, c.want)
		}
	}
}
