package cluster

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

const maxParallelFences = 8

// Fencer makes sure that only one instance of an exactly-once source's task can write.
type Fencer struct {
	host   *task.Host
	store  *state.ConfigStore
	group  *Group
	leader *leaderAccess
}

// Fence stops the tasks of a source's earlier task configs from writing, unless that has been done.
func (f *Fencer) Fence(ctx context.Context, name string) error {
	return f.leader.changeConnector(ctx, name, func(stored state.Connector) error { return f.fence(ctx, stored) })
}

func (f *Fencer) fence(ctx context.Context, stored state.Connector) error {
	if !stored.FencingDue {
		return nil
	}
	parsed, err := f.host.Spec.Parse(stored.Config)
	if err != nil {
		return err
	}
	if parsed.Source == nil {
		return refuse(Invalid, "Connector %s is not a source connector", stored.Name)
	}
	// If there was one task and is one task, it fences its predecessor by taking the same transactional id.
	if stored.FencedTasks != 1 || len(stored.Tasks) != 1 {
		producer := parsed.Producer
		producer.Config = parsed.Admin
		fences, ctx := errgroup.WithContext(ctx)
		fences.SetLimit(maxParallelFences)
		for task := range stored.FencedTasks {
			fences.Go(func() error {
				return kafka.Fence(ctx, producer, f.host.TransactionalID(state.WorkID{Connector: stored.Name, Task: task}))
			})
		}
		if err := fences.Wait(); err != nil {
			return err
		}
	}
	return f.store.PutFencedTasks(ctx, stored.Name, len(stored.Tasks))
}

// requestFencing has the leader call Fence. A task does so before it writes.
func (f *Fencer) requestFencing(ctx context.Context, name string) error {
	if !f.store.Snapshot().Connectors[name].FencingDue {
		return nil
	}
	err := f.leader.localOrRemote(ctx,
		func() error { return f.Fence(ctx, name) },
		func(client LeaderClient, leader Leader) error { return client.Fence(ctx, leader, name) })
	if err != nil {
		return connect.Retriable(err)
	}
	return nil
}

// confirmOwnership checks that a task is still this worker's to run, with the latest task
// configs. Otherwise a zombie could take the transactional id back from its successor.
func (f *Fencer) confirmOwnership(ctx context.Context, id state.WorkID, revision int64) error {
	if err := f.checkOwnership(ctx, id, revision); err != nil {
		return connect.Retriable(fmt.Errorf("confirming that the task still belongs here: %w", err))
	}
	return nil
}

func (f *Fencer) checkOwnership(ctx context.Context, id state.WorkID, revision int64) error {
	if err := f.store.ReadToEnd(ctx); err != nil {
		return err
	}
	if f.store.Snapshot().Connectors[id.Connector].TasksRevision != revision {
		return errors.New("the connector has newer task configs")
	}
	v, err := f.group.awaitView(ctx)
	if err != nil {
		return err
	}
	if !v.owned[id] {
		return errors.New("the group has moved it")
	}
	return v.generation.Confirm(ctx)
}
