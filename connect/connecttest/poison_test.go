package connecttest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

// memory is a way to remember a record: it returns a function that gives the record's one field later.
type memory func(r *connect.Record) (recall func() connect.Value)

var safeMemories = map[string]memory{
	"a cloned struct": func(r *connect.Record) func() connect.Value {
		kept := r.Value.Clone()
		return func() connect.Value { return field(kept) }
	},
	"a cloned record": func(r *connect.Record) func() connect.Value {
		kept := r.Clone()
		return func() connect.Value { return field(kept.Value) }
	},
	"a string": func(r *connect.Record) func() connect.Value {
		kept := field(r.Value).Text()
		return func() connect.Value { return connect.String(kept) }
	},
}

var unsafeMemories = map[string]memory{
	"a struct": func(r *connect.Record) func() connect.Value {
		kept := r.Value
		return func() connect.Value { return field(kept) }
	},
	"a nested array": func(r *connect.Record) func() connect.Value {
		kept := r.Value.Struct().Values[0].Elements()
		return func() connect.Value { return kept[0] }
	},
	"a record's address": func(r *connect.Record) func() connect.Value {
		return func() connect.Value { return field(r.Value) }
	},
}

var (
	list     = &connect.Schema{Type: connect.TypeArray, Values: text}
	nested   = &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{{Name: "notes", Schema: list}}}
	textUses = map[string]func(connect.Value) string{"read": connect.Value.Text, "printed": connect.Value.String}
)

// nestedRow is larger than an arena's first block.
func nestedRow(note string) (*connect.Schema, connect.Value) {
	notes := make([]connect.Value, 300)
	for i := range notes {
		notes[i] = connect.String(note)
	}
	return nested, (&connect.Struct{Schema: nested, Values: []connect.Value{connect.Array(notes)}}).Value()
}

func field(row connect.Value) connect.Value { return row.Struct().Values[0].Elements()[0] }

func expectOnlyUnsafeMemoriesToFail(t *testing.T, check func(memory, func(connect.Value) string) error) {
	t.Helper()
	for how, use := range textUses {
		for what, remember := range safeMemories {
			if err := check(remember, use); err != nil {
				t.Errorf("%s that is %s later: %v", what, how, err)
			}
		}
		for what, remember := range unsafeMemories {
			expectKeptMemory(t, what+" that is "+how+" later", check(remember, use))
		}
	}
}

func expectKeptMemory(t *testing.T, name string, err error) {
	t.Helper()
	if message := fmt.Sprint(err); !strings.Contains(message, "after the call that received it") || !strings.Contains(message, "Value.Clone") {
		t.Errorf("%s: got %v, want the cause and the remedy", name, err)
	}
}

// bufferingSink writes its records in Flush.
type bufferingSink struct {
	sink
	remember memory
	use      func(connect.Value) string
	recalls  []func() connect.Value
}

func (s *bufferingSink) StartTask(context.Context, *connect.SinkEnv) (connect.SinkTask, error) {
	return s, nil
}

func (s *bufferingSink) Put(_ context.Context, batch *connect.SinkBatch) error {
	for i := range batch.Records {
		s.recalls = append(s.recalls, s.remember(&batch.Records[i]))
	}
	return nil
}

func (s *bufferingSink) Flush(_ context.Context, delivered map[connect.TopicPartition]int64) (map[connect.TopicPartition]int64, error) {
	for _, recall := range s.recalls {
		*s.stored = append(*s.stored, s.use(recall())...)
	}
	s.recalls = nil
	return delivered, nil
}

func TestASinkThatKeepsBatchMemoryFails(t *testing.T) {
	expectOnlyUnsafeMemoriesToFail(t, func(remember memory, use func(connect.Value) string) error {
		var stored []byte
		return connecttest.CheckSink(connecttest.SinkCase{
			Plugin: connect.SinkPlugin{PluginInfo: info, New: func() connect.SinkConnector {
				return &bufferingSink{sink: sink{stored: &stored}, remember: remember, use: use}
			}},
			Value: nestedRow, Stored: func() ([]byte, error) { return stored, nil },
		})
	})
}

// transformFunc is a transform that declares no settings and no traits.
type transformFunc func(arena *connect.Arena, r *connect.Record) (keep bool)

func (transformFunc) Define(*connect.ConfigDef) {}

func (f transformFunc) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	if r.ValueSchema != nested {
		return true, nil
	}
	return f(arena, r), nil
}

func checkTransform(f transformFunc) error {
	r := connect.Record{Topic: "t"}
	r.ValueSchema, r.Value = nestedRow("a")
	_, err := connecttest.CheckTransform(connect.TransformPlugin{PluginInfo: info, New: func() connect.Transform { return f }}, nil, r)
	return err
}

func TestATransformThatKeepsBatchMemoryFails(t *testing.T) {
	expectOnlyUnsafeMemoriesToFail(t, func(remember memory, use func(connect.Value) string) error {
		var previous func() connect.Value
		return checkTransform(func(_ *connect.Arena, r *connect.Record) bool {
			if previous != nil {
				r.Key = connect.String(use(previous()))
			}
			previous = remember(r)
			return true
		})
	})

	var previous connect.Value
	expectKeptMemory(t, "a row that is only compared", checkTransform(func(_ *connect.Arena, r *connect.Record) bool {
		repeated := r.Value.Equal(previous)
		previous = r.Value
		return !repeated
	}))

	var constant []connect.Value
	expectKeptMemory(t, "its own array from the arena", checkTransform(func(arena *connect.Arena, r *connect.Record) bool {
		if constant == nil {
			constant = arena.Values(1)
		}
		r.Key = connect.Array(constant)
		return true
	}))
}
