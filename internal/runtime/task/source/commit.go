package source

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// drainAndCommit waits until Kafka has acknowledged every batch in flight, and then commits.
func (s *sender) drainAndCommit(ctx context.Context) error {
	err := s.producer.Flush(ctx)
	for err == nil && len(s.inFlight.batches) > 0 {
		select {
		case <-s.inFlight.oldestAnswered():
			err = s.finishOldest()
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
	err := s.offsets.Write(ctx, s.acknowledged)
	switch {
	case err != nil && ctx.Err() != nil:
		return connect.Retriable(fmt.Errorf("committing offsets within offset.flush.timeout.ms: %w", err))
	case err != nil:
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
	err = s.producer.Write(ctx, messages...)
	if err == nil {
		err = s.producer.Commit(ctx)
	}
	if err != nil { // a new task learns the outcome from the offsets
		return kafka.ForTask(err)
	}
	mirrorCtx, cancel := context.WithTimeout(ctx, s.Host.Config.FlushTimeout)
	defer cancel()
	if err := s.offsets.Mirror(mirrorCtx, s.acknowledged); err != nil {
		s.Logger.Warn("the worker's offset topic lacks a copy of the connector's latest offsets", "error", err)
	}
	s.transactionStart = time.Time{}
	s.acknowledged = nil
	return nil
}
