package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"github.com/millrace-cdc/millrace/connect"
)

// Read visits each row of a file as a struct, which is valid until visit returns. It holds one page of each column in memory.
// Dates and times are the counts that the file has, and a decimal is Connect's Decimal.
func Read(in io.ReaderAt, size int64, visit func(schema *connect.Schema, row connect.Value) error) error {
	file, err := parquet.OpenFile(in, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(readBufferSize))
	if err != nil {
		return fmt.Errorf("it is no whole Parquet file: %w", err)
	}
	if usesHadoopLZ4(file.Metadata()) {
		return readHadoopLZ4(in, file.Metadata(), visit)
	}
	root, err := readField(file.Root(), false)
	if err != nil {
		return err
	}
	rows := assembler{columns: make([][]parquet.Value, root.end)}
	for _, group := range file.RowGroups() {
		err := eachRow(group, func(row parquet.Row) error { return visit(root.schema, rows.assemble(root, row)) })
		if err != nil {
			return err
		}
	}
	return nil
}

func eachRow(group parquet.RowGroup, visit func(parquet.Row) error) error {
	rows := group.Rows()
	defer rows.Close()
	batch := make([]parquet.Row, rowsPerCall)
	for {
		n, readErr := rows.ReadRows(batch)
		for _, row := range batch[:n] {
			if err := visit(row); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
}

// storedField is a part of a file's schema, with the columns that hold it.
type storedField struct {
	schema *connect.Schema
	// children are a struct's fields, an array's element, or a map's key and value.
	children []*storedField
	// The field's leaves are the columns from first up to end.
	first, end int
	// definition is the level from which the field is not null, and repetition that at which an array or map repeats.
	definition, repetition int
}

// readField maps a column of the file. isElement is true for the repeated column of a list that has no level for its elements.
func readField(c *parquet.Column, isElement bool) (f *storedField, err error) {
	f = &storedField{schema: &connect.Schema{Optional: c.Optional()}, definition: c.MaxDefinitionLevel()}
	members := c.Columns()
	switch {
	case c.Repeated() && !isElement && c.Depth() > 0:
		return nil, fmt.Errorf("its column %s repeats outside a list, which no sink writes", c.Name())
	case c.Leaf():
		f.first, f.end = c.Index(), c.Index()+1
		return f, readLeafType(f.schema, c)
	case len(members) == 0:
		return nil, fmt.Errorf("its group %s has no columns", c.Name())
	case len(members) == 1 && members[0].Repeated():
		err = f.readRepeated(c, members[0])
	default:
		err = f.readChildren(members)
		f.schema.Type = connect.TypeStruct
		for i, child := range f.children {
			f.schema.Fields = append(f.schema.Fields, connect.Field{Name: members[i].Name(), Schema: child.schema})
		}
	}
	if err != nil {
		return nil, err
	}
	f.first, f.end = f.children[0].first, f.children[len(f.children)-1].end
	return f, nil
}

func (f *storedField) readChildren(members []*parquet.Column) error {
	for _, member := range members {
		child, err := readField(member, member.Repeated() && f.repetition > 0)
		if err != nil {
			return err
		}
		f.children = append(f.children, child)
	}
	return nil
}

// readRepeated maps a list or a map. Java's writers may leave out a list's middle level, and then name the repeated column array.
func (f *storedField) readRepeated(c, entry *parquet.Column) error {
	f.repetition = entry.MaxRepetitionLevel()
	_, isMap := logicalType(c).(*parquetformat.MapType)
	members := entry.Columns()
	isMap = isMap && len(members) == 2
	if !isMap && (len(members) != 1 || entry.Name() == "array") {
		members = []*parquet.Column{entry}
	}
	if err := f.readChildren(members); err != nil {
		return err
	}
	f.schema.Type, f.schema.Values = connect.TypeArray, f.children[len(f.children)-1].schema
	if isMap {
		f.schema.Type, f.schema.Keys = connect.TypeMap, f.children[0].schema
	}
	return nil
}

func logicalType(c *parquet.Column) parquetformat.LogicalTypeValue {
	if logical := c.Type().LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

var leafTypes = map[parquet.Kind]connect.Type{
	parquet.Boolean: connect.TypeBoolean, parquet.Int32: connect.TypeInt32, parquet.Int64: connect.TypeInt64,
	parquet.Float: connect.TypeFloat32, parquet.Double: connect.TypeFloat64,
	parquet.ByteArray: connect.TypeBytes, parquet.FixedLenByteArray: connect.TypeBytes,
}

func readLeafType(schema *connect.Schema, c *parquet.Column) error {
	var known bool
	schema.Type, known = leafTypes[c.Type().Kind()]
	switch logical := logicalType(c).(type) {
	case *parquetformat.StringType, *parquetformat.EnumType, *parquetformat.JsonType:
		schema.Type = connect.TypeString
	case *parquetformat.DecimalType:
		known = schema.Type == connect.TypeBytes
		*schema = *connect.DecimalSchema(int(logical.Scale))
		schema.Optional = c.Optional()
	}
	if !known {
		return fmt.Errorf("its column %s has the type %s, which no sink writes", c.Name(), c.Type())
	}
	return nil
}
