package connecttest_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

var (
	info = connect.PluginInfo{Class: "test.Plugin", Doc: "A plugin with one flaw, or none."}
	text = &connect.Schema{Type: connect.TypeString}
	row  = &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{{Name: "note", Schema: text}}}
)

func rowOf(note string) (*connect.Schema, connect.Value) {
	return row, (&connect.Struct{Schema: row, Values: []connect.Value{connect.String(note)}}).Value()
}

// expect runs check for each flaw, and wants an error that says so. The flaw "" is none.
func expect(t *testing.T, flaws map[string]string, check func(flaw string) error) {
	t.Helper()
	if err := check(""); err != nil {
		t.Errorf("a plugin without a flaw fails: %v", err)
	}
	for flaw, want := range flaws {
		if err := check(flaw); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", flaw, err, want)
		}
	}
}

type flawed struct {
	flaw  string
	calls int32
	kept  []connect.Value
}

func (f *flawed) Define(d *connect.ConfigDef) {
	var names []string
	d.List(&names, "names", map[bool]string{true: "Some names."}[f.flaw != "undocumented"])
	if f.flaw == "two types" {
		d.Int(new(int), "names", "A number.")
	}
	d.Rule(func() {
		if f.flaw == "trusting rule" {
			_ = names[0]
		}
	})
}

func (f *flawed) TaskConfigs(props connect.Props, _ int) ([]connect.Props, error) {
	return []connect.Props{props}, nil
}

func (f *flawed) Traits() connect.Traits {
	return connect.Traits{Stateless: true, IgnoresContent: f.flaw == "reads content"}
}

func (f *flawed) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	if r.ValueSchema != row && f.flaw != "assumes a struct" {
		return false, nil
	}
	out := arena.Struct(row)
	copy(out.Values, r.Value.Struct().Values)
	f.calls++
	switch f.flaw {
	case "in place":
		r.Value.Struct().Values[0] = connect.String("changed")
	case "shared headers":
		r.Headers = append(r.Headers, connect.Header{Key: "added"})
	case "wrong type":
		out.Values[0] = connect.Int32(1)
	case "stateful":
		r.Partition = f.calls
	case "fresh schemas":
		r.ValueSchema = row.Copy()
	}
	r.Value = out.Value()
	return true, nil
}

func TestTransformFlawsAreFound(t *testing.T) {
	r := connect.Record{Topic: "t"}
	r.ValueSchema, r.Value = rowOf("a")
	expect(t, map[string]string{
		"undocumented": "does not document names", "two types": "twice", "trusting rule": "panics", "assumes a struct": "panics", "in place": "in place", "shared headers": "in place",
		"wrong type": `field "note"`, "stateful": "Stateless", "fresh schemas": "PlanCache", "reads content": "IgnoresContent",
	}, func(flaw string) error {
		_, err := connecttest.CheckTransform(connect.TransformPlugin{PluginInfo: info, New: func() connect.Transform { return &flawed{flaw: flaw} }}, nil, r)
		return err
	})
}

func (f *flawed) Encode(dst []byte, _ string, _ *connect.Schema, v connect.Value) ([]byte, bool, error) {
	if v.Type() != connect.TypeString {
		return dst, f.flaw != "empty tombstone", nil
	}
	if f.flaw == "overwrites" {
		dst = dst[:0]
	}
	return append(dst, v.Text()...), false, nil
}

func (f *flawed) Decode(arena *connect.Arena, _ string, data []byte) (*connect.Schema, connect.Value, error) {
	switch {
	case data == nil:
		return nil, connect.Value{}, nil
	case f.flaw == "lossy":
		data = nil
	case f.flaw == "trusts length":
		_ = data[2]
	case f.flaw == "keeps an array":
		if f.kept == nil {
			f.kept = arena.Values(1)
			f.kept[0] = arena.String(data)
		}
		return text, f.kept[0], nil
	}
	return text, arena.String(data), nil
}

