package cell

import (
	"encoding/json"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Canonical returns a cell as [table.Field.Canonical] gives its value in a column of a type, but a geometry as its bytes in hex.
func Canonical(f *datafile.Field, c datafile.Cell, to table.Type) (text string, ok bool) {
	if c == nil || to.Kind.IsSpatial() {
		return Text(f, c), true
	}
	return to.Convert(Text(f, c), typeOf(f))
}

// CanonicalValue returns what [Canonical] must give for the cell of a record's value.
// It makes no cell if it can help it, so that a comparison of the two would show a fault of the [Reader].
func CanonicalValue(f *table.Field, value json.RawMessage, to table.Type) (text string, ok bool) {
	switch {
	case table.IsNull(value), f.Type.Kind.HasDate() && value[0] == '{' && isZeroDate(string(value)):
		return table.NullText, true
	case f.Type.Kind.IsSpatial() && to.Kind.IsSpatial():
		binary := &datafile.Field{Kind: datafile.Binary}
		row, ok := NewReader(f, binary).Append(nil, string(value))
		return Text(binary, row.Cell(0)), ok
	case f.Type.Kind.IsNumber() && to.Kind == table.AsText:
		return f.Canonical(value, f.Type)
	}
	return f.Canonical(value, to)
}
