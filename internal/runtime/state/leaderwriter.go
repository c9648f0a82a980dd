package state

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/internal/kafka"
)

// leaderWriter makes the leader's writes to the config topic, one at a time. With exactly-once
// sources each is a transaction, so that Kafka refuses the writes of a former leader.
type leaderWriter struct {
	mu sync.Mutex
	// transactional is nil unless writes are transactions.
	transactional *kafka.ProducerConfig
	// producer is nil until it is needed, and again after an error.
	producer *kafka.Producer
}

func (w *leaderWriter) claim(ctx context.Context, transactional *kafka.ProducerConfig) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.transactional = transactional
	return w.ensureProducer(ctx)
}

func (w *leaderWriter) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.transactional = nil
	w.closeProducer()
}

// write uses the plain producer unless writes are transactions.
func (w *leaderWriter) write(ctx context.Context, plain *kafka.Producer, messages []*kafka.Message) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.transactional == nil {
		return plain.Write(ctx, messages...)
	}
	err := w.transact(ctx, messages)
	if err != nil {
		w.closeProducer()
	}
	return err
}

func (w *leaderWriter) transact(ctx context.Context, messages []*kafka.Message) error {
	if err := w.ensureProducer(ctx); err != nil {
		return err
	}
	if err := w.producer.Begin(); err != nil {
		return err
	}
	if err := w.producer.Write(ctx, messages...); err != nil {
		_ = w.producer.Abort(ctx) // if this fails, the transaction times out
		return err
	}
	return w.producer.Commit(ctx)
}

func (w *leaderWriter) ensureProducer(ctx context.Context) error {
	if w.producer != nil {
		return nil
	}
	producer, err := kafka.NewProducer(w.transactional, nil)
	if err != nil {
		return err
	}
	if err := producer.InitTransactions(ctx); err != nil {
		producer.Close()
		return err
	}
	w.producer = producer
	return nil
}

func (w *leaderWriter) closeProducer() {
	if w.producer != nil {
		w.producer.Close()
		w.producer = nil
	}
}
