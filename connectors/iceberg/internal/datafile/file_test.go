package datafile

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"
)

func schemaOf(types ...iceberggo.Type) *Schema {
	var fields []iceberggo.NestedField
	for i, t := range types {
		fields = append(fields, iceberggo.NestedField{ID: i + 1, Name: fmt.Sprint("c", i+1), Type: t})
	}
	return must(NewSchema(iceberggo.NewSchema(0, fields...)))
}

func TestAnotherWritersFileIsReadThroughTheNameMapping(t *testing.T) {
	type stored struct {
		When time.Time `parquet:"when,timestamp(millisecond)"`
		Size uint32    `parquet:"size,delta"`
		Text string    `parquet:"text"`
	}
	var out bytes.Buffer
	must(0, parquet.Write(&out, []stored{{time.UnixMilli(-5), 1<<32 - 1, "a"}, {time.UnixMilli(7), 1, ""}}))
	file := must(Open(bytes.NewReader(out.Bytes()), int64(out.Len())))
	schema := must(NewSchema(iceberggo.SchemaWithRowLineage(schemaOf(iceberggo.StringType{}, iceberggo.Int64Type{}, iceberggo.TimestampTzType{}, iceberggo.Int32Type{}).Iceberg)))
	if _, err := file.NewReader(schema, ReadOptions{}); err == nil {
		t.Error("a file without field ids was read as nulls")
	}
	options := ReadOptions{Constants: map[int]Cell{4: {9}}, FirstRowID: new(int64(100)), Sequence: 3}
	for i, name := range []string{"text", "size", "when"} {
		options.Mapping = append(options.Mapping, iceberggo.MappedField{FieldID: new(i + 1), Names: []string{name}})
	}
	expectRows(t, must(file.NewReader(schema, options)),
		Row(nil).AppendString("a").AppendInt(1<<32-1).AppendInt(-5000).AppendInt(9).AppendInt(100).AppendInt(3),
		Row(nil).AppendString("").AppendInt(1).AppendInt(7000).AppendInt(9).AppendInt(101).AppendInt(3))
}

func TestPositionDeletes(t *testing.T) {
	const path = "s3://lake/warehouse/shop/orders/data/a-long-name.parquet"
	var out bytes.Buffer
	w := NewDeleteWriter(&out, must(ParseOptions(iceberggo.Properties{"write.metadata.metrics.default": "none"})))
	must(0, w.Write(path, 3))
	must(0, w.Write(path, 900))
	stats := must(w.Close())
	var got []string
	must(0, must(Open(bytes.NewReader(out.Bytes()), stats.Size)).ReadDeletes(func(path string, position int64) { got = append(got, fmt.Sprint(path, position)) }))
	if !slices.Equal(got, []string{path + "3", path + "900"}) || string(stats.LowerBounds[DeletePathID]) != path || string(stats.UpperBounds[DeletePathID]) != path {
		t.Errorf("read %v, with the bounds %s and %s", got, stats.LowerBounds[DeletePathID], stats.UpperBounds[DeletePathID])
	}
}

func TestPartitions(t *testing.T) {
	for _, c := range []struct {
		column                 iceberggo.Type
		transform, value, want string
	}{
		{iceberggo.TimestampType{}, "day", "1969-12-31T23:59:59", "1969-12-31"},
		{iceberggo.TimestampTzType{}, "hour", "1969-12-31T23:00:00Z", "1969-12-31-23"},
		{iceberggo.DateType{}, "month", "2024-02-29", "2024-02"},
		{iceberggo.Int64Type{}, "bucket[2147483647]", "34", "2017239379"}, // the hash in Iceberg's specification
		{iceberggo.Int64Type{}, "truncate[10]", "-1", "-10"},
		{iceberggo.DecimalTypeOf(9, 2), "truncate[50]", "10.65", "10.50"},
		{iceberggo.StringType{}, "truncate[2]", "", ""},
		{iceberggo.StringType{}, "identity", "../a b%", ".._a_b_"},
	} {
		schema := schemaOf(c.column)
		spec := iceberggo.NewPartitionSpec(iceberggo.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "p", Transform: must(iceberggo.ParseTransform(c.transform))})
		partitioner := must(NewPartitioner(spec, schema))
		for want, row := range map[string]Row{"p=" + c.want: must(schema.Fields[0].AppendText(nil, c.value)), "p=null": Row(nil).AppendNull()} {
			if got := must(partitioner.Describe(must(partitioner.AppendKey(nil, row)))); got.Path != want {
				t.Errorf("%s of %q: got %+v, want %s", c.transform, c.value, got, want)
			}
		}
	}
}

