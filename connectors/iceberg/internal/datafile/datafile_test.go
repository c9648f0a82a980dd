package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"
	"testing"

	iceberggo "github.com/apache/iceberg-go"
	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/internal/java/biginteger"
)

var primitives = []iceberggo.Type{
	iceberggo.BooleanType{}, iceberggo.Int32Type{}, iceberggo.Int64Type{}, iceberggo.DateType{}, iceberggo.TimeType{},
	iceberggo.TimestampType{}, iceberggo.TimestampTzType{}, iceberggo.TimestampNsType{}, iceberggo.Float32Type{}, iceberggo.Float64Type{},
	iceberggo.DecimalTypeOf(9, 2), iceberggo.DecimalTypeOf(18, 0), iceberggo.DecimalTypeOf(20, 0), iceberggo.DecimalTypeOf(38, 10),
	iceberggo.StringType{}, iceberggo.UUIDType{}, iceberggo.FixedTypeOf(3), iceberggo.BinaryType{},
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func drawFields(t *rapid.T, lastID *int, depth int) []iceberggo.NestedField {
	fields := make([]iceberggo.NestedField, rapid.IntRange(1, 4).Draw(t, "fields"))
	for i := range fields {
		fields[i] = drawField(t, lastID, depth)
	}
	return fields
}

func drawField(t *rapid.T, lastID *int, depth int) iceberggo.NestedField {
	*lastID++
	f := iceberggo.NestedField{ID: *lastID, Name: "c" + strconv.Itoa(*lastID), Required: rapid.Bool().Draw(t, "required")}
	f.Type = rapid.SampledFrom(primitives).Draw(t, "type")
	if depth == 0 {
		return f
	}
	switch rapid.IntRange(0, 5).Draw(t, "nesting") {
	case 3:
		f.Type = &iceberggo.StructType{FieldList: drawFields(t, lastID, depth-1)}
	case 4:
		e := drawField(t, lastID, depth-1)
		f.Type = &iceberggo.ListType{ElementID: e.ID, Element: e.Type, ElementRequired: e.Required}
	case 5:
		k, v := drawField(t, lastID, 0), drawField(t, lastID, depth-1)
		f.Type = &iceberggo.MapType{KeyID: k.ID, KeyType: k.Type, ValueID: v.ID, ValueType: v.Type, ValueRequired: v.Required}
	}
	return f
}

func drawCells(t *rapid.T, row Row, fields []*Field) Row {
	for _, f := range fields {
		row = drawCell(t, row, f)
	}
	return row
}

func drawCell(t *rapid.T, row Row, f *Field) Row {
	if !f.Required && rapid.IntRange(0, 3).Draw(t, "null") == 3 {
		return row.AppendNull()
	}
	switch f.Kind {
	case Boolean:
		return row.AppendBool(rapid.Bool().Draw(t, "v"))
	case Int, Date:
		return row.AppendInt(int64(rapid.Int32().Draw(t, "v")))
	case Decimal:
		n := new(big.Int).Mul(big.NewInt(rapid.Int64().Draw(t, "v")), big.NewInt(rapid.Int64().Draw(t, "v")))
		return row.AppendDecimal(biginteger.Bytes(n.Rem(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(f.Precision)), nil))))
	case Float, Double:
		special := rapid.SampledFrom([]float32{float32(math.NaN()), float32(math.Inf(1)), float32(math.Copysign(0, -1))})
		return row.AppendFloat(float64(rapid.OneOf(rapid.Float32(), special).Draw(t, "v")))
	case String:
		return row.AppendString(rapid.StringN(0, 60, -1).Draw(t, "v"))
	case UUID, Fixed:
		return row.AppendBytes(rapid.SliceOfN(rapid.Byte(), f.Length, f.Length).Draw(t, "v"))
	case Binary:
		return row.AppendBytes(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 0xff}), 0, 40).Draw(t, "v"))
	case Struct:
		row, mark := row.Begin()
		return drawCells(t, row, f.Children).End(mark)
	case List, Map:
		row, mark := row.Begin()
		for range rapid.IntRange(0, 3).Draw(t, "entries") {
			row = drawCells(t, row, f.Children)
		}
		return row.End(mark)
	}
	return row.AppendInt(rapid.Int64().Draw(t, "v"))
}

// drawTable repeats rows, so that some columns get dictionaries.
func drawTable(t *rapid.T) (*Schema, []Row) {
	schema := must(NewSchema(iceberggo.NewSchema(0, drawFields(t, new(int), 3)...)))
	var rows []Row
	for range rapid.IntRange(0, 12).Draw(t, "rows") {
		row := drawCells(t, nil, schema.Fields)
		for range rapid.IntRange(1, 12).Draw(t, "copies") {
			rows = append(rows, row)
		}
	}
	return schema, rows
}

func drawOptions(t *rapid.T) Options {
	return must(ParseOptions(iceberggo.Properties{
		"write.parquet.page-row-limit":       rapid.SampledFrom([]string{"3", "17", "20000"}).Draw(t, "page"),
		"write.parquet.row-group-size-bytes": rapid.SampledFrom([]string{"900", "1000000"}).Draw(t, "group"),
		"write.parquet.compression-codec":    rapid.SampledFrom([]string{"zstd", "snappy", "LZ4", "uncompressed"}).Draw(t, "codec"),
	}))
}

