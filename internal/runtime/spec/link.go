package spec

import (
	"errors"

	"github.com/millrace-cdc/millrace/connect"
)

// link is one goroutine's instance of a [Step].
type link struct {
	step      *Step
	transform connect.Transform
	predicate connect.Predicate
}

// Chain is the links of a connector's transforms, in order.
type Chain []link

// LinkFailure says which plugin of a chain failed on a record.
type LinkFailure struct {
	Class, Setting string
	Cause          error
}

// NewChain builds the steps, and shows each plugin that it could build to prepare.
func NewChain(steps []Step, prepare func(plugin any)) (Chain, error) {
	chain := make(Chain, len(steps))
	var failures error
	for i := range steps {
		link := &chain[i]
		link.step = &steps[i]
		link.transform = link.step.Transform.Prepared(prepare, &failures)
		if link.step.Predicate != nil {
			link.predicate = link.step.Predicate.Prepared(prepare, &failures)
		}
	}
	return chain, failures
}

// Prepared builds the plugin and shows it to prepare, or else adds to failures.
func (c Component[T]) Prepared(prepare func(plugin any), failures *error) T {
	instance, err := c.Build()
	if err != nil {
		*failures = errors.Join(*failures, err)
	} else {
		prepare(instance)
	}
	return instance
}

// Apply transforms a record, and reports whether it is kept.
func (c Chain) Apply(arena *connect.Arena, r *connect.Record) (keep bool, _ *LinkFailure) {
	return c.ApplyObserved(arena, r, nil)
}

// ApplyObserved is Apply that first shows each transform that is about to run to observe, unless that is nil.
func (c Chain) ApplyObserved(arena *connect.Arena, r *connect.Record, observe func(connect.Transform, *connect.Record)) (keep bool, _ *LinkFailure) {
	for i := range c {
		link := &c[i]
		if link.predicate != nil {
			chosen, err := link.predicate.Test(r)
			if err != nil {
				return false, &LinkFailure{link.step.Predicate.Class, "transforms." + link.step.Alias + ".predicate", err}
			}
			if chosen == link.step.Negate {
				continue
			}
		}
		if observe != nil {
			observe(link.transform, r)
		}
		keep, err := link.transform.Apply(arena, r)
		if err != nil {
			return false, &LinkFailure{link.step.Transform.Class, "transforms." + link.step.Alias, err}
		}
		if !keep {
			return false, nil
		}
	}
	return true, nil
}
