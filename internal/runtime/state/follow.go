package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

const (
	// reviewInterval is how often a worker checks that a state topic is what it was.
	reviewInterval = 3 * time.Second
	// missingPatience is how long every broker must deny a state topic before it counts as deleted.
	missingPatience = 15 * time.Second
)

// follow applies the topic's records until ctx ends or the topic cannot be trusted.
func (t *topic) follow(ctx context.Context) error {
	for {
		err := t.stream(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, kafka.ErrOffsetGone) && t.ordered:
			return fmt.Errorf("it has lost records that the worker had read; start the worker again, and check the connectors' configs: %w", err)
		case errors.Is(err, kafka.ErrOffsetGone):
			t.logger.Warn("a state topic was truncated; reading it again", "topic", t.name, "error", err)
			t.update(func() { clear(t.positions) })
		case !kafka.IsTransient(err):
			return err
		}
		_ = backoff.Sleep(ctx, 100*time.Millisecond) // the loop checks
	}
}

// stream also ends, with a transient error, when the topic gains partitions.
func (t *topic) stream(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var partitions []connect.TopicPartition
	t.update(func() { partitions, t.restart = t.partitions, cancel })
	oldest, err := t.client.OldestOffsets(ctx, partitions)
	if err != nil {
		return err
	}
	var from kafka.Positions
	t.update(func() {
		for _, tp := range partitions {
			if _, known := t.positions[tp]; !known {
				t.positions[tp] = kafka.Position{Offset: oldest[tp], Epoch: kafka.NoEpoch, TopicID: t.id}
			}
		}
		from = maps.Clone(t.positions)
	})
	return kafka.Fetcher{Config: &t.clients.Consumer, Logger: t.logger}.Stream(ctx, from, func(_ context.Context, all []kafka.Fetched) error {
		t.update(func() {
			for _, fetched := range all {
				t.apply(fetched)
				t.positions[fetched.TopicPartition] = t.positions[fetched.TopicPartition].Advance(fetched)
			}
		})
		return nil
	})
}

func (t *topic) keepReviewing(ctx context.Context) {
	for backoff.Sleep(ctx, reviewInterval) == nil {
		_, _ = t.review(ctx) // it keeps a lasting failure, and the stream logs an outage
	}
}

// review notices that the topic was deleted or has gained partitions, and returns its partitions.
func (t *topic) review(ctx context.Context) (partitions []connect.TopicPartition, _ error) {
	metadata, err := t.client.Metadata(ctx, []string{t.name})
	if err != nil {
		return nil, fmt.Errorf("reading topic %s: %w", t.name, err)
	}
	now, id, grown := metadata.PartitionsOf(t.name), metadata.TopicIDs[t.name], false
	t.update(func() {
		if len(now) > 0 {
			t.lastMissing, t.firstMissing = time.Time{}, time.Time{}
		} else if t.lastMissing = time.Now(); t.firstMissing.IsZero() {
			t.firstMissing = t.lastMissing
		}
		switch {
		case t.failure != nil:
		case t.lastMissing.Sub(t.firstMissing) > missingPatience, id != "" && t.id != "" && id != t.id:
			t.failure = fmt.Errorf("topic %s has been deleted, and with it the cluster's state there; "+
				"restore its records if you can, and start the worker again: %w", t.name, kafka.ErrTopicGone)
		case len(now) > len(t.partitions) && !t.ordered:
			t.partitions, grown = now, true
			t.restart()
		}
		if t.id == "" {
			t.id = id
		}
		partitions, err = t.partitions, t.failure
	})
	if grown {
		t.logger.Info("a state topic has gained partitions", "topic", t.name, "partitions", len(now))
		t.producer.RefreshMetadata()
	}
	if err == nil && len(now) == 0 {
		err = fmt.Errorf("no broker knows topic %s: %w", t.name, kafka.ErrTopicGone)
	}
	return partitions, err
}
