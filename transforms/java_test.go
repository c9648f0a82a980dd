package transforms

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
)

func TestSameAsJava(t *testing.T) { javatest.Replay(t, answer) }

func answer(t *testing.T, ask javatest.Question) (answers []string) {
	steps, err := newChain(t, ask.Plugins...)
	if err != nil {
		return []string{javatest.Failed}
	}
	var records map[string]connect.Record
	output := describer{ordered: ask.Ordered}
	if ask.Fixtures != nil {
		records = parseRecords(t, ask.Fixtures)
	} else {
		records = loadRecords(t)
	}
	for _, name := range ask.Inputs {
		input := records[name]
		before := (&describer{ordered: true}).record(input)
		switch r, keep, err := steps.apply(&connect.Arena{}, input); {
		case err != nil:
			answers = append(answers, javatest.Failed)
		case !keep:
			answers = append(answers, "dropped")
		default:
			answers = append(answers, output.record(r))
		}
		spare := input.Headers[len(input.Headers):cap(input.Headers)]
		if (&describer{ordered: true}).record(input) != before || spare[0].Key != "" {
			t.Errorf("%s: the chain changed data that other records may share", name)
		}
	}
	return answers
}

type chain []connect.Transform

// guarded is a transform with its predicate.
type guarded struct {
	connect.Transform
	predicate connect.Predicate
	negate    bool
}

func (g guarded) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	if chosen, err := g.predicate.Test(r); err != nil || chosen == g.negate {
		return true, err
	}
	return g.Transform.Apply(arena, r)
}

var builtIn = Plugins()

func newChain(t testing.TB, plugins ...javatest.Plugin) (steps chain, err error) {
	for _, plugin := range plugins {
		instance, err := plugin.Instance(t, builtIn)
		if err != nil {
			return nil, err
		}
		step := instance.(connect.Transform)
		if plugin.Predicate != nil {
			if instance, err = plugin.Predicate.Instance(t, builtIn); err != nil {
				return nil, err
			}
			step = guarded{step, instance.(connect.Predicate), plugin.Negate}
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func (c chain) apply(arena *connect.Arena, r connect.Record) (_ connect.Record, keep bool, err error) {
	keep, err = c.applyTo(arena, &r)
	return r, keep, err
}

func (c chain) applyTo(arena *connect.Arena, r *connect.Record) (keep bool, err error) {
	for _, step := range c {
		if keep, err = step.Apply(arena, r); !keep || err != nil {
			return false, err
		}
	}
	return true, nil
}

// describer writes records as Oracle.java does.
type describer struct {
	schemas []string
	ordered bool
}

func (d *describer) record(r connect.Record) string {
	text, known, encoder := r.Topic, len(d.schemas), jsoncodec.NewEncoder(jsoncodec.Options{})
	if r.Partition != connect.NoPartition {
		text += fmt.Sprint(" partition=", r.Partition)
	}
	if r.Timestamp != connect.NoTimestamp {
		text += fmt.Sprint(" timestamp=", r.Timestamp)
	}
	parts := []connect.Header{{Key: "key", Schema: r.KeySchema, Value: r.Key}, {Key: "value", Schema: r.ValueSchema, Value: r.Value}}
	for _, part := range append(parts, r.Headers...) {
		if !d.ordered {
			part.Value = sorted(part.Value)
		}
		json, err := encoder.AppendEnvelope(nil, part.Schema, part.Value)
		if err != nil {
			d.schemas = d.schemas[:known]
			return javatest.Failed
		}
		text += " " + part.Key + "=" + d.shorten(string(json))
	}
	return text
}

func (d *describer) shorten(json string) string {
	if json == `{"schema":null,"payload":null}` {
		return "NULL"
	}
	block, payload, _ := strings.Cut(json, `,"payload":`)
	if seen := slices.Index(d.schemas, block); seen >= 0 {
		return fmt.Sprintf(`{#%d,"payload":%s`, seen, payload)
	}
	d.schemas = append(d.schemas, block)
	return json
}

// sorted orders every map by key, since we keep the order that Java's HashMap loses.
func sorted(v connect.Value) connect.Value {
	each := func(values []connect.Value) (out []connect.Value) {
		for _, v := range values {
			out = append(out, sorted(v))
		}
		return out
	}
	switch v.Type() {
	case connect.TypeStruct:
		return (&connect.Struct{Schema: v.Struct().Schema, Values: each(v.Struct().Values)}).Value()
	case connect.TypeArray:
		return connect.Array(each(v.Elements()))
	case connect.TypeMap:
		return connect.Map(slices.Concat(slices.SortedFunc(slices.Chunk(each(v.Elements()), 2), func(a, b []connect.Value) int {
			return slices.Compare(valuetext.AppendJava(nil, nil, a[0]), valuetext.AppendJava(nil, nil, b[0]))
		})...))
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
