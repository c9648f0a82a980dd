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
		ignoresContent := true
		step, err := spec.NewChain(steps[i:i+1], func(plugin any) {
			declarer, ok := plugin.(connect.TraitsDeclarer)
			if !ok || !declarer.Traits().Stateless || !declarer.Traits().IgnoresContent {
				ignoresContent = false
			}
		})
		if err != nil {
			return nil, err
		}
		if ignoresContent {
			kept = append(kept, step)
		}
	}
	return kept, nil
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
