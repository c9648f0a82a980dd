package task

import (
	"fmt"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// topicRouter implements [connect.TopicRouter].
type topicRouter struct {
	// steps builds the chain's steps that do not depend on a record's content, when they are first needed.
	steps func() ([]spec.Chain, error)
	// mu is held while the steps run, since a transform is for one goroutine at a time.
	mu sync.Mutex
}

// NewTopicRouter returns the router of a chain of transforms.
func NewTopicRouter(steps []spec.Step) connect.TopicRouter {
	return &topicRouter{steps: sync.OnceValues(func() ([]spec.Chain, error) { return stepsIgnoringContent(steps) })}
}

// stepsIgnoringContent gives each step a chain of its own, so that a filter cannot hide the steps after it.
func stepsIgnoringContent(steps []spec.Step) (kept []spec.Chain, _ error) {
	for i := range steps {
		step, traits, err := singleStep(steps[i : i+1])
		if err != nil {
			return nil, err
		}
		if traits.Stateless && traits.IgnoresContent {
			kept = append(kept, step)
		}
	}
	return kept, nil
}

// singleStep also returns the traits that both the step's transform and its predicate have.
func singleStep(step []spec.Step) (spec.Chain, connect.Traits, error) {
	traits := connect.Traits{Stateless: true, IgnoresContent: true}
	chain, err := spec.NewChain(step, func(plugin any) { narrowTraits(&traits, plugin) })
	return chain, traits, err
}

func (t *topicRouter) RoutedTopic(original string) (string, error) {
	steps, err := t.steps()
	if err != nil {
		return "", err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// The steps may ask whether the key and the value are null, and nothing else about them.
	r := connect.Record{Topic: original, Timestamp: connect.NoTimestamp, Key: connect.String(""), Value: connect.String("")}
	for _, step := range steps {
		_, failure := step.Apply(new(connect.Arena), &r)
		if failure != nil {
			return "", fmt.Errorf("%s cannot route topic %s by its name alone, which the sink needs; remove that transform: %w", failure.Setting, original, failure.Cause)
		}
	}
	return r.Topic, nil
}

// topicGuesser is a [connect.TopicRouter] for a report. It also tries the transforms that read a record's
// content, since some of those choose the topic by its name alone, as ByLogicalTableRouter does.
type topicGuesser struct {
	steps func() []guessedStep
	mu    sync.Mutex
}

type guessedStep struct {
	chain        spec.Chain
	readsContent bool
}

// NewTopicGuesser returns a router whose answers are right unless a transform routes by content.
func NewTopicGuesser(steps []spec.Step) connect.TopicRouter {
	return &topicGuesser{steps: sync.OnceValue(func() (kept []guessedStep) {
		for i := range steps {
			chain, traits, err := singleStep(steps[i : i+1])
			if err == nil && traits.Stateless {
				kept = append(kept, guessedStep{chain, !traits.IgnoresContent})
			}
		}
		return kept
	})}
}

func (g *topicGuesser) RoutedTopic(topic string) (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, step := range g.steps() {
		r := connect.Record{Topic: topic, Timestamp: connect.NoTimestamp, Value: connect.String("")}
		err := connect.Guard(func() error {
			if _, failure := step.chain.Apply(new(connect.Arena), &r); failure != nil {
				return failure.Cause
			}
			return nil
		})
		if err == nil {
			topic = r.Topic
		} else if !step.readsContent {
			return "", err
		}
	}
	return topic, nil
}