func TestConverterFlawsAreFound(t *testing.T) {
	expect(t, map[string]string{"empty tombstone": "tombstone", "overwrites": "append", "lossy": "after reading", "trusts length": "panics", "keeps an array": "Value.Clone"}, func(flaw string) error {
		plugin := connect.ConverterPlugin{PluginInfo: info, New: func() connect.Converter { return &flawed{flaw: flaw} }}
		_, err := connecttest.CheckConverter(plugin, nil, connect.Record{Topic: "t", ValueSchema: text, Value: connect.String("abc")})
		return err
	})
}

type source struct {
	flawed
	next int64
}

var partition = connect.SourcePartition{"name": "p"}

func (s *source) StartTask(ctx context.Context, env *connect.SourceEnv) (connect.SourceTask, error) {
	offset, err := env.Offsets.Offset(ctx, partition)
	if offset != nil && s.flaw != "ignores its offset" {
		s.next = offset["next"].(int64)
	}
	return s, err
}

func (s *source) Run(ctx context.Context, out connect.SourceOutput) (err error) {
	for n := s.next; n < 4 && err == nil; n++ {
		err = out.Emit(ctx, 1, func(batch *connect.SourceBatch) error {
			if s.kept == nil || s.flaw != "keeps an array" {
				s.kept = batch.Values(1)
			}
			r := batch.Add("t")
			r.Key = connect.Array(s.kept)
			r.Value = connect.Int64(n)
			next := map[string]any{"ahead": n + 2, "nested offset": []int64{n}}[s.flaw]
			if next == nil {
				next = int(n + 1)
			}
			batch.Advance(partition, connect.SourceOffset{"next": next})
			return nil
		})
	}
	if s.flaw == "ignores its context" {
		time.Sleep(time.Minute)
	}
	return err
}

func (*source) Close() error { return nil }

// timeoutFor is short only where the flaw is to keep the check waiting.
func timeoutFor(flaw string) time.Duration {
	if flaw == "ignores its context" || flaw == "never commits" {
		return 20 * time.Millisecond
	}
	return 0
}

func TestSourceFlawsAreFound(t *testing.T) {
	expect(t, map[string]string{"ignores its offset": "never resumed", "ahead": "3 records are due", "nested offset": "only strings", "ignores its context": "does not return", "keeps an array": "Value.Clone"}, func(flaw string) error {
		plugin := connect.SourcePlugin{PluginInfo: info, New: func() connect.SourceConnector { return &source{flawed: flawed{flaw: flaw}} }}
		_, err := connecttest.CheckSource(connecttest.SourceCase{Plugin: plugin, Count: 4, Timeout: timeoutFor(flaw)})
		return err
	})
}

type sink struct {
	flawed
	pending []connect.Value
	stored  *[]byte
}

func (s *sink) StartTask(context.Context, *connect.SinkEnv) (connect.SinkTask, error) { return s, nil }

func (s *sink) Put(_ context.Context, batch *connect.SinkBatch) error {
	for _, r := range batch.Records {
		if s.flaw != "keeps the batch" {
			r.Value = r.Value.Clone()
		}
		s.pending = append(s.pending, r.Value)
	}
	return nil
}

func (s *sink) Flush(_ context.Context, delivered map[connect.TopicPartition]int64) (map[connect.TopicPartition]int64, error) {
	switch s.flaw {
	case "never commits":
		return nil, nil
	case "commits early":
		return delivered, nil
	}
	for _, v := range s.pending {
		*s.stored = append(*s.stored, v.String()...)
	}
	s.pending = nil
	return delivered, nil
}

func (*sink) Open(context.Context, []connect.Claim) error                  { return nil }
func (*sink) Tick(context.Context) error                                   { return nil }
func (*sink) Revoke(context.Context, []connect.TopicPartition, bool) error { return nil }
func (*sink) Close() error                                                 { return nil }

func TestSinkFlawsAreFound(t *testing.T) {
	expect(t, map[string]string{"commits early": "is not stored", "keeps the batch": "is not stored", "never commits": "does not commit"}, func(flaw string) error {
		var stored []byte
		return connecttest.CheckSink(connecttest.SinkCase{
			Plugin: connect.SinkPlugin{PluginInfo: info, New: func() connect.SinkConnector { return &sink{flawed: flawed{flaw: flaw}, stored: &stored} }},
			Value:  rowOf, Stored: func() ([]byte, error) { return stored, nil }, Timeout: timeoutFor(flaw),
		})
	})
}
