package source

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// maxTransactionAge ends a busy source's transaction under transaction.boundary=poll.
const maxTransactionAge = 100 * time.Millisecond

// uncommitted is the subject of the status warning about offsets that cannot be committed.
const uncommitted = "uncommitted offsets"

// sender produces batches in order, and commits their offsets once Kafka has
// acknowledged them. One goroutine runs it.
type sender struct {
	*task.Attempt
	producer      *kafka.Producer
	guessedLimits *GuessedLimits
	offsets       state.SourceOffsets

	inFlight inFlight
	// acknowledged holds the latest uncommitted position of each source partition.
	acknowledged []connect.SourcePosition

	transactional bool
	// transactionStart is zero between transactions.
	transactionStart time.Time
	// inBatch means that only a part of the latest batch has been sent. A transaction must not end there.
	inBatch bool

	records, bytes connect.Counter
}

func newSender(ctx context.Context, a *task.Attempt, topics *topicPreparer, offsets state.SourceOffsets) (*sender, error) {
	producer, err := newProducer(ctx, a, topics)
	if err != nil {
		return nil, err
	}
	return &sender{
		Attempt: a, inFlight: inFlight{waiting: a.Waiting},
		guessedLimits: topics.guessed, producer: producer, offsets: offsets, transactional: a.Host.Spec.ExactlyOnce == spec.ExactlyOnceEnabled,
		records: a.Metrics.Counter("kafka_connect_source_task_source_record_write_total", "Records that Kafka has acknowledged."),
		bytes:   a.Metrics.Counter("millrace_source_bytes_total", "Bytes of those records, before compression."),
	}, nil
}

func (s *sender) close() {
	s.inFlight.discard()
	s.SetWarning(uncommitted, "")
	if !s.transactionStart.IsZero() {
		ctx, cancel := context.WithTimeout(s.GraceCtx, time.Second)
		defer cancel()
		_ = s.producer.Abort(ctx) // If this fails, the next task's start aborts it.
	}
	s.producer.Close()
}

// run returns when batches is closed and all is committed. After an error it
// still commits the offsets of the batches that were acknowledged before it.
func (s *sender) run(ctx context.Context, batches <-chan *batch) error {
	err := s.sendAll(ctx, batches)
	var encoding encodingError
	switch {
	case err == nil:
		err = s.drainAndCommit(ctx)
	case errors.As(err, &encoding) && s.transactional && s.inBatch: // close aborts the transaction
		err = encoding.error
	case errors.As(err, &encoding):
		err = errors.Join(encoding.error, s.drainAndCommit(ctx))
	case !s.transactional && ctx.Err() == nil:
		err = errors.Join(err, s.commit(ctx))
	}
	if kafka.IsFenced(err) {
		return connect.Retriable(fmt.Errorf("another task has taken over, or the transaction timed out: %w", err))
	}
	return err
}

// encodingError is the error of a batch that could not be filled or encoded.
type encodingError struct{ error }

func (s *sender) sendAll(ctx context.Context, batches <-chan *batch) error {
	interval := s.Host.Spec.FlushInterval
	if s.transactional && s.Spec.Source.TransactionInterval > 0 {
		interval = s.Spec.Source.TransactionInterval
	}
	commitTicks := time.NewTicker(interval)
	defer commitTicks.Stop()
	// next is the batch that is to be sent next, while an encoder works on it.
	var next *batch
	for {
		// A nil channel turns its case off.
		var (
			arrivals, parts <-chan *batch
			encoded         <-chan struct{}
			ticks           = commitTicks.C
			err             error
		)
		isFull := s.inFlight.memory >= s.Spec.Producer.BufferMemory
		if next == nil {
			arrivals = batches
		} else if !isFull {
			encoded, parts = next.encoded, next.parts
		}
		isIdle := next == nil && len(batches) == 0
		if (isFull || isIdle && !s.Spec.Producer.LingersWhenIdle) && s.inFlight.hurry() {
			s.producer.EndLinger()
		}
		if s.transactional && s.inBatch {
			ticks = nil
		}
		select {
		case next = <-arrivals:
			if next == nil {
				return nil
			}
			if next.synced != nil {
				err = s.drainAndCommit(ctx)
				if err == nil {
					close(next.synced)
				}
				next = nil
			}
		case part := <-parts:
			err = s.send(part)
			s.inBatch = true
		case <-encoded:
			err = s.send(next)
			if err == nil && s.transactionIsDue(len(batches)) {
				err = s.drainAndCommit(ctx)
			}
			next = nil
		case <-s.inFlight.oldestAnswered():
			err = s.finishOldest()
		case <-ticks:
			err = s.commitPeriodically(ctx)
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

func (s *sender) send(b *batch) error {
	if b.err != nil {
		return encodingError{b.err}
	}
	s.inBatch = false
	if s.transactional && s.transactionStart.IsZero() && len(b.messages)+len(b.positions) > 0 {
		if err := s.producer.Begin(); err != nil {
			return err
		}
		s.transactionStart = time.Now()
	}
	s.inFlight.push(b)
	b.sendTo(s.producer)
	return nil
}

// transactionIsDue applies transaction.boundary=poll. Queued batches join the open transaction, until it is too old.
func (s *sender) transactionIsDue(queued int) bool {
	if s.transactionStart.IsZero() || s.Spec.Source.TransactionInterval != 0 {
		return false
	}
	return queued == 0 || time.Since(s.transactionStart) > maxTransactionAge
}

// finishOldest is called once Kafka has answered for the oldest batch in flight.
// It makes that batch's offsets ready to commit, or returns why Kafka refused it.
func (s *sender) finishOldest() error {
	b := s.inFlight.pop()
	if b.refusal != nil {
		s.inFlight.discard() // no later offset may be committed
		if kafka.IsTooLarge(b.refusal) {
			if err := s.guessedLimits.lower(b.refused.Topic, sizeOf(b.refused)); err != nil {
				return err
			}
		}
		return kafka.ForTask(s.producer.Explain(b.refused, b.refusal))
	}
	for _, position := range b.positions {
		// maps.Equal would panic if a plugin put a slice in its partition, and crash the worker.
		same := func(known connect.SourcePosition) bool { return reflect.DeepEqual(known.Partition, position.Partition) }
		if i := slices.IndexFunc(s.acknowledged, same); i >= 0 {
			s.acknowledged[i] = position
		} else {
			s.acknowledged = append(s.acknowledged, position)
		}
	}
	s.records.Add(float64(len(b.messages)))
	s.Figures.Records.Add(int64(len(b.messages)))
	s.bytes.Add(float64(b.bytes.used))
	b.recycle()
	return nil
}
