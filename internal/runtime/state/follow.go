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
	// metadataInterval is how often a worker checks whether a state topic was deleted or has gained partitions.
	metadataInterval = 3 * time.Second
	// deletedAfter is how long every broker must report a state topic as unknown before it counts as deleted.
	deletedAfter = 15 * time.Second
)

// follow applies the topic's records until ctx ends or the topic cannot be trusted.
func (t *topic) follow(ctx context.Context) error {
	for {
		err := t.stream(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, kafka.ErrOffsetGone) && t.singlePartition:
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
	t.update(func() {
		partitions = t.partitions
		t.restartStream = cancel
	})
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

func (t *topic) watchMetadata(ctx context.Context) {
	for backoff.Sleep(ctx, metadataInterval) == nil {
		_, _ = t.checkMetadata(ctx) // it stores a permanent failure, and the stream logs a transient one
	}
}

// checkMetadata notices that the topic was deleted or has gained partitions, and returns its partitions.
func (t *topic) checkMetadata(ctx context.Context) (partitions []connect.TopicPartition, _ error) {
	metadata, err := t.client.Metadata(ctx, []string{t.name})
	if err != nil {
		return nil, fmt.Errorf("reading topic %s: %w", t.name, err)
	}
	now, id := metadata.PartitionsOf(t.name), metadata.TopicIDs[t.name]
	grown := false
	t.update(func() {
		t.lastAnswer = time.Now()
		if len(now) > 0 {
			t.missingSince = time.Time{}
		} else if t.missingSince.IsZero() {
			t.missingSince = time.Now()
		}
		deleted := len(now) == 0 && time.Since(t.missingSince) > deletedAfter
		createdAgain := id != "" && t.id != "" && id != t.id
		switch {
		case t.failure != nil:
		case deleted, createdAgain:
			t.failure = fmt.Errorf("topic %s has been deleted, and with it the cluster's state there; "+
				"restore its records if you can, and start the worker again: %w", t.name, kafka.ErrTopicGone)
		case len(now) > len(t.partitions) && !t.singlePartition:
			t.partitions = now
			grown = true
			t.restartStream()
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
