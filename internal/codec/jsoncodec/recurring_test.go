package jsoncodec_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

func TestASourceBlockDoesNotDependOnEarlierOnes(t *testing.T) {
	text := &connect.Schema{Type: connect.TypeString, Optional: true}
	schema := &connect.Schema{Type: connect.TypeStruct, Name: "io.debezium.connector.mysql.Source", Fields: []connect.Field{
		{Name: "a", Schema: text}, {Name: "b", Schema: text}, {Name: "c", Schema: text},
	}}
	value := rapid.SampledFrom([]connect.Value{connect.String("x"), connect.String("x"), connect.String("y\""), {}, connect.Int64(1)})
	rapid.Check(t, func(t *rapid.T) {
		used := jsoncodec.NewEncoder(jsoncodec.Options{})
		for _, values := range rapid.SliceOfN(rapid.SliceOfN(value, 3, 3), 20, 40).Draw(t, "blocks") {
			block := (&connect.Struct{Schema: schema, Values: values}).Value()
			got := fmt.Sprint(used.Append(nil, schema, block))
			if want := fmt.Sprint(jsoncodec.NewEncoder(jsoncodec.Options{}).Append(nil, schema, block)); got != want {
				t.Fatalf("%v gave %s, want %s", block, got, want)
			}
		}
	})
}
