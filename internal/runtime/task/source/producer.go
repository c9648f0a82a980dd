package source

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// newProducer also claims an exactly-once task's transactional id. That completes or aborts
// the previous task's last transaction, so the offsets must be read only afterwards.
func newProducer(ctx context.Context, a *task.Attempt, topics *topicPreparer) (*kafka.Producer, error) {
	config := a.Spec.Producer
	config.Config = a.WithClientID(config.Config, "producer")
	if a.Host.Spec.ExactlyOnce != spec.ExactlyOnceEnabled {
		return kafka.NewProducer(&config, topics.batchLimit)
	}
	if err := a.Job.Fence(ctx); err != nil {
		return nil, fmt.Errorf("fencing the connector's earlier tasks: %w", err)
	}
	if err := a.Job.Confirm(ctx); err != nil {
		return nil, err
	}
	config.TransactionalID = a.Host.TransactionalID(a.Job.ID)
	config.TransactionTimeout += a.Spec.Source.TransactionInterval
	producer, err := kafka.NewProducer(&config, topics.batchLimit)
	if err != nil {
		return nil, err
	}
	err = kafka.ForTask(producer.InitTransactions(ctx))
	if err == nil {
		err = a.Job.Confirm(ctx)
	}
	if err != nil {
		producer.Close()
		return nil, err
	}
	return producer, nil
}
