package format

import (
	"errors"
	"math"
	"strings"
	"testing"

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
