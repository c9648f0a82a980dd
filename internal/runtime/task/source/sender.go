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

// uncommitted is the subject of the note on offsets that cannot be committed.
const uncommitted = "uncommitted offsets"

// sender produces parcels in order, and commits the offsets behind Kafka's
// acknowledgements. One goroutine runs it.
type sender struct {
	*task.Attempt
	producer      *kafka.Producer
	guessedLimits *GuessedLimits
	offsets       state.SourceOffsets

	inFlight       []*parcel
	inFlightWeight int64
	// endWait ends the wait for the oldest parcel in flight, unless it is nil.
	endWait func()
	// acknowledged holds the latest uncommitted position of each source partition.
	acknowledged []connect.SourcePosition

	transactional bool
	// transactionStart is zero between transactions.
	transactionStart time.Time
	// inBatch means that only a part of the latest batch has been sent, which no transaction may end with.
	inBatch bool

	records, bytes connect.Counter
}

func newSender(ctx context.Context, a *task.Attempt, topics *sourceTopics, offsets state.SourceOffsets) (*sender, error) {
	producer, err := newSourceProducer(ctx, a, topics)
	if err != nil {
		return nil, err
	}
	return &sender{
		Attempt: a, guessedLimits: topics.guessed, producer: producer, offsets: offsets, transactional: a.Host.Spec.ExactlyOnce == spec.ExactlyOnceEnabled,
		records: a.Metrics.Counter("kafka_connect_source_task_source_record_write_total", "Records that Kafka has acknowledged."),
		bytes:   a.Metrics.Counter("millrace_source_bytes_total", "Bytes of those records, before compression."),
	}, nil
}

func (s *sender) close() {
	s.inFlight = nil
	s.awaitOldest()
	s.SetWarning(uncommitted, "")
	if !s.transactionStart.IsZero() {
		ctx, cancel := context.WithTimeout(s.GraceCtx, time.Second)
		defer cancel()
		_ = s.producer.Abort(ctx) // else the next task's start aborts it
	}
	s.producer.Close()
}

// run returns when parcels is closed and all is committed. After an error it
// still commits what is safe.
func (s *sender) run(ctx context.Context, parcels <-chan *parcel) error {
	err := s.sendAll(ctx, parcels)
	var unfilled unfilledError
	switch {
	case err == nil:
		err = s.drainAndCommit(ctx)
	case errors.As(err, &unfilled) && s.transactional && s.inBatch: // close aborts the transaction
		err = unfilled.error
	case errors.As(err, &unfilled):
		err = errors.Join(unfilled.error, s.drainAndCommit(ctx))
	case !s.transactional && ctx.Err() == nil:
		err = errors.Join(err, s.commit(ctx))
	}
	if kafka.IsFenced(err) {
		return connect.Retriable(fmt.Errorf("another task has taken over, or the transaction timed out: %w", err))
	}
	return err
}

// unfilledError is the error of a parcel that a lane could not finish.
type unfilledError struct{ error }

