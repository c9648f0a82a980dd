package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/kafka/auth"
)

type (
	// Message is a record to produce. Give Partition [connect.NoPartition] to have it chosen.
	Message = kgo.Record
	// Header is a header of a [Message].
	Header = kgo.RecordHeader
)

// defaultMaxBatch is the size of batch that a broker takes unless told otherwise.
const defaultMaxBatch = 1 << 20

// topicCreationTimeout is the least that a producer waits for a topic. A broker that has
// hundreds to create gives the same error as for a topic that it will not create.
const topicCreationTimeout = 2 * time.Minute

// Producer writes records, in order per partition, and retries for as long as it
// takes, unless its security settings are refused. It buffers without limit, so
// callers bound what they have in flight.
type Producer struct {
	config  *ProducerConfig
	options []kgo.Opt
	// authErr is the latest failure of a login or of TLS.
	authErr atomic.Pointer[error]

	mu     sync.RWMutex
	client *kgo.Client // never replaced if the producer is transactional
	closed bool
}

// NewProducer returns a producer that connects when it is first used.
// topicLimit, which may be nil, tells the largest batch that a topic takes, or 0.
func NewProducer(config *ProducerConfig, topicLimit func(topic string) int) (*Producer, error) {
	options := append(config.franzOptions(),
		kgo.UnknownTopicRetries(int(topicCreationTimeout/metadataInterval)),
		kgo.ProduceRequestTimeout(config.RequestTimeout),
		kgo.ProducerLinger(config.Linger),
		config.compression(),
		kgo.BrokerMaxWriteBytes(int32(max(config.MaxRequestSize+defaultMaxBatch, 16*defaultMaxBatch))),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			if topicLimit != nil && topicLimit(topic) > 0 {
				return int32(max(smallestBatch, min(config.MaxRequestSize, topicLimit(topic))))
			}
			return int32(config.MaxRequestSize)
		}),
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.RecordPartitioner(partitioner{}),
	)
	if !config.ExistingTopicsOnly {
		options = append(options, kgo.AllowAutoTopicCreation())
	}
	p := &Producer{config: config, options: append(options, config.deliveryOptions()...)}
	var err error
	p.client, err = p.newClient()
	if err != nil {
		return nil, fmt.Errorf("producer settings: %w", err)
	}
	return p, nil
}

func (c *ProducerConfig) compression() kgo.Opt {
	switch c.Compression {
	case "gzip":
		return kgo.ProducerBatchCompression(kgo.GzipCompression())
	case "snappy":
		return kgo.ProducerBatchCompression(kgo.SnappyCompression())
	case "lz4":
		return kgo.ProducerBatchCompression(kgo.Lz4Compression())
	case "zstd":
		return kgo.ProducerBatchCompression(kgo.ZstdCompression())
	default:
		return kgo.ProducerBatchCompression(kgo.NoCompression())
	}
}

func (c *ProducerConfig) deliveryOptions() []kgo.Opt {
	switch {
	case c.TransactionalID != "":
		return []kgo.Opt{kgo.TransactionalID(c.TransactionalID), kgo.TransactionTimeout(c.TransactionTimeout)}
	case c.Acks == "0":
		return []kgo.Opt{kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck())}
	case c.Acks == "1":
		return []kgo.Opt{kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck())}
	case !c.Idempotent:
		return []kgo.Opt{kgo.DisableIdempotentWrite()}
	default:
		return nil
	}
}

// Send queues m. done is called once Kafka has acknowledged or refused it, never
// twice at the same time, and must neither block nor send. Pass its error to
// [Producer.Explain].
func (p *Producer) Send(m *Message, done func(*Message, error)) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	p.client.Produce(context.Background(), m, done)
}

// Write sends messages without lingering and waits for them. If ctx ends first
// they may still be written.
func (p *Producer) Write(ctx context.Context, messages ...*Message) error {
	results := make(chan error, len(messages))
	p.mu.RLock()
	for _, m := range messages {
		p.client.Produce(ctx, m, func(m *Message, err error) { results <- p.Explain(m, err) })
	}
	p.mu.RUnlock()
	if p.config.Linger > 0 {
		if err := p.Flush(ctx); err != nil {
			return err
		}
	}
	for range messages {
		select {
		case err := <-results:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return fmt.Errorf("a record for %s is not acknowledged by Kafka: %w", messages[0].Topic, ctx.Err())
		}
	}
	return nil
}

// Flush waits until nothing is queued.
func (p *Producer) Flush(ctx context.Context) error {
	p.mu.RLock()
	client := p.client
	p.mu.RUnlock()
	return client.Flush(ctx)
}

// EndLinger has the queued records sent at once, and does not wait for them.
func (p *Producer) EndLinger() {
	ended, end := context.WithCancel(context.Background())
	end()
	_ = p.Flush(ended) // A flush ends the linger before it looks at its context.
}

// RefreshMetadata has the producer look for new partitions at once.
func (p *Producer) RefreshMetadata() {
	p.mu.RLock()
	defer p.mu.RUnlock()
	p.client.ForceMetadataRefresh()
}

// Close fails whatever is still queued.
func (p *Producer) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.client.Close()
}

// Explain adds the topic and a remedy to an error from [Producer.Send].
func (p *Producer) Explain(m *Message, err error) error {
	switch {
	case err == nil:
		return nil
	case p.authErrorBehind(err) != nil:
		return fmt.Errorf("writing to topic %s: %w", m.Topic, p.authErrorBehind(err))
	case IsTooLarge(err):
		return fmt.Errorf("a record of %d bytes, or the batch that it is in, is too large for topic %s; raise the producer's max.request.size (now %d; "+
			"in a connector, producer.override.max.request.size) and the topic's max.message.bytes: %w",
			len(m.Key)+len(m.Value), m.Topic, p.config.MaxRequestSize, err)
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return fmt.Errorf("%w: %w", errNotCreated(m.Topic), err)
	case errors.Is(err, kerr.UnknownTopicID):
		return fmt.Errorf("topic %s was deleted while the producer wrote to it: %w", m.Topic, err)
	case errors.Is(err, kerr.InvalidRecord):
		return fmt.Errorf("topic %s refuses a record, as a compacted topic does one without a key; give the records keys, "+
			"or set its cleanup.policy to delete: %w", m.Topic, err)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Errorf("the producer may not write to topic %s; grant its principal Write: %w", m.Topic, err)
	case errors.Is(err, kerr.ClusterAuthorizationFailed):
		return fmt.Errorf("the producer may not write idempotently; grant IdempotentWrite or set producer.enable.idempotence=false: %w", err)
	case errors.As(err, new(*kerr.Error)), errors.As(err, new(auth.OutageError)), errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("writing to topic %s: %w", m.Topic, err)
	default: // the library retries network faults itself
		return permanentError{fmt.Errorf("writing to topic %s: %w", m.Topic, err)}
	}
}

// IsTooLarge reports whether a record, or its batch, was refused for its size.
func IsTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}
