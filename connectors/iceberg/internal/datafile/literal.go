package datafile

import (
	"encoding/binary"
	"fmt"
	"math"

	iceberggo "github.com/apache/iceberg-go"
)

// ParseBound reads a value in Iceberg's binary form, such as a bound in a manifest. It may have been written
// before the field's type was widened. It returns nil, as for a missing bound, if the bytes are no such value.
func (f *Field) ParseBound(bound []byte) Cell {
	var row Row
	switch {
	case bound == nil, f.Kind.IsNested():
	case f.Kind >= String:
		return bound
	case f.Kind == Decimal && len(bound) > 0, f.Kind == Boolean && len(bound) == 1:
		row = row.AppendDecimal(bound)
	case len(bound) == 4 && f.Kind.isFloat():
		row = row.AppendFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(bound))))
	case len(bound) == 8 && f.Kind.isFloat():
		row = row.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(bound)))
	case len(bound) == 4 && f.Kind.IsTimestamp():
		row = row.AppendInt(int64(int32(binary.LittleEndian.Uint32(bound))) * unitsPerDay(f.Kind))
	case len(bound) == 4:
		row = row.AppendInt(int64(int32(binary.LittleEndian.Uint32(bound))))
	case len(bound) == 8:
		row = row.AppendInt(int64(binary.LittleEndian.Uint64(bound)))
	}
	return row.Cell(0)
}

// Literal returns iceberg-go's form of a primitive cell that is not null.
func (f *Field) Literal(cell Cell) (iceberggo.Literal, error) {
	if f.Kind == Decimal {
		return iceberggo.LiteralFromBytes(f.Type, cell)
	}
	c := column{field: f}
	c.physical, c.width = physicalType(f)
	return iceberggo.LiteralFromBytes(f.Type, c.plain(cell))
}

// CellOf is the reverse of [Field.Literal].
func (f *Field) CellOf(literal iceberggo.Literal) (Cell, error) {
	if text, ok := literal.(iceberggo.StringLiteral); ok {
		return append(Cell{}, text...), nil
	}
	encoded, err := literal.MarshalBinary()
	if err != nil {
		return nil, fmt.Errorf("a value of column %s: %w", f.Path, err)
	}
	return f.ParseBound(append([]byte{}, encoded...)), nil
}
