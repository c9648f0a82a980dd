package cluster

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

const maxParallelFences = 8

// Fence stops the tasks of a source's earlier task configs from writing, unless that has been done.
func (w *Worker) Fence(ctx context.Context, name string) error {
	return w.changeConnector(ctx, name, func(stored state.Connector) error { return w.fence(ctx, stored) })
}

func (w *Worker) fence(ctx context.Context, stored state.Connector) error {
	if !stored.FencingDue {
		return nil
	}
	parsed, err := w.config.Spec.Parse(stored.Config)
	if err != nil {
		return err
	}
	if parsed.Source == nil {
		return refuse(Invalid, "Connector %s is not a source connector", stored.Name)
	}
	// A lone task fences its lone predecessor by taking the same transactional id.
	if stored.FencedTasks != 1 || len(stored.Tasks) != 1 {
		producer := parsed.Producer
		producer.Config = parsed.Admin
		fences, ctx := errgroup.WithContext(ctx)
		fences.SetLimit(maxParallelFences)
		for task := range stored.FencedTasks {
			fences.Go(func() error {
				return kafka.Fence(ctx, producer, w.host.TransactionalID(state.WorkID{Connector: stored.Name, Task: task}))
			})
		}
		if err := fences.Wait(); err != nil {
			return err
		}
	}
	return w.stores.Configs.PutFencedTasks(ctx, stored.Name, len(stored.Tasks))
}

func (w *Worker) requestFencing(ctx context.Context, name string) error {
	if !w.stores.Configs.Snapshot().Connectors[name].FencingDue {
		return nil
	}
	err := w.viaLeader(ctx,
		func() error { return w.Fence(ctx, name) },
		func(leader Leader) error { return w.toLeader.Fence(ctx, leader, name) })
	if err != nil {
		return connect.Retriable(err)
	}
	return nil
}

// confirm checks that a task is still this worker's to run, with the latest task
// configs. Otherwise a zombie could take the transactional id back from its successor.
func (w *Worker) confirm(ctx context.Context, id state.WorkID, revision int64) error {
	if err := w.checkOwnership(ctx, id, revision); err != nil {
		return connect.Retriable(fmt.Errorf("confirming that the task still belongs here: %w", err))
	}
	return nil
}

func (w *Worker) checkOwnership(ctx context.Context, id state.WorkID, revision int64) error {
	if err := w.stores.Configs.ReadToEnd(ctx); err != nil {
		return err
	}
	if w.stores.Configs.Snapshot().Connectors[id.Connector].TasksRevision != revision {
		return errors.New("the connector has newer task configs")
	}
	v, err := w.awaitView(ctx)
	if err != nil {
		return err
	}
	if !v.owned[id] {
		return errors.New("the group has moved it")
	}
	return v.generation.Confirm(ctx)
}
