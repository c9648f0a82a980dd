package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// IsFenced reports whether a newer producer has taken over the transactional id, or
// the broker has given up on the transaction or the id. Only a new producer can go on.
func IsFenced(err error) bool {
	return errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) || errors.Is(err, kerr.InvalidTxnState) ||
		errors.Is(err, kerr.TransactionAbortable) || errors.Is(err, kerr.InvalidProducerIDMapping)
}

// InitTransactions fences every earlier producer with this transactional id, and
// ends the transaction that one of them may have left open.
func (p *Producer) InitTransactions(ctx context.Context) error {
	if _, _, err := p.client.ProducerID(ctx); err != nil {
		return fmt.Errorf("claiming transactional id %s: %w", p.config.TransactionalID, cmp.Or(p.authErrorBehind(err), err))
	}
	return nil
}

// Begin opens a transaction. After any error from a transaction, close the
// producer: going on would take the id back from the producer that fenced it.
func (p *Producer) Begin() error { return p.client.BeginTransaction() }

// Commit ends the transaction. The caller has seen all its records acknowledged.
func (p *Producer) Commit(ctx context.Context) error {
	if err := p.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return fmt.Errorf("committing transaction %s: %w", p.config.TransactionalID, cmp.Or(p.authErrorBehind(err), err))
	}
	return nil
}

// Abort discards the transaction, so that readers need not wait for it to time out.
func (p *Producer) Abort(ctx context.Context) error {
	if err := p.client.AbortBufferedRecords(ctx); err != nil {
		return err
	}
	return p.client.EndTransaction(ctx, kgo.TryAbort)
}

// Fence stops any producer that has the given transactional id.
func Fence(ctx context.Context, config ProducerConfig, transactionalID string) error {
	config.TransactionalID = transactionalID
	producer, err := NewProducer(&config, nil)
	if err != nil {
		return err
	}
	defer producer.Close()
	return producer.InitTransactions(ctx)
}
