package format

import (
	"github.com/parquet-go/parquet-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/avrodata"
)

// withoutLength keeps a leaf's width in bits out of the footer. Java's writers leave type_length
// unset for such types, and Hive takes a column that has it for another than the one it asks for.
func withoutLength(leaf parquet.Node) parquet.Node { return parquet.Leaf(unsizedType{leaf.Type()}) }

type unsizedType struct{ parquet.Type }

func (unsizedType) Length() int { return 0 }

// avroMetadata gives readers of Avro records the schema's names, defaults and connect.* properties.
// There is none for a schema that Avro does not allow, such as one with a space in a name; Parquet needs none.
func avroMetadata(schema *connect.Schema, mapping avrodata.Options) []parquet.WriterOption {
	row := *schema
	row.Optional = false // readers expect a record, not a union
	encoder, err := avrodata.NewEncoder(&row, mapping)
	if err != nil {
		return nil
	}
	return []parquet.WriterOption{parquet.KeyValueMetadata("parquet.avro.schema", encoder.Schema())}
}
