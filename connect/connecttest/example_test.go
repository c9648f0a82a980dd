package connecttest_test

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

// dropRepeats drops a record whose value equals the previous one's.
type dropRepeats struct {
	previous connect.Value
	// forgetsToClone gives the transform a bug.
	forgetsToClone bool
}

func (*dropRepeats) Define(*connect.ConfigDef) {}

func (t *dropRepeats) Apply(_ *connect.Arena, r *connect.Record) (keep bool, err error) {
	keep = !r.Value.Equal(t.previous)
	t.previous = r.Value.Clone()
	if t.forgetsToClone {
		t.previous = r.Value
	}
	return keep, nil
}

// A check returns the plugin's output, or the first mistake that it finds.
func ExampleCheckTransform() {
	list := connect.Record{Topic: "lists", Value: connect.Array([]connect.Value{connect.Int64(1)})}
	for _, transform := range []*dropRepeats{{}, {forgetsToClone: true}} {
		plugin := connect.TransformPlugin{
			PluginInfo: connect.PluginInfo{Class: "com.example.DropRepeats", Doc: "Drops repeated values."},
			New:        func() connect.Transform { return transform },
		}
		kept, err := connecttest.CheckTransform(plugin, connect.Props{}, list, list)
		firstSentence, _, _ := strings.Cut(fmt.Sprint(err), ". ")
		fmt.Println(len(kept), firstSentence)
	}
	// Output:
	// 1 <nil>
	// 0 record 1: the plugin uses a record, struct, array or map after the call that received it has returned
}

func ExampleCheckValue() {
	schema := &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{{Name: "id", Schema: &connect.Schema{Type: connect.TypeInt64}}}}
	row := &connect.Struct{Schema: schema, Values: []connect.Value{connect.Int32(7)}}
	fmt.Println(connecttest.CheckValue(schema, row.Value()))
	// Output: field "id": a value is INT32, and its schema says INT64
}