func write(schema *Schema, options Options, rows ...Row) (*File, Stats) {
	var out bytes.Buffer
	w := NewWriter(&out, schema, options)
	for _, row := range rows {
		must(0, w.Write(row))
	}
	stats := must(w.Close())
	return must(Open(bytes.NewReader(out.Bytes()), stats.Size)), stats
}

type fataler interface{ Fatalf(string, ...any) }

func expectRows(t fataler, r *Reader, want ...Row) {
	for i, row := range want {
		got, err := r.Next()
		if err != nil || !bytes.Equal(got, row) {
			t.Fatalf("row %d is %x (%v), want %x", i, got, err, row)
		}
	}
	_, err := r.Next()
	if !errors.Is(err, io.EOF) {
		t.Fatalf("after the last row: %v", err)
	}
}

func TestRowsComeBackAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema, rows := drawTable(t)
		file, _ := write(schema, drawOptions(t), rows...)
		expectRows(t, must(file.NewReader(schema, ReadOptions{})), rows...)
		if len(rows) > 0 {
			r, from := must(file.NewReader(schema, ReadOptions{})), rapid.IntRange(0, len(rows)-1).Draw(t, "from")
			must(0, r.SkipTo(int64(from)))
			expectRows(t, r, rows[from:]...)
		}
	})
}

// evolve drops, adds, reorders and widens fields.
func evolve(t *rapid.T, fields []iceberggo.NestedField, lastID *int) []iceberggo.NestedField {
	*lastID++
	evolved := []iceberggo.NestedField{{ID: *lastID, Name: fmt.Sprint("new", *lastID), Type: iceberggo.Int32Type{}, InitialDefault: 7.0}}
	for _, f := range fields {
		if rapid.Bool().Draw(t, "keep") {
			f.Type = evolveType(t, f.Type, lastID)
			evolved = append(evolved, f)
		}
	}
	return rapid.Permutation(evolved).Draw(t, "order")
}

func evolveType(t *rapid.T, old iceberggo.Type, lastID *int) iceberggo.Type {
	switch old := old.(type) {
	case iceberggo.Int32Type:
		return iceberggo.Int64Type{}
	case iceberggo.Float32Type:
		return iceberggo.Float64Type{}
	case iceberggo.DateType:
		return iceberggo.TimestampType{}
	case iceberggo.DecimalType:
		return iceberggo.DecimalTypeOf(38, old.Scale())
	case *iceberggo.StructType:
		return &iceberggo.StructType{FieldList: evolve(t, old.FieldList, lastID)}
	case *iceberggo.ListType:
		old.Element = evolveType(t, old.Element, lastID)
	case *iceberggo.MapType:
		old.ValueType = evolveType(t, old.ValueType, lastID)
	}
	return old
}

func TestReadingUnderALaterSchemaEqualsConverting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema, rows := drawTable(t)
		later := must(NewSchema(iceberggo.NewSchema(1, evolve(t, schema.Iceberg.Fields(), new(10000))...)))
		converter := NewConverter(schema, later)
		var want []Row
		for _, row := range rows {
			want = append(want, converter.Append(nil, row))
		}
		file, _ := write(schema, drawOptions(t), rows...)
		expectRows(t, must(file.NewReader(later, ReadOptions{})), want...)
	})
}

func TestStatsHoldEveryRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema, rows := drawTable(t)
		_, stats := write(schema, drawOptions(t), rows...)
		for id, count := range stats.ValueCounts {
			f, path := schema.Find(id)
			lower, upper := f.ParseBound(stats.LowerBounds[id]), f.ParseBound(stats.UpperBounds[id])
			var nulls, nans int64
			var seen bounds
			for _, row := range rows {
				switch cell := row.At(path); {
				case cell == nil:
					nulls++
				case f.Kind.isFloat() && math.IsNaN(cell.Float()):
					nans++
				default:
					seen.widen(f, bounds{cell, cell})
				}
			}
			if count != int64(len(rows)) || nulls != stats.NullCounts[id] || nans != stats.NaNCounts[id] {
				t.Fatalf("%s has %d rows, %d nulls and %d NaNs: %+v", f.Path, len(rows), nulls, nans, stats)
			}
			right := f.Compare(lower, seen.lower) == 0 && f.Compare(upper, seen.upper) == 0
			if f.Kind == String || f.Kind == Binary {
				right = (lower == nil) == (seen.lower == nil) && f.Compare(lower, seen.lower) <= 0 && (upper == nil || f.Compare(upper, seen.upper) >= 0)
			}
			if !right {
				t.Fatalf("%s %s has the bounds %x and %x, and values from %x to %x", f.Path, f.Type, lower, upper, seen.lower, seen.upper)
			}
		}
	})
}

func TestCellsAndSortKeysOrderAsTheirValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := must(newField(drawField(t, new(int), 0), "c"))
		a, b := drawCell(t, nil, f).Cell(0), drawCell(t, nil, f).Cell(0)
		order := f.Compare(a, b)
		if keys := bytes.Compare(append(f.AppendSortKey(nil, a), 0xff), append(f.AppendSortKey(nil, b), 0xff)); keys != order {
			t.Fatalf("%x and %x compare as %d, their keys as %d", a, b, order, keys)
		}
		if f.Kind.isWholeNumber() && a != nil && b != nil && biginteger.FromBytes(a).Cmp(biginteger.FromBytes(b)) != order {
			t.Fatalf("%x and %x compare as %d", a, b, order)
		}
	})
}
