package datafile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// columnReader gives the entries of one column chunk at a time. An entry is a value or a null.
type columnReader struct {
	stored        *parquet.Column
	maxDefinition byte
	// decode is nil if only the levels are wanted.
	decode decoder
	pages  parquet.Pages
	// left counts the chunk's entries after the open page.
	left int64

	definitions, repetitions []byte
	entries, entry, value    int
	// The page's values are in cells. If it has indexes, they are in dictionary.
	cells, dictionary cellList
	indexes           []int32
}

// cellList holds encoded cells. Cell i lies between starts[i] and starts[i+1].
type cellList struct {
	row    Row
	starts []int
}

// decoder adds the first count values of a page to a list.
type decoder func(list *cellList, page parquet.Page, count int)

func (l *cellList) fill(decode decoder, page parquet.Page) {
	l.row, l.starts = l.row[:0], append(l.starts[:0], 0)
	decode(l, page, int(page.NumValues()-page.NumNulls()))
}

func (l *cellList) set(row Row) { l.row, l.starts = row, append(l.starts, len(row)) }

func (c *columnReader) definition() byte {
	if c.maxDefinition == 0 {
		return 0
	}
	return c.definitions[c.entry]
}

func (c *columnReader) appendValue(dst Row) Row {
	list, i := &c.cells, c.value
	if len(c.indexes) > 0 {
		list, i = &c.dictionary, int(c.indexes[i])
	}
	c.entry++
	c.value++
	return append(dst, list.row[list.starts[i]:list.starts[i+1]]...)
}

func (c *columnReader) close() {
	if c.pages != nil {
		_ = c.pages.Close() // it only returns buffers
	}
	c.pages, c.entry, c.entries, c.dictionary.starts = nil, 0, 0, c.dictionary.starts[:0]
}

func (c *columnReader) readPage() error {
	for c.entry == c.entries {
		page, err := c.pages.ReadPage()
		if errors.Is(err, io.EOF) { // which would pass for the end of the rows
			err = io.ErrUnexpectedEOF
		}
		if err == nil {
			err = c.takePage(page)
			parquet.Release(page)
		}
		if err != nil {
			return fmt.Errorf("cannot read column %s: %w", strings.Join(c.stored.Path(), "."), err)
		}
	}
	return nil
}

func (c *columnReader) takePage(page parquet.Page) error {
	c.entries, c.entry, c.value = int(page.NumValues()), 0, 0
	c.left -= page.NumValues()
	c.definitions = append(c.definitions[:0], page.DefinitionLevels()...)
	c.repetitions = append(c.repetitions[:0], page.RepetitionLevels()...)
	c.indexes = c.indexes[:0]
	switch {
	case c.decode == nil:
		return nil
	case page.Dictionary() == nil:
		c.cells.fill(c.decode, page)
		return nil
	case len(c.dictionary.starts) == 0:
		c.dictionary.fill(c.decode, page.Dictionary().Page())
	}
	data := page.Data()
	c.indexes = append(c.indexes, data.Int32()[:page.NumValues()-page.NumNulls()]...)
	for _, index := range c.indexes {
		if index < 0 || int(index) >= len(c.dictionary.starts)-1 {
			return errors.New("a page names a value that its dictionary lacks")
		}
	}
	return nil
}

func newDecoder(f *Field, stored *parquet.Column) (decoder, error) {
	var logical format.LogicalTypeValue
	if annotation := stored.Type().LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	if decimal, ok := logical.(*format.DecimalType); ok != (f.Kind == Decimal) || ok && int(decimal.Scale) != f.Scale {
		return nil, mismatch(f, stored)
	}
	physical := stored.Type().Kind()
	isBytes := physical == parquet.ByteArray || physical == parquet.FixedLenByteArray
	switch {
	case physical == parquet.Boolean && f.Kind == Boolean:
		return decodeBooleans, nil
	case (physical == parquet.Int32 || physical == parquet.Int64) && f.Kind.isWholeNumber():
		return integerDecoder(f, logical, physical == parquet.Int32), nil
	case physical == parquet.Int96 && f.Kind.IsTimestamp():
		return fixedDecoder(12, func(dst Row, v []byte) Row {
			const julianEpoch = 2440588
			days, nanos := int64(binary.LittleEndian.Uint32(v[8:]))-julianEpoch, int64(binary.LittleEndian.Uint64(v))
			return dst.AppendInt(days*unitsPerDay(f.Kind) + nanos/f.Kind.NanosPerUnit())
		}), nil
	case physical == parquet.Float && f.Kind.isFloat():
		return fixedDecoder(4, func(dst Row, v []byte) Row {
			return dst.AppendFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(v))))
		}), nil
	case physical == parquet.Double && f.Kind == Double:
		return fixedDecoder(8, func(dst Row, v []byte) Row {
			return dst.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(v)))
		}), nil
	case isBytes && f.Kind == Decimal:
		return bytesDecoder(stored, Row.AppendDecimal), nil
	case isBytes && f.Kind >= String:
		return bytesDecoder(stored, Row.AppendBytes), nil
	}
	return nil, mismatch(f, stored)
}

func decodeBooleans(list *cellList, page parquet.Page, count int) {
	data := page.Data()
	packed := data.Boolean()
	for i := range count {
		list.set(list.row.AppendBool(packed[i/8]>>(i%8)&1 == 1))
	}
}

// integerDecoder converts times of another unit, and dates that have become timestamps.
func integerDecoder(f *Field, logical format.LogicalTypeValue, is32 bool) decoder {
	wanted := time.Duration(f.Kind.NanosPerUnit())
	unit, mask := wanted, int64(-1)
	switch logical := logical.(type) {
	case *format.TimestampType:
		unit = logical.Unit.Value.Duration()
	case *format.TimeType:
		unit = logical.Unit.Value.Duration()
	case *format.DateType:
		unit = 24 * time.Hour
	case *format.IntType:
		if is32 && !logical.IsSigned {
			mask = math.MaxUint32
		}
	}
	factor, divisor := int64(1), int64(1)
	if f.Kind == Time || f.Kind.IsTimestamp() {
		factor, divisor = int64(max(unit/wanted, 1)), int64(max(wanted/unit, 1))
	}
	return func(list *cellList, page parquet.Page, count int) {
		data := page.Data()
		if is32 {
			for _, v := range data.Int32()[:count] {
				list.set(list.row.AppendInt(int64(v) & mask * factor))
			}
			return
		}
		for _, v := range data.Int64()[:count] {
			if divisor > 1 {
				v = v/divisor + (v%divisor)>>63
			}
			list.set(list.row.AppendInt(v * factor))
		}
	}
}

func fixedDecoder(width int, add func(Row, []byte) Row) decoder {
	return func(list *cellList, page parquet.Page, count int) {
		values := page.Data()
		data, _ := values.Data()
		for i := range count {
			list.set(add(list.row, data[i*width:][:width]))
		}
	}
}

func bytesDecoder(stored *parquet.Column, add func(Row, []byte) Row) decoder {
	if stored.Type().Kind() == parquet.FixedLenByteArray {
		return fixedDecoder(stored.Type().Length(), add)
	}
	return func(list *cellList, page parquet.Page, count int) {
		values := page.Data()
		data, offsets := values.ByteArray()
		for i := range count {
			list.set(add(list.row, data[offsets[i]:offsets[i+1]]))
		}
	}
}
