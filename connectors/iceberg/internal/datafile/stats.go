package datafile

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// Stats describe a written file as a manifest does. The maps are by field id.
type Stats struct {
	Rows, Size                                      int64
	ColumnSizes, ValueCounts, NullCounts, NaNCounts map[int]int64
	// LowerBounds and UpperBounds are in Iceberg's binary form for single values. See [Field.ParseBound].
	LowerBounds, UpperBounds map[int][]byte
	// SplitOffsets say where the row groups start.
	SplitOffsets []int64
}

// columnTotals count a column's entries, which are values or nulls.
type columnTotals struct {
	entries, nulls, nans, size int64
	bounds                     bounds
}

func (t *columnTotals) add(f *Field, other columnTotals) {
	t.entries += other.entries
	t.nulls += other.nulls
	t.nans += other.nans
	t.size += other.size
	t.bounds.widen(f, other.bounds)
}

func (w *Writer) stats() Stats {
	s := Stats{
		Rows: w.footer.NumRows, Size: w.out.size, LowerBounds: map[int][]byte{}, UpperBounds: map[int][]byte{},
		ColumnSizes: map[int]int64{}, ValueCounts: map[int]int64{}, NullCounts: map[int]int64{}, NaNCounts: map[int]int64{},
	}
	for _, group := range w.footer.RowGroups {
		s.SplitOffsets = append(s.SplitOffsets, group.FileOffset)
	}
	for i, c := range w.columns {
		s.add(c, w.options.metricsOf(c.field, i))
	}
	return s
}

func (o *Options) metricsOf(f *Field, position int) metricsMode {
	mode, named := o.metrics[f.Path]
	switch {
	case slices.Contains(o.FullBounds, f.ID):
		return fullBounds
	case named:
		return mode
	case position < o.defaultMetricsColumns:
		return o.defaultMetrics
	}
	return noMetrics
}

func (s *Stats) add(c *column, mode metricsMode) {
	if mode == noMetrics {
		return
	}
	id := c.field.ID
	s.ColumnSizes[id] = c.total.size
	if c.maxRepetition > 0 { // counts and bounds in a list or a map say nothing about rows
		return
	}
	s.ValueCounts[id], s.NullCounts[id] = c.total.entries, c.total.nulls
	if c.field.Kind.isFloat() {
		s.NaNCounts[id] = c.total.nans
	}
	lower, upper := c.total.bounds.lower, c.total.bounds.upper
	switch {
	case mode == onlyCounts || lower == nil:
		return
	case c.field.Kind == String:
		lower, upper = truncateText(lower, int(mode)), truncateTextUp(upper, int(mode))
	case c.field.Kind == Binary:
		lower, upper = lower[:min(len(lower), int(mode))], truncateBytesUp(upper, int(mode))
	case c.field.Kind != Decimal:
		lower, upper = c.plain(lower), c.plain(upper)
	}
	s.LowerBounds[id] = bytes.Clone(lower)
	if upper != nil {
		s.UpperBounds[id] = bytes.Clone(upper)
	}
}

func truncateText(text []byte, characters int) []byte {
	end := 0
	for ; characters > 0 && end < len(text); characters-- {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	return text[:end]
}

// truncateTextUp returns a text that is not less than the given one, or nil if there is none so short.
func truncateTextUp(text []byte, characters int) []byte {
	prefix := truncateText(text, characters)
	if len(prefix) == len(text) {
		return text
	}
	for len(prefix) > 0 {
		last, size := utf8.DecodeLastRune(prefix)
		prefix = prefix[:len(prefix)-size]
		if utf8.ValidRune(last + 1) {
			return utf8.AppendRune(slices.Clip(prefix), last+1)
		}
	}
	return nil
}

func truncateBytesUp(value []byte, length int) []byte {
	if len(value) <= length {
		return value
	}
	for i := length - 1; i >= 0; i-- {
		if value[i] < 0xff {
			return append(value[:i:i], value[i]+1)
		}
	}
	return nil
}
