package datafile

import (
	"bytes"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	iceberggo "github.com/apache/iceberg-go"
	"pgregory.net/rapid"
)

func TestCopiedFilesEqualWrittenOnes(t *testing.T) {
	copies := 0
	rapid.Check(t, func(t *rapid.T) {
		schema, rows := drawTable(t)
		options := drawOptions(t)
		options.RowGroupSize = rapid.SampledFrom([]int{100, 900}).Draw(t, "group")
		var out bytes.Buffer
		w := NewWriter(&out, schema, options)
		for part := range slices.Chunk(rows, rapid.IntRange(1, 60).Draw(t, "rows of a file")) {
			file, _ := write(schema, options, part...)
			if rapid.Bool().Draw(t, "copy") && must(w.Copy(file)) {
				copies++
				continue
			}
			for _, row := range part {
				must(0, w.Write(row))
			}
		}
		got := must(w.Close())
		expectRows(t, must(must(Open(bytes.NewReader(out.Bytes()), got.Size)).NewReader(schema, ReadOptions{})), rows...)
		_, want := write(schema, options, rows...)
		want.Size, want.ColumnSizes, want.SplitOffsets = got.Size, got.ColumnSizes, got.SplitOffsets
		for _, stats := range []Stats{got, want} { // A footer's bounds take in both zeros.
			for id := range stats.NaNCounts {
				for _, bound := range [][]byte{stats.LowerBounds[id], stats.UpperBounds[id]} {
					if string(bytes.TrimLeft(bound, "\x00")) == "\x80" {
						clear(bound)
					}
				}
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
	if copies == 0 {
		t.Error("no file was copied")
	}
}

func TestWhichFilesAreCopied(t *testing.T) {
	text, number := schemaOf(iceberggo.StringType{}), schemaOf(iceberggo.Float64Type{})
	lineage := must(NewSchema(iceberggo.NewSchema(0, iceberggo.RowID())))
	for name, c := range map[string]struct {
		schema, into *Schema
		row          Row
		properties   iceberggo.Properties
		want         bool
	}{
		"text":          {text, text, Row(nil).AppendString("a"), nil, true},
		"empty text":    {text, text, Row(nil).AppendString(""), nil, true},
		"nulls":         {text, text, Row(nil).AppendNull(), nil, true},
		"row ids":       {lineage, lineage, Row(nil).AppendInt(1), nil, true},
		"inherited ids": {lineage, lineage, Row(nil).AppendNull(), nil, false},
		"long text":     {text, text, Row(nil).AppendString(strings.Repeat("a", maxFooterBound)), nil, false},
		"NaN":           {number, number, Row(nil).AppendFloat(math.NaN()), nil, false},
		"another type":  {schemaOf(iceberggo.Float32Type{}), number, Row(nil).AppendFloat(1), nil, false},
		"another codec": {text, text, Row(nil).AppendString("a"), iceberggo.Properties{"write.parquet.compression-codec": "snappy"}, false},
		"a small group": {text, text, Row(nil).AppendString("a"), iceberggo.Properties{"write.parquet.row-group-size-bytes": "100000"}, false},
	} {
		file, _ := write(c.schema, must(ParseOptions(nil)), c.row)
		properties := iceberggo.Properties{"write.parquet.row-group-size-bytes": "100"}
		maps.Copy(properties, c.properties)
		if got := must(NewWriter(io.Discard, c.into, must(ParseOptions(properties))).Copy(file)); got != c.want {
			t.Errorf("%s: copied is %t", name, got)
		}
	}
}
