package format

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/parquet-go/parquet-go"

	"github.com/millrace-cdc/millrace/connect"
)

func openParquet(t *testing.T, schema *connect.Schema, row connect.Value) *parquet.File {
	t.Helper()
	object := encode(t, views(t, connect.Props{"format.class": "ParquetFormat"})[0].Format, 1, schema, row)
	file, err := parquet.OpenFile(bytes.NewReader(object), int64(len(object)))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestTheFooterHasAnAvroSchemaAndNoTypeLength(t *testing.T) {
	g := generator{random: rand.New(rand.NewPCG(1, 0))}
	nested, logical := g.structSchema(3), logicalRow()
	logical.Schema.Optional = true
	for _, file := range []*parquet.File{openParquet(t, nested, g.value(nested)), openParquet(t, logical.Schema, logical.Value())} {
		for _, element := range file.Metadata().Schema {
			if element.TypeLength.Valid {
				t.Errorf("%s has the type_length %d", element.Name, element.TypeLength.V)
			}
		}
		schema, _ := file.Lookup("parquet.avro.schema")
		if _, err := goavro.NewCodec(schema); err != nil || !strings.HasPrefix(schema, `{"type":"record"`) {
			t.Errorf("parquet.avro.schema is %q: %v", schema, err)
		}
	}
}

func TestParquetHoldsNamesThatAvroCannot(t *testing.T) {
	row := logicalRow()
	row.Schema.Fields[0].Name = "list price"
	if schema, found := openParquet(t, row.Schema, row.Value()).Lookup("parquet.avro.schema"); found {
		t.Errorf("got %s", schema)
	}
}

func TestAColumnOfNullsHasNoEmptyDictionary(t *testing.T) {
	row := logicalRow()
	for i := range row.Values {
		row.Schema.Fields[i].Schema.Optional, row.Values[i] = true, connect.Value{}
	}
	for i, column := range openParquet(t, row.Schema, row.Value()).RowGroups()[0].ColumnChunks() {
		pages := column.Pages()
		page, err := pages.ReadPage()
		if err != nil || pages.Close() != nil {
			t.Fatal(err)
		}
		if page.NumNulls() != 1 || page.Dictionary() != nil && page.Dictionary().Len() == 0 {
			t.Errorf("%s has %d nulls, or an empty dictionary", row.Schema.Fields[i].Name, page.NumNulls())
		}
	}
}
