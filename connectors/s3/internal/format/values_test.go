package format

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/parquet-go/parquet-go"

	"github.com/millrace-cdc/millrace/connect"
)

func TestAnUnsignedNumberKeepsItsDigitsOrStops(t *testing.T) {
	schema := &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{
		{Name: "n", Schema: &connect.Schema{Type: connect.TypeInt64, Default: connect.Uint64(math.MaxUint64)}},
	}}
	row := func(n uint64) connect.Value {
		return (&connect.Struct{Schema: schema, Values: []connect.Value{connect.Uint64(n)}}).Value()
	}
	if got := encode(t, views(t, nil)[0].Format, 1, schema, row(1<<63)); string(got) != "{\"n\":9223372036854775808}\n" {
		t.Errorf("JSON has %s", got)
	}
	for _, class := range []string{"AvroFormat", "ParquetFormat"} {
		f := views(t, connect.Props{"format.class": class})[0].Format
		encode(t, f, 1, schema, row(1<<63-1)) // the default stops nothing
		if _, err := f.AppendRow(nil, schema, row(1<<63)); !errors.Is(err, connect.ErrUint64) || !strings.Contains(err.Error(), `field "n"`) {
			t.Errorf("%s: got %v", class, err)
		}
	}
}

func TestFilesTellHiveTheirCalendar(t *testing.T) {
	schema := &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{
		{Name: "day", Schema: &connect.Schema{Type: connect.TypeInt32, Name: connect.LogicalDate}},
	}}
	object := func(class string) *bytes.Reader {
		row := &connect.Struct{Schema: schema, Values: []connect.Value{connect.Int32(-354285)}}
		return bytes.NewReader(encode(t, views(t, connect.Props{"format.class": class})[0].Format, 1, schema, row.Value()))
	}
	avro, err := goavro.NewOCFReader(object("AvroFormat"))
	if err != nil || string(avro.MetaData()["writer.proleptic"]) != "true" {
		t.Errorf("the Avro header lacks writer.proleptic: %v", err)
	}
	data := object("ParquetFormat")
	file, err := parquet.OpenFile(data, data.Size())
	if err != nil {
		t.Fatal(err)
	}
	if proleptic, _ := file.Lookup("writer.date.proleptic"); proleptic != "true" {
		t.Error("the Parquet footer lacks writer.date.proleptic")
	}
}
