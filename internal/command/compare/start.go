package compare

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// commit is the live connector's last offset. It implements [connect.OffsetReader] for our source, which starts there as it would after a move.
type commit struct {
	offset connect.SourceOffset
	at     time.Time
}

func (c commit) Offset(context.Context, connect.SourcePartition) (connect.SourceOffset, error) {
	return maps.Clone(c.offset), nil
}

// consumerConfigs returns how to read the workers' own topics, and the connector's. A source's own login may only be allowed to write.
func consumerConfigs(worker *spec.Worker, connector *pipeline.Connector) (own, data *kafka.ConsumerConfig, _ error) {
	own, data = &kafka.ConsumerConfig{}, &kafka.ConsumerConfig{}
	props := worker.ConfigLog().Consumer.With(connect.Props{"client.id": "millrace-compare"})
	limits := worker.Limits()
	if err := connect.Parse(own, limits.WithJAASFile(props)); err != nil {
		return nil, nil, fmt.Errorf("the workers' properties are wrong:\n%w", err)
	}
	*data = *own
	switch brokers := connector.Spec.Producer.Brokers; {
	case worker.Props().Get("consumer.security.protocol") != "" && slices.Equal(brokers, connector.Spec.Consumer.Brokers):
		data.Config = connector.Spec.Consumer.Config
	case !slices.Equal(brokers, own.Brokers):
		data.Config = connector.Spec.Producer.Config
	}
	data.ClientID = own.ClientID
	return own, data, nil
}

// offsetWatcher follows a connector's offset in the offsets topic. The REST API has no offsets before Kafka 3.5, and never their time.
type offsetWatcher struct {
	reader           *reader
	topic, connector string
	log              connect.ChangeLog
	last             commit
}

// awaitStreaming returns the last commit, once that is one from the binlog.
func (w *offsetWatcher) awaitStreaming(ctx context.Context, patience time.Duration, progress io.Writer) (commit, error) {
	for deadline, told := time.Now().Add(patience), false; ; {
		isCurrent, err := w.read(ctx)
		if err != nil {
			return commit{}, fmt.Errorf("reading the connector's offset from topic %s: %w", w.topic, err)
		}
		cause := "has not committed an offset to topic " + w.topic
		switch {
		case !isCurrent:
			cause = "has an offset that cannot be read yet, since topic " + w.topic + " is long or has an open transaction"
		case w.log.Progress(w.last.offset).InSnapshot:
			cause = "is taking its snapshot, and only changes from the binlog can be compared"
		case w.last.offset != nil:
			return w.last, nil
		}
		if time.Now().After(deadline) {
			return commit{}, fmt.Errorf("nothing was compared: %s %s. Try again later, and check that --worker names the properties of its own workers", w.connector, cause)
		}
		if !told {
			fmt.Fprintf(progress, "Waiting: %s %s.\n", w.connector, cause)
			told = true
		}
		if err := backoff.Sleep(ctx, roundInterval); err != nil {
			return commit{}, err
		}
	}
}

func (w *offsetWatcher) read(ctx context.Context) (isCurrent bool, _ error) {
	ends, err := w.reader.ends(ctx, []string{w.topic}, func(added []connect.TopicPartition) (kafka.Offsets, error) {
		return w.reader.client.OldestOffsets(ctx, added)
	})
	if err != nil {
		return false, err
	}
	return w.reader.readTo(ctx, ends, func() bool { return true }, func(r *kafka.Record) (err error) {
		var (
			name      string
			partition connect.SourcePartition
		)
		isOurs := json.Unmarshal(r.Key, &[]any{&name, &partition}) == nil && name == w.connector && fmt.Sprint(partition) == fmt.Sprint(w.log.Partition())
		if isOurs {
			w.last = commit{at: r.Timestamp}
		}
		if isOurs && r.Value != nil {
			w.last.offset, err = state.ParseFlat(r.Value)
		}
		return err
	})
}

// lastCommit waits for an offset that our source can start from.
func lastCommit(ctx context.Context, live *liveConnector, patience time.Duration, progress io.Writer) (commit, error) {
	config, topic := live.data, live.connector.Spec.Source.OffsetsTopic
	if topic == "" {
		config, topic = live.own, cmp.Or(live.cluster.Worker.Props().Get("offset.storage.topic"), "connect-offsets")
	}
	w := &offsetWatcher{reader: newReader(config), topic: topic, connector: live.connector.Name, log: live.database}
	defer w.reader.client.Close()
	return w.awaitStreaming(ctx, patience, progress)
}
