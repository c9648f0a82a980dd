package parquet

import (
	"github.com/parquet-go/parquet-go"

	"github.com/millrace-cdc/millrace/connect"
)

// assembler turns the leaves of a row back into a struct.
type assembler struct {
	arena connect.Arena
	// columns has the leaves of each column that are not yet in the struct.
	columns [][]parquet.Value
}

// assemble returns a struct that is valid until the next call.
func (a *assembler) assemble(root *storedField, row parquet.Row) connect.Value {
	a.arena.Reset()
	row.Range(func(column int, leaves []parquet.Value) bool {
		a.columns[column] = leaves
		return true
	})
	return a.value(root)
}

// next returns the zero Value if the column has no more leaves.
func (a *assembler) next(column int) parquet.Value {
	if len(a.columns[column]) == 0 {
		return parquet.Value{}
	}
	return a.columns[column][0]
}

// skip drops one leaf from each of a field's columns.
func (a *assembler) skip(f *storedField) {
	for column := f.first; column < f.end; column++ {
		a.columns[column] = a.columns[column][min(1, len(a.columns[column])):]
	}
}

func (a *assembler) value(f *storedField) connect.Value {
	leaf := a.next(f.first)
	if leaf.DefinitionLevel() < f.definition {
		a.skip(f)
		return connect.Value{}
	}
	switch f.schema.Type {
	case connect.TypeStruct:
		s := a.arena.Struct(f.schema)
		for i, child := range f.children {
			s.Values[i] = a.value(child)
		}
		return s.Value()
	case connect.TypeArray:
		return connect.Array(a.entries(f))
	case connect.TypeMap:
		return connect.Map(a.entries(f))
	}
	a.skip(f)
	return a.scalar(f.schema.Type, leaf)
}

func (a *assembler) entries(f *storedField) (elements []connect.Value) {
	if a.next(f.first).DefinitionLevel() == f.definition {
		a.skip(f)
		return nil
	}
	for more := true; more; more = a.next(f.first).RepetitionLevel() == f.repetition {
		for _, child := range f.children {
			elements = append(elements, a.value(child))
		}
	}
	return elements
}

func (a *assembler) scalar(typ connect.Type, leaf parquet.Value) connect.Value {
	switch typ {
	case connect.TypeBoolean:
		return connect.Bool(leaf.Boolean())
	case connect.TypeInt32:
		return connect.Int32(leaf.Int32())
	case connect.TypeInt64:
		return connect.Int64(leaf.Int64())
	case connect.TypeFloat32:
		return connect.Float32(leaf.Float())
	case connect.TypeFloat64:
		return connect.Float64(leaf.Double())
	case connect.TypeString:
		return a.arena.String(leaf.ByteArray())
	}
	return connect.Bytes(leaf.ByteArray())
}
