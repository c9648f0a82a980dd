package datafile

import (
	"testing"

	iceberggo "github.com/apache/iceberg-go"
)

func TestAFieldIsSelectedOnce(t *testing.T) {
	text := iceberggo.PrimitiveTypes.String
	schema, err := NewSchema(iceberggo.NewSchema(0, iceberggo.NestedField{ID: 1, Name: "id", Type: text}, iceberggo.NestedField{ID: 2, Name: "shard", Type: text}))
	if err != nil {
		t.Fatal(err)
	}
	if fields := schema.Select(2, 1, 2, 9).Fields; len(fields) != 2 || fields[0].ID != 2 || fields[1].ID != 1 {
		t.Errorf("got %v", fields)
	}
}
