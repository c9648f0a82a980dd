package connecttest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// CheckTransform applies a transform to records that it must accept, and returns
// those that it keeps. It checks that the transform leaves its input as it was,
// makes values that fit their schemas, reuses its schemas, lives up to its
// [connect.Traits], and does not panic on tombstones or data of other shapes.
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
			err, kept = checkRecord(&results[i].record), append(kept, results[i].record)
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
		if _, err := apply(transform, r); errors.Is(err, errPanic) || errors.Is(err, errChangedInput) {
			return nil, fmt.Errorf("a record with %v as its key and value: %w", r.Value, err)
		}
	}
	return kept, nil
}

type outcome struct {
	record connect.Record
	keep   bool
}

var errChangedInput = errors.New("it changes a value or a header slice in place, which other records may share; build a new one")

func apply(transform connect.Transform, original connect.Record) (result outcome, err error) {
	input := clone(original)
	input.Headers = append(input.Headers, connect.Header{})[:len(original.Headers)]
	result.record = input
	err = guard(func() (err error) {
		result.keep, err = transform.Apply(&connect.Arena{}, &result.record)
		return err
	})
	if spare := input.Headers[:len(input.Headers)+1][len(input.Headers)]; !sameRecord(input, original) || spare.Key != "" {
		return result, errChangedInput
	}
	return result, err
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
	if traits.Stateless && (err != nil || again.keep != first.keep || again.keep && !sameRecord(again.record, first.record)) {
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
	blind, err := apply(transform, blinded(r))
	if err != nil || blind.keep != first.keep || blind.keep && !sameRecord(blind.record, blinded(first.record)) {
		return errors.New("it claims IgnoresContent, but gives another result for raw JSON without headers")
	}
	return nil
}

// blinded returns the record as a sink with every [connect.Shortcuts] would get it.
func blinded(r connect.Record) connect.Record {
	for _, v := range []*connect.Value{&r.Key, &r.Value} {
		if !v.IsNull() {
			*v = connect.RawJSON([]byte("{}"))
		}
	}
	r.KeySchema, r.ValueSchema, r.Headers = nil, nil, nil
	return r
}

// CheckPredicate returns the records that a predicate is true of, and checks it as [CheckTransform] does.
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