// orders returns rows of ten columns, like those of the benchmark in e2e/bench.
func orders(count int) (*Schema, []Row) {
	long, text, random := iceberggo.Int64Type{}, iceberggo.StringType{}, rand.New(rand.NewPCG(1, 2))
	rows := make([]Row, count)
	for i := range rows {
		rows[i] = Row(nil).AppendInt(int64(i)).AppendInt(random.Int64N(1e7)).AppendInt(random.Int64N(9)).AppendInt(random.Int64N(5)).AppendInt(random.Int64N(1e6)).
			AppendString(fmt.Sprintf("NO%016d", random.Int64N(1e16))).AppendString(fmt.Sprintf("%d Mill Lane, Flat %d, Springfield", random.IntN(1000), random.IntN(100))).
			AppendInt(1.7e15 + random.Int64N(1e9)).AppendInt(1.7e15 + random.Int64N(1e12)).AppendString([]string{"app", "web", "shop"}[random.IntN(3)])
	}
	return schemaOf(long, long, long, long, long, text, text, long, long, text), rows
}

func TestALargeFileIsReadInRanges(t *testing.T) {
	schema, rows := orders(12000)
	file, stats := write(schema, must(ParseOptions(iceberggo.Properties{
		"write.parquet.compression-codec": "uncompressed", "write.parquet.row-group-size-bytes": "500000", "write.parquet.page-row-limit": "1000",
	})), rows...)
	if stats.Size <= wholeFileSize || len(stats.SplitOffsets) < 2 {
		t.Fatalf("the file has only %d bytes in %d row groups", stats.Size, len(stats.SplitOffsets))
	}
	expectRows(t, must(file.NewReader(schema, ReadOptions{ReadAhead: 1})), rows...)
}

// BenchmarkWrite compares the writer with parquet-go's own, which is given the same codec and finished values.
func BenchmarkWrite(b *testing.B) {
	schema, rows := orders(100000)
	options := must(ParseOptions(nil))
	file, _ := write(schema, options, rows...)
	b.Run("datafile", func(b *testing.B) {
		for b.Loop() {
			w := NewWriter(io.Discard, schema, options)
			for _, row := range rows {
				must(0, w.Write(row))
			}
			must(w.Close())
		}
	})
	b.Run("parquet-go", func(b *testing.B) {
		group := parquet.Group{}
		for i, column := range file.parquet.Root().Columns() {
			group[string(rune('a'+i))] = parquet.Optional(parquet.Encoded(parquet.Leaf(column.Type()), &parquet.RLEDictionary))
		}
		stored := parquet.NewSchema("table", group)
		values := parquet.NewRowBuffer[any](stored)
		must(parquet.CopyRows(values, struct{ parquet.RowReader }{file.parquet.RowGroups()[0].Rows()}))
		for b.Loop() {
			w := parquet.NewGenericWriter[any](io.Discard, stored, parquet.DictionaryMaxBytes(1<<20), parquet.Compression(options.codec), parquet.DataPageVersion(1))
			must(parquet.CopyRows(w, struct{ parquet.RowReader }{values.Rows()}))
			must(0, w.Close())
		}
	})
}

func BenchmarkRead(b *testing.B) {
	schema, rows := orders(100000)
	file, _ := write(schema, must(ParseOptions(nil)), rows...)
	for name, schema := range map[string]*Schema{"all": schema, "key": schema.Select(1)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r := must(file.NewReader(schema, ReadOptions{}))
				for range rows {
					must(r.Next())
				}
			}
		})
	}
}
