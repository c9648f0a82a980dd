package sink

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// noTopicsSubject is the subject of the status line about topics that do not exist.
const noTopicsSubject = "missing topics"

// topicWatcher follows which topics a sink subscribes to, and their ids and partition counts.
type topicWatcher struct {
	attempt *task.Attempt
	client  *kafka.Client
	stop    func()
	started time.Time
	// updating is a lock that a context can interrupt. It keeps an older reply from overwriting a newer one.
	updating chan struct{}

	mu      sync.Mutex
	topics  map[string]topicInfo
	changed chan struct{}
}

type topicInfo struct {
	id         string
	partitions int32
}

func watchTopics(ctx context.Context, a *task.Attempt, client *kafka.Client) (*topicWatcher, error) {
	w := &topicWatcher{attempt: a, client: client, started: time.Now(), updating: make(chan struct{}, 1), changed: make(chan struct{})}
	firstCtx, cancel := context.WithTimeout(ctx, task.ReachTimeout)
	defer cancel()
	if err := w.update(firstCtx); err != nil {
		return nil, kafka.ForTask(fmt.Errorf("the task's consumer, which takes its settings from consumer.* and consumer.override.*: %w", err))
	}
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for backoff.Sleep(ctx, w.interval()) == nil {
			if err := w.update(ctx); err != nil && ctx.Err() == nil {
				a.Logger.Warn("cannot look for new topics", "error", err)
			}
		}
	})
	w.stop = func() {
		stop()
		running.Wait()
		a.SetWarning(noTopicsSubject, "")
	}
	return w, nil
}

// interval is short while the sink has nothing to read, so that a first topic is soon found.
func (w *topicWatcher) interval() time.Duration {
	interval := max(w.attempt.Spec.Consumer.MetadataMaxAge, 100*time.Millisecond)
	if topics, _ := w.current(); len(topics) == 0 {
		return min(interval, time.Second)
	}
	return interval
}

func (w *topicWatcher) update(ctx context.Context) error {
	select {
	case w.updating <- struct{}{}:
		defer func() { <-w.updating }()
	case <-ctx.Done():
		return ctx.Err()
	}
	sink := w.attempt.Spec.Sink
	metadata, err := w.client.Metadata(ctx, sink.Topics)
	if err != nil {
		return err
	}
	topics := map[string]topicInfo{}
	for topic, count := range metadata.Partitions {
		reads, err := sink.Reads(topic)
		if err != nil {
			return fmt.Errorf("topics.regex: %w", err)
		}
		if reads {
			topics[topic] = topicInfo{metadata.TopicIDs[topic], count}
		}
	}
	if sink.Topics == nil {
		if err := w.addMissingKnown(ctx, topics); err != nil {
			return err
		}
	}
	if time.Since(w.started) >= task.StalledAfter { // A sink is often created together with its source.
		w.attempt.SetNotice(noTopicsSubject, connect.Notice{
			Kind: connect.NoticeNoTopics, Message: describeMissing(sink.Topics, topics), Since: time.Now(), Passing: len(topics) > 0,
		})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !maps.Equal(topics, w.topics) {
		close(w.changed)
		w.topics = topics
		w.changed = make(chan struct{})
	}
	return nil
}

// describeMissing returns "" if the sink's topics exist. named is nil for a sink with topics.regex.
func describeMissing(named []string, found map[string]topicInfo) string {
	const maxNamed, until = 5, " A source creates a topic with its first record."
	missing := slices.DeleteFunc(slices.Clone(named), func(topic string) bool { return found[topic].partitions > 0 })
	switch {
	case named == nil && len(found) == 0:
		return "No topic matches topics.regex, which must match a whole name, so the sink has nothing to read." + until
	case len(missing) > maxNamed:
		missing = append(missing[:maxNamed], fmt.Sprintf("and %d more", len(missing)-maxNamed))
	case len(missing) == 0:
		return ""
	}
	return "The setting topics names topics that do not exist: " + strings.Join(missing, ", ") + "." + until
}

// addMissingKnown asks by name for the known topics that a list of all topics lacks, since one stale broker may have made the list.
func (w *topicWatcher) addMissingKnown(ctx context.Context, topics map[string]topicInfo) error {
	known, _ := w.current()
	missing := slices.DeleteFunc(slices.Collect(maps.Keys(known)), func(topic string) bool { return topics[topic].partitions > 0 })
	if len(missing) == 0 {
		return nil
	}
	metadata, err := w.client.Metadata(ctx, missing)
	if err != nil {
		return err
	}
	for topic, count := range metadata.Partitions {
		topics[topic] = topicInfo{metadata.TopicIDs[topic], count}
	}
	return nil
}

// refresh is for a task that is about to join a rebalance. If it alone lacked a new topic, the
// others would get too many partitions, and some would have to move at the cost of their open objects.
func (w *topicWatcher) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = w.update(ctx) // if this fails, the last update is good enough
}

// current returns a map that never changes, and a channel that closes when there is a newer one.
func (w *topicWatcher) current() (_ map[string]topicInfo, changed <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.topics, w.changed
}
