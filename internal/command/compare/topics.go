package compare

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
)

const (
	// inFlight is how long before a commit Java may have sent a record that the commit does not cover.
	inFlight = 10 * time.Second
	// askTimeout limits a question to the live cluster, which may be restarting. The comparison goes on without the answer.
	askTimeout = 5 * time.Second
)

// javaTopics puts the records of the live connector's topics on the board.
//
// Our source starts at Java's last commit, and nothing says which Kafka offsets that corresponds to. So reading starts
// safely earlier, and the records that were there before the comparison began are optional.
type javaTopics struct {
	live    *liveConnector
	reader  *reader
	decoder *encoder
	board   *board
	// omitted are the topics that our source does not write.
	omitted          []string
	committed, began time.Time

	names map[string]bool
	// required has each partition's first offset that is not optional.
	required kafka.Offsets
	// lastRecord is when a record was last read.
	lastRecord time.Time
	arena      connect.Arena
}

// ends returns where all topics end that either side writes.
func (t *javaTopics) ends(ctx context.Context) (kafka.Offsets, error) {
	isFirst := t.names == nil
	if isFirst {
		t.names, t.required = map[string]bool{}, kafka.Offsets{}
	}
	for _, name := range slices.Concat(t.board.ourTopics(), t.tracked(ctx, isFirst)) {
		if !slices.Contains(t.omitted, name) {
			t.names[name] = true
		}
	}
	return t.reader.ends(ctx, slices.Collect(maps.Keys(t.names)), func(added []connect.TopicPartition) (kafka.Offsets, error) {
		return t.locate(ctx, added, isFirst)
	})
}

// tracked returns the topics that the cluster has seen the connector write, or else those that have its prefix.
func (t *javaTopics) tracked(ctx context.Context, isFirst bool) (topics []string) {
	askCtx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var reply map[string]struct{ Topics []string }
	name := t.live.connector.Name
	_ = t.live.cluster.API.Get(askCtx, connectapi.Path(name, "/topics"), &reply) // Before Kafka 2.5 there is no such route.
	if len(reply[name].Topics) > 0 || !isFirst {
		return reply[name].Topics
	}
	metadata, err := t.reader.client.Metadata(ctx, nil)
	if err != nil {
		return nil // The next request meets the same error.
	}
	history := t.live.connector.Config.Get("schema.history.internal.kafka.topic") + t.live.connector.Config.Get("database.history.kafka.topic")
	for topic := range metadata.Partitions {
		if strings.HasPrefix(topic, t.live.database.Name()+".") && strings.Count(topic, ".") >= 2 && topic != history {
			topics = append(topics, topic)
		}
	}
	return topics
}

func (t *javaTopics) locate(ctx context.Context, added []connect.TopicPartition, isFirst bool) (kafka.Offsets, error) {
	client := t.reader.client
	required, err := client.EndOffsets(ctx, added)
	if err != nil {
		return nil, err
	}
	earlier := func(offsets kafka.Offsets, at time.Time) error {
		found, err := client.OffsetsAt(ctx, added, at)
		for tp, offset := range found {
			if offset != connect.NoOffset {
				offsets[tp] = min(offsets[tp], offset)
			}
		}
		return err
	}
	if !isFirst {
		if err := earlier(required, t.began); err != nil {
			return nil, err
		}
	}
	maps.Copy(t.required, required)
	// Our source reads some transactions again from their start, and Java commits up to an interval after it has written them.
	return required, earlier(required, t.committed.Add(-inFlight-t.live.cluster.Worker.FlushInterval))
}

// readTo reports whether it has read up to ends.
func (t *javaTopics) readTo(ctx context.Context, ends kafka.Offsets) (bool, error) {
	server := t.live.database.Name()
	return t.reader.readTo(ctx, ends, func() bool { return !t.board.standing().javaFull }, func(r *kafka.Record) error {
		defer t.arena.Reset()
		m, err := t.decoder.read(&t.arena, r)
		if err != nil {
			return err
		}
		tp := connect.TopicPartition{Topic: r.Topic, Partition: r.Partition}
		e := &entry{partition: tp, offset: r.Offset, optional: r.Offset < t.required[tp], keyed: r.Key != nil, body: m}
		t.board.addJava(e, server, e.optional && r.Timestamp.Before(t.committed.Add(-inFlight)))
		t.lastRecord = time.Now()
		return nil
	})
}