func (s *sender) sendAll(ctx context.Context, parcels <-chan *parcel) error {
	interval := s.Host.Spec.FlushInterval
	if s.transactional && s.Spec.Source.TransactionInterval > 0 {
		interval = s.Spec.Source.TransactionInterval
	}
	commitTicks := time.NewTicker(interval)
	defer commitTicks.Stop()
	var next *parcel
	for {
		var (
			arrivals, parts  <-chan *parcel
			ticks            = commitTicks.C
			encoded, settled <-chan struct{}
			err              error
		)
		if next == nil {
			arrivals = parcels
		} else if s.inFlightWeight < s.Spec.Producer.BufferMemory {
			encoded, parts = next.encoded, next.parts
		}
		if s.transactional && s.inBatch {
			ticks = nil
		}
		if len(s.inFlight) > 0 {
			settled = s.inFlight[0].settled
		}
		select {
		case next = <-arrivals:
			if next == nil {
				return nil
			}
			if next.synced != nil {
				if err = s.drainAndCommit(ctx); err == nil {
					close(next.synced)
				}
				next = nil
			}
		case part := <-parts:
			err = s.send(part)
			s.inBatch = true
		case <-encoded:
			if err = s.send(next); err == nil && s.transactionIsDue(len(parcels)) {
				err = s.drainAndCommit(ctx)
			}
			next = nil
		case <-settled:
			err = s.retireOldest()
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

func (s *sender) send(p *parcel) error {
	if p.err != nil {
		return unfilledError{p.err}
	}
	s.inBatch = false
	if s.transactional && s.transactionStart.IsZero() && len(p.messages)+len(p.positions) > 0 {
		if err := s.producer.Begin(); err != nil {
			return err
		}
		s.transactionStart = time.Now()
	}
	s.inFlight = append(s.inFlight, p)
	if len(s.inFlight) == 1 {
		s.awaitOldest()
	}
	s.inFlightWeight += p.weight()
	p.unsettled.Store(int64(len(p.messages)) + 1)
	for i := range p.messages {
		s.producer.Send(&p.messages[i], p.onResponse)
	}
	p.settleOne()
	return nil
}

func (s *sender) transactionIsDue(waiting int) bool {
	return !s.transactionStart.IsZero() && s.Spec.Source.TransactionInterval == 0 &&
		(waiting == 0 || time.Since(s.transactionStart) > maxTransactionAge)
}

// awaitOldest is called whenever another parcel has become the oldest in flight, or none is left.
func (s *sender) awaitOldest() {
	if s.endWait != nil {
		s.endWait()
		s.endWait = nil
	}
	if len(s.inFlight) > 0 && len(s.inFlight[0].messages) > 0 {
		s.endWait = s.Waiting("Kafka to acknowledge a batch that begins with a record for " + s.inFlight[0].messages[0].Topic +
			"; check the brokers, and that the topic has its min.insync.replicas")
	}
}

// retireOldest is called once the oldest parcel has settled.
func (s *sender) retireOldest() error {
	p := s.inFlight[0]
	if p.refusal != nil {
		s.inFlight = nil // no later offset may be committed
		if kafka.IsTooLarge(p.refusal) {
			if err := s.guessedLimits.lower(p.refused.Topic, sizeOf(p.refused)); err != nil {
				return err
			}
		}
		return kafka.ForTask(s.producer.Explain(p.refused, p.refusal))
	}
	s.inFlight[0], s.inFlight = nil, s.inFlight[1:]
	s.inFlightWeight -= p.weight()
	s.awaitOldest()
	for _, position := range p.positions {
		// == would panic on a plugin's partition that is not flat, and end the worker.
		same := func(known connect.SourcePosition) bool { return reflect.DeepEqual(known.Partition, position.Partition) }
		if i := slices.IndexFunc(s.acknowledged, same); i >= 0 {
			s.acknowledged[i] = position
		} else {
			s.acknowledged = append(s.acknowledged, position)
		}
	}
	s.records.Add(float64(len(p.messages)))
	s.bytes.Add(float64(p.bytes.used))
	p.recycle()
	return nil
}

func (s *sender) drainAndCommit(ctx context.Context) error {
	err := s.producer.Flush(ctx)
	for err == nil && len(s.inFlight) > 0 {
		select {
		case <-s.inFlight[0].settled:
			err = s.retireOldest()
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return err
	}
	if s.transactional {
		return s.commitTransaction(ctx)
	}
	return s.commit(ctx)
}

func (s *sender) commitPeriodically(ctx context.Context) error {
	if s.transactional {
		return s.drainAndCommit(ctx)
	}
	err := s.commit(ctx)
	if connect.IsRetriable(err) {
		s.Logger.Warn("the offsets are not committed yet; trying again at the next interval", "error", err)
		s.SetWarning(uncommitted, "The offsets are not committed, so a restart would repeat records: "+err.Error())
		return nil
	}
	s.SetWarning(uncommitted, "")
	return err
}

func (s *sender) commit(ctx context.Context) error {
	if len(s.acknowledged) == 0 {
		return nil
	}
	if err := ctx.Err(); err != nil { // an abandoned task must not overwrite its successor's offsets
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.Host.Config.FlushTimeout)
	defer cancel()
	if err := s.offsets.Write(ctx, s.acknowledged); ctx.Err() != nil && err != nil {
		return connect.Retriable(fmt.Errorf("committing offsets within offset.flush.timeout.ms: %w", err))
	} else if err != nil {
		return kafka.ForTask(fmt.Errorf("committing offsets: %w", err))
	}
	s.acknowledged = nil
	return nil
}

func (s *sender) commitTransaction(ctx context.Context) error {
	if s.transactionStart.IsZero() {
		return nil
	}
	defer s.Waiting("Kafka to commit a transaction; check the brokers, the offset topic and __transaction_state")()
	messages, err := s.offsets.Messages(s.acknowledged)
	if err != nil {
		return err
	}
	if err = s.producer.Write(ctx, messages...); err == nil {
		err = s.producer.Commit(ctx)
	}
	if err != nil { // a new task learns the outcome from the offsets
		return kafka.ForTask(err)
	}
	mirroring, cancel := context.WithTimeout(ctx, s.Host.Config.FlushTimeout)
	defer cancel()
	if err := s.offsets.Mirror(mirroring, s.acknowledged); err != nil {
		s.Logger.Warn("the worker's offset topic lacks a copy of the connector's latest offsets", "error", err)
	}
	s.transactionStart, s.acknowledged = time.Time{}, nil
	return nil
}
