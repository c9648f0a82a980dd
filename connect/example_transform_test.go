package connect_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

type lowerCase struct {
	field   string
	indexes connect.PlanCache[*connect.Schema, int]
}

func (t *lowerCase) Define(d *connect.ConfigDef) {
	d.String(&t.field, "field", "The text field to put in lower case.").Required()
}

func (*lowerCase) Traits() connect.Traits { return connect.Traits{Stateless: true} }

func (t *lowerCase) Apply(arena *connect.Arena, r *connect.Record) (keep bool, err error) {
	if r.Value.Type() != connect.TypeStruct { // such as a tombstone
		return true, nil
	}
	in := r.Value.Struct()
	index, err := t.indexes.Get(in.Schema, t.findField)
	if err != nil {
		return false, err
	}
	// Other records may share the input, so the result is a new struct.
	out := arena.Struct(in.Schema)
	copy(out.Values, in.Values)
	if text := in.Values[index]; !text.IsNull() {
		out.Values[index] = connect.String(strings.ToLower(text.Text()))
	}
	r.Value = out.Value()
	return true, nil
}

// findField runs once for each schema.
func (t *lowerCase) findField(schema *connect.Schema) (int, error) {
	index := schema.FieldIndex(t.field)
	if index < 0 || schema.Fields[index].Schema.Type != connect.TypeString {
		return 0, fmt.Errorf("the value has no text field %q; correct the setting field", t.field)
	}
	return index, nil
}

// A transform replaces parts of a record. CheckTransform applies it and returns the results.
func ExampleTransform() {
	plugin := connect.TransformPlugin{
		PluginInfo: connect.PluginInfo{Class: "com.example.LowerCase", Doc: "Puts a field in lower case."},
		New:        func() connect.Transform { return &lowerCase{} },
	}
	schema := &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{{Name: "email", Schema: &connect.Schema{Type: connect.TypeString}}}}
	user := &connect.Struct{Schema: schema, Values: []connect.Value{connect.String("Sales@Example.COM")}}

	records, err := connecttest.CheckTransform(plugin, connect.Props{"field": "email"},
		connect.Record{Topic: "users", ValueSchema: schema, Value: user.Value()})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(records[0].Value.Struct().Get("email").Text())
	// Output: sales@example.com
}
