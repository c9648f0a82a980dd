package parquet

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
)

// forHive makes a leaf's columns look like those of Java's writers, where Hive depends on that.
func forHive(leaf parquet.Node) parquet.Node { return parquet.Leaf(hiveType{leaf.Type()}) }

type hiveType struct{ parquet.Type }

// Length keeps a type's width in bits out of the footer. If a column has a
// type_length, Hive does not match it with the column that it is looking for.
func (hiveType) Length() int { return 0 }

func (t hiveType) NewDictionary(column, count int, values encoding.Values) parquet.Dictionary {
	return nonEmptyDictionary{t.Type.NewDictionary(column, count, values)}
}

// nonEmptyDictionary has an unused entry if its column holds only nulls, since Hive 3 looks up entry 0 for a null.
type nonEmptyDictionary struct{ parquet.Dictionary }

func (d nonEmptyDictionary) Page() parquet.Page {
	if d.Len() == 0 {
		unused := parquet.ZeroValue(d.Type().Kind())
		if unused.Kind() == parquet.ByteArray {
			unused = parquet.ByteArrayValue([]byte{0}) // a decimal needs a byte
		}
		d.Insert(make([]int32, 1), []parquet.Value{unused})
	}
	return d.Dictionary.Page()
}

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
