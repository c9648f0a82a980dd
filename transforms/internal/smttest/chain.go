// Package smttest runs chains of transforms in tests, and supplies the records for them.
package smttest

import (
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
)

// Chain is a list of configured transforms.
type Chain []connect.Transform

// conditional is a transform with its predicate.
type conditional struct {
	connect.Transform
	predicate connect.Predicate
	negate    bool
}

func (g conditional) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	if chosen, err := g.predicate.Test(r); err != nil || chosen == g.negate {
		return true, err
	}
	return g.Transform.Apply(arena, r)
}

// NewChain configures the plugins, whose classes must be among the known ones.
func NewChain(t testing.TB, known []connect.Plugin, plugins ...javatest.Plugin) (steps Chain, err error) {
	for _, plugin := range plugins {
		instance, err := plugin.Instance(t, known)
		if err != nil {
			return nil, err
		}
		step := instance.(connect.Transform)
		if plugin.Predicate != nil {
			instance, err = plugin.Predicate.Instance(t, known)
			if err != nil {
				return nil, err
			}
			step = conditional{step, instance.(connect.Predicate), plugin.Negate}
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// Apply passes a copy of r through the chain.
func (c Chain) Apply(arena *connect.Arena, r connect.Record) (_ connect.Record, keep bool, err error) {
	keep, err = c.ApplyInPlace(arena, &r)
	return r, keep, err
}

// ApplyInPlace passes r through the chain, and allocates nothing itself.
func (c Chain) ApplyInPlace(arena *connect.Arena, r *connect.Record) (keep bool, err error) {
	for _, step := range c {
		keep, err = step.Apply(arena, r)
		if !keep || err != nil {
			return false, err
		}
	}
	return true, nil
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Step names a transform and its settings.
func Step(class string, config connect.Props) javatest.Plugin {
	return javatest.Plugin{Class: class, Config: config}
}

// Summary returns a record's value and headers without their schemas.
func Summary(t *testing.T, steps Chain, input connect.Record) string {
	t.Helper()
	r, keep, err := steps.Apply(&connect.Arena{}, input)
	if err != nil {
		return err.Error()
	}
	if !keep {
		return "dropped"
	}
	text, err := jsoncodec.NewEncoder(jsoncodec.Options{}).Append(nil, r.ValueSchema, r.Value)
	Check(t, err)
	for _, header := range r.Headers[len(input.Headers):] {
		text = append(text, " "+header.Key+"="+header.Value.Text()...)
	}
	return string(text)
}

// Find returns the known plugin of a class.
func Find(t *testing.T, known []connect.Plugin, class string) connect.Plugin {
	for _, plugin := range known {
		if plugin.Info().Class == class {
			return plugin
		}
	}
	t.Fatalf("no plugin is named %s", class)
	return nil
}
