package jsoncodec

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

func TestNestingLimit(t *testing.T) {
	decoder := NewDecoder(Options{})
	for depth, want := range map[int]error{maxNesting: nil, maxNesting + 1: errTooDeep, 1 << 20: errTooDeep} {
		nested := strings.Repeat("[", depth) + strings.Repeat("]", depth)
		for _, text := range []string{nested, " " + nested} {
			if _, err := decoder.DecodeRaw(&connect.Arena{}, []byte(text)); !errors.Is(err, want) {
				t.Errorf("depth %d: got %v, want %v", depth, err, want)
			}
		}
	}
}

func schemaOf(t *testing.T, decoder *Decoder, name string) *connect.Schema {
	t.Helper()
	data := fmt.Appendf(nil, `{"schema":{"type":"string","name":%q,"default":"d"},"payload":"x"}`, name)
	schema, _, err := decoder.DecodeEnvelope(&connect.Arena{}, data)
	clear(data)
	if err != nil || schema.Name != name || schema.Default.Text() != "d" {
		t.Fatalf("got %+v, %v, want a schema that outlives its record", schema, err)
	}
	return schema
}

func TestEqualSchemasShareOnePointer(t *testing.T) {
	decoder, first := NewDecoder(Options{}), map[string]*connect.Schema{}
	for i := range 10 * recentSchemas {
		name := fmt.Sprint("table", i/2%(2*recentSchemas))
		schema := schemaOf(t, decoder, name)
		if first[name] == nil {
			first[name] = schema
		}
		if schema != first[name] {
			t.Fatalf("the schema of %s was parsed again", name)
		}
	}
}

func TestSchemaCacheIsBounded(t *testing.T) {
	decoder, padding := NewDecoder(Options{}), strings.Repeat("x", maxSchemaText/8)
	for i := range 9 {
		schemaOf(t, decoder, fmt.Sprint(i, padding))
	}
	if kept := len(decoder.schemas.byText); kept >= 8 {
		t.Errorf("%d schemas are kept, each an eighth of the limit", kept)
	}
}

func TestStructDefaultSurvivesARoundTrip(t *testing.T) {
	const block = `{"type":"struct","fields":[{"type":"int8","optional":false,"field":"a"}],"optional":true,"default":{"a":1}}`
	schema, err := ParseSchema(block, Options{})
	if err != nil {
		t.Fatal(err)
	}
	got, err := NewEncoder(Options{Nulls: debezium.ReplaceNulls}).AppendEnvelope(nil, schema, connect.Value{})
	if want := `{"schema":` + block + `,"payload":{"a":1}}`; string(got) != want || !schema.Equal(schema.Copy()) {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
}

func TestEncoderRefusesAValueOfTheWrongType(t *testing.T) {
	structOf := func(name string) *connect.Schema {
		return &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{{Name: name, Schema: &connect.Schema{Type: connect.TypeInt32}}}}
	}
	row := func(name string, v connect.Value) connect.Value {
		return (&connect.Struct{Schema: structOf(name), Values: []connect.Value{v}}).Value()
	}
	for want, v := range map[string]connect.Value{
		`field "id": null, but`:            row("id", connect.Value{}),
		`field "id": the value is STRING`:  row("id", connect.String("1")),
		"was not built for the schema":     row("other", connect.Int32(1)),
		"INT8, but its schema says STRUCT": connect.Int8(1),
	} {
		out, err := NewEncoder(Options{}).AppendEnvelope([]byte("kept"), structOf("id"), v)
		if string(out) != "kept" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, %v, want the error %q", out, err, want)
		}
	}
}

func TestASchemaThatIsNotAnObjectIsRefused(t *testing.T) {
	for _, schema := range []string{`1`, `"int32"`, `[]`, `true`, `{"type":"array","items":1}`, `{"type":"struct","fields":[1]}`} {
		if _, _, err := NewDecoder(Options{}).DecodeEnvelope(&connect.Arena{}, []byte(`{"schema":`+schema+`,"payload":null}`)); err == nil {
			t.Errorf("%s was read", schema)
		}
	}
}
