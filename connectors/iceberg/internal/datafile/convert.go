package datafile

import "time"

// Converter copies rows from one schema to another, by field id. A field that the first schema lacks
// gets its initial default. It is for one goroutine at a time.
type Converter struct {
	fields []convertedField
	cells  []Cell
}

type convertedField struct {
	to *Field
	// from is the field's position in the first schema, or -1.
	from   int
	nested *Converter
	// isDate marks a date that has become a timestamp, the only promotion that changes a cell.
	isDate bool
}

// NewConverter takes two schemas of one table.
func NewConverter(from, to *Schema) *Converter { return newConverter(from.Fields, to.Fields) }

func newConverter(from, to []*Field) *Converter {
	c := &Converter{cells: make([]Cell, len(from))}
	for _, field := range to {
		converted := convertedField{to: field, from: indexOfID(from, field.ID)}
		if converted.from >= 0 {
			old := from[converted.from]
			converted.isDate = old.Kind == Date && field.Kind.IsTimestamp()
			if field.Kind.IsNested() {
				converted.nested = newConverter(old.Children, field.Children)
			}
		}
		c.fields = append(c.fields, converted)
	}
	return c
}

// Append adds the cells of the converted row to dst.
func (c *Converter) Append(dst, row Row) Row {
	dst, _ = c.appendOnce(dst, row)
	return dst
}

// appendOnce converts a struct, or one entry of a list or a map.
func (c *Converter) appendOnce(dst, row Row) (_, rest Row) {
	for i := range c.cells {
		c.cells[i], row = row.Next()
	}
	for i := range c.fields {
		field := &c.fields[i]
		if field.from < 0 {
			dst = dst.AppendCell(field.to.InitialDefault)
		} else {
			dst = field.append(dst, c.cells[field.from])
		}
	}
	return dst, row
}

func (f *convertedField) append(dst Row, cell Cell) Row {
	switch {
	case cell != nil && f.isDate:
		return dst.AppendInt(cell.Int() * unitsPerDay(f.to.Kind))
	case cell == nil || f.nested == nil:
		return dst.AppendCell(cell)
	}
	dst, mark := dst.Begin()
	if f.to.Kind == Struct {
		return f.nested.Append(dst, Row(cell)).End(mark)
	}
	for entries := Row(cell); len(entries) > 0; {
		dst, entries = f.nested.appendOnce(dst, entries)
	}
	return dst.End(mark)
}

func unitsPerDay(kind Kind) int64 { return int64(24*time.Hour) / kind.NanosPerUnit() }
