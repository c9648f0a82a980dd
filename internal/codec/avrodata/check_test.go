package avrodata

import (
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"

	"github.com/millrace-cdc/millrace/connect"
)

func recordOf(fields string) string {
	return `{"type":"record","name":"Row","fields":[` + fields + `]}`
}

func TestAnInvalidSchemaIsRefused(t *testing.T) {
	for schema, want := range map[string]string{
		recordOf(`{"name":"a","type":"int"},{"name":"a","type":"long"}`): `unique name: "a"`,
		recordOf(`{"type":"int"}`):                                       "valid name",
		recordOf(`"int"`):                                                "a type is missing",
		`{"type":"record","fields":[]}`:                                  "valid name",
		`{"type":"enum","name":"E","symbols":["A",1]}`:                   "symbol",
		`{"type":"fixed","name":"F"}`:                                    "size",
		`{"type":"fixed","name":"F","size":-2}`:                          "size",
		`["null","int","null"]`:                                          "unique type",
		`["null",["int"]]`:                                               "a union holds a union",
		`[]`:                                                             "one or more members",
	} {
		_, err := NewDecoder(Definition{Text: schema}, lossless)
		if err == nil || !strings.Contains(err.Error(), "not a valid Avro schema") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", schema, err, want)
		}
	}
}

func TestAUnionOfTwoIntsIsNotWritten(t *testing.T) {
	schema := &connect.Schema{Type: connect.TypeStruct, Name: unionType, Fields: []connect.Field{
		{Name: "small", Schema: &connect.Schema{Type: connect.TypeInt8}}, {Name: "large", Schema: &connect.Schema{Type: connect.TypeInt32}},
	}}
	if _, err := NewEncoder(schema, lossless); err == nil || !strings.Contains(err.Error(), "unique type: int") {
		t.Errorf("got %v", err)
	}
}

// If goavro comes to accept all of these, it can be given a schema's own text in place of an outline.
func TestSchemasThatOnlyGoavroRefusesAreRead(t *testing.T) {
	for _, schema := range []string{
		recordOf(`{"name":"订单","type":"int"},{"name":"价格","type":"int"}`),
		`{"type":"record","name":"Value","namespace":"east-1.shop.2024","fields":[]}`,
		recordOf(`{"name":"price","type":[{"type":"bytes","logicalType":"decimal","scale":2,"precision":9},"null"],"default":"\u0001"}`),
		`{"type":"bytes","logicalType":"decimal","scale":-2,"precision":9}`,
		`{"type":"record","name":"array","fields":[{"name":"a","type":["array",{"type":"array","items":"int"}]}]}`,
		`["null",{"type":"enum","name":"E","symbols":[]}]`,
		`{"type":"fixed","name":"F","size":0}`,
	} {
		if _, err := (Definition{Text: schema}).parse(); err != nil {
			t.Errorf("%s: %v", schema, err)
		}
		if _, err := goavro.NewCodec(schema); err == nil {
			t.Errorf("goavro accepts %s", schema)
		}
	}
}
