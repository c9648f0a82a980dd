package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/pierrec/lz4/v4"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
)

func structOf(fields ...connect.Field) *connect.Schema {
	return &connect.Schema{Type: connect.TypeStruct, Fields: fields}
}

type order struct {
	ID   int64    `parquet:"id"`
	Note *string  `parquet:"note,optional"`
	Tags []string `parquet:"tags,list"`
}

func TestRowsReadBackInTheirRowGroups(t *testing.T) {
	orders := structOf(
		connect.Field{Name: "id", Schema: &connect.Schema{Type: connect.TypeInt64}},
		connect.Field{Name: "note", Schema: &connect.Schema{Type: connect.TypeString, Optional: true}},
		connect.Field{Name: "tags", Schema: &connect.Schema{Type: connect.TypeArray, Values: &connect.Schema{Type: connect.TypeString}}},
	)
	schema, err := NewSchema(orders, avrodata.Options{})
	if err != nil {
		t.Fatal(err)
	}
	codec, _ := ParseCodec("ZSTD")
	var out bytes.Buffer
	writer := NewWriter(&out, schema, Options{Codec: codec, PageSize: 1 << 10})
	var want []order
	for _, count := range []int64{2*rowsPerCall + 1, 1, 0} {
		var rows []byte
		for range count {
			o := order{ID: int64(len(want)), Tags: []string{}}
			values := []connect.Value{connect.Int64(o.ID), {}, connect.Array(nil)}
			if o.ID%2 == 1 {
				o.Note = new(fmt.Sprint("订单", o.ID))
				o.Tags = []string{"a", "b"}
				values[1] = connect.String(*o.Note)
				values[2] = connect.Array([]connect.Value{connect.String("a"), connect.String("b")})
			}
			want = append(want, o)
			rows, err = schema.AppendRow(rows, (&connect.Struct{Schema: orders, Values: values}).Value())
			if err != nil {
				t.Fatal(err)
			}
		}
		if err := writer.WriteRowGroup(bytes.NewReader(rows), count); err != nil || writer.MemoryHeld() == 0 {
			t.Fatalf("got %v, with %d bytes held", err, writer.MemoryHeld())
		}
	}
	if err := writer.Close(); err != nil || writer.MemoryHeld() != 0 {
		t.Fatalf("got %v, with %d bytes held", err, writer.MemoryHeld())
	}
	data := bytes.NewReader(out.Bytes())
	if got, err := parquet.Read[order](data, data.Size()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if file, err := parquet.OpenFile(data, data.Size()); err != nil || len(file.RowGroups()) != 2 {
		t.Errorf("want two row groups, since an empty one is left out: %v", err)
	}
}

func TestSchemasThatParquetCannotHold(t *testing.T) {
	id := connect.Field{Name: "id", Schema: &connect.Schema{Type: connect.TypeInt64}}
	if _, err := NewSchema(id.Schema, avrodata.Options{}); !errors.Is(err, ErrNoSchema) {
		t.Errorf("a bare number gave %v", err)
	}
	deep := structOf(id)
	for range maxDepth {
		deep = structOf(connect.Field{Name: "inner", Schema: deep})
	}
	for want, schema := range map[string]*connect.Schema{`two fields named "id"`: structOf(id, id), "has no fields": structOf(), "nested more than": deep} {
		if _, err := NewSchema(schema, avrodata.Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestHadoopFramesHoldThePage(t *testing.T) {
	codec, _ := ParseCodec("lz4")
	noise := make([]byte, 3*hadoopFrame/2)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, page := range [][]byte{{1}, noise, bytes.Repeat([]byte("order"), hadoopFrame)} {
		var got []byte
		for frames, _ := codec.codec.Encode(nil, page); len(frames) > 0; {
			plain, size := make([]byte, binary.BigEndian.Uint32(frames)), binary.BigEndian.Uint32(frames[4:])
			if n, err := lz4.UncompressBlock(frames[8:][:size], plain); err != nil || n != len(plain) {
				t.Fatalf("a frame gave %d of %d bytes: %v", n, len(plain), err)
			}
			got, frames = append(got, plain...), frames[8+size:]
		}
		if !bytes.Equal(got, page) {
			t.Errorf("a page of %d bytes came back changed", len(page))
		}
	}
}
