package connecttest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// CheckTransform applies a transform to records that it must accept, and returns
// those that it keeps. It checks that the transform leaves its input as it was,
// makes values that fit their schemas, reuses its schemas, keeps no memory of a batch,
// has the [connect.Traits] that it declares, and does not panic on tombstones or data of other shapes.
func CheckTransform(plugin connect.TransformPlugin, config connect.Props, records ...connect.Record) (kept []connect.Record, err error) {
	if err := CheckPlugin(plugin); err != nil {
		return nil, err
	}
	transform, err := configure(plugin, config)
	if err != nil {
		return nil, err
	}
	results := make([]outcome, len(records))
	for i, r := range records {
		results[i], err = apply(transform, r)
		if err == nil && results[i].keep {
			err = checkRecord(&results[i].record)
			kept = append(kept, results[i].record)
		}
		if err != nil {
			return nil, fmt.Errorf("record %d: %w", i, err)
		}
	}
	for i, r := range slices.Backward(records) {
		if err := checkRepeat(transform, r, results[i]); err != nil {
			return nil, fmt.Errorf("record %d: %w", i, err)
		}
	}
	for _, r := range oddRecords() {
		_, err := apply(transform, r)
		if errors.Is(err, errPanic) || errors.Is(err, errChangedInput) || errors.Is(err, errKeptMemory) {
			return nil, fmt.Errorf("a record with %v as its key and value: %w", r.Value, err)
		}
	}
	return kept, nil
}

type outcome struct {
	record connect.Record
	keep   bool
}

func (o outcome) equal(other outcome) bool {
	return o.keep == other.keep && (!o.keep || sameRecord(o.record, other.record))
}

var errChangedInput = errors.New("it changes a value or a header slice in place, which other records may share; build a new one")

// apply gives the transform a batch of one record, and returns a clone of the result.
func apply(transform connect.Transform, original connect.Record) (result outcome, err error) {
	var arena connect.Arena
	batch := newBatch(&arena, original)
	defer endBatch(&arena, batch)
	// A spare element shows whether the transform appends to the headers in place.
	headers := slices.Concat(batch[0].Headers, []connect.Header{{}})
	spare := &headers[len(headers)-1]
	batch[0].Headers = headers[:len(headers)-1]
	input := batch[0]
	err = guard(func() (err error) {
		result.keep, err = transform.Apply(&arena, &batch[0])
		result.record = batch[0].Clone()
		return err
	})
	if errors.Is(err, errKeptMemory) {
		return result, err
	}
	if !sameRecord(input, original) || spare.Key != "" {
		return result, errChangedInput
	}
	if strings.Contains(describe(result.record), poisonedName) && !strings.Contains(describe(original), poisonedName) {
		return result, errKeptMemory
	}
	return result, err
}

// describe shows all text in a record, so that a poisoned value is found even if the plugin has printed it.
func describe(r connect.Record) string {
	text := r.Topic
	for _, part := range parts(&r) {
		text += " " + part.Value.String()
	}
	return text
}

func traitsOf(plugin any) connect.Traits {
	if declarer, ok := plugin.(connect.TraitsDeclarer); ok {
		return declarer.Traits()
	}
	return connect.Traits{}
}

func checkRepeat(transform connect.Transform, r connect.Record, first outcome) error {
	traits := traitsOf(transform)
	again, err := apply(transform, r)
	if errors.Is(err, errKeptMemory) {
		return err
	}
	if traits.Stateless && (err != nil || !again.equal(first)) {
		return errors.New("it claims to be Stateless, but gives another result the second time")
	}
	firstParts := parts(&first.record)
	for i, part := range parts(&again.record)[:2] {
		if part.Schema != firstParts[i].Schema && part.Schema.Equal(firstParts[i].Schema) {
			return errors.New("it makes a new schema for each record, so every later step plans anew; keep it in a connect.PlanCache")
		}
	}
	if !traits.IgnoresContent {
		return nil
	}
	got, err := apply(transform, withShortcuts(r))
	if err != nil || !got.equal(outcome{withShortcuts(first.record), first.keep}) {
		return errors.New("it claims IgnoresContent, but gives another result for raw JSON without headers")
	}
	return nil
}

// withShortcuts returns the record as a sink with all [connect.Shortcuts] would get it.
func withShortcuts(r connect.Record) connect.Record {
	for _, v := range []*connect.Value{&r.Key, &r.Value} {
		if !v.IsNull() {
			*v = connect.RawJSON([]byte("{}"))
		}
	}
	r.KeySchema, r.ValueSchema, r.Headers = nil, nil, nil
	return r
}

// CheckPredicate returns the records for which a predicate is true, and checks it as [CheckTransform] does.
func CheckPredicate(plugin connect.PredicatePlugin, config connect.Props, records ...connect.Record) ([]connect.Record, error) {
	filter := connect.TransformPlugin{PluginInfo: plugin.PluginInfo, New: func() connect.Transform { return keepIf{plugin.New()} }}
	return CheckTransform(filter, config, records...)
}

type keepIf struct{ connect.Predicate }

func (k keepIf) Apply(_ *connect.Arena, r *connect.Record) (bool, error) { return k.Test(r) }
func (k keepIf) Traits() connect.Traits                                  { return traitsOf(k.Predicate) }

func (k keepIf) UseEnv(env *connect.TaskEnv) {
	if user, ok := k.Predicate.(connect.EnvUser); ok {
		user.UseEnv(env)
	}
}
