package source

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// output implements [connect.SourceOutput]. It puts each batch in two queues:
// the encoders' and the sender's, which waits for the batches in this order.
type output struct {
	pause   *task.PauseSwitch
	waiting func(what string) (done func())
	// sendCtx ends when the sender has stopped.
	sendCtx              context.Context
	queuedInput          *semaphore.Weighted
	toEncoders, toSender chan *batch
}

func (o *output) Emit(ctx context.Context, size int, fill func(*connect.SourceBatch) error) error {
	if err := o.pause.Wait(ctx); err != nil {
		return err
	}
	b := newBatch()
	b.fill = fill
	b.inputBytes = int64(min(max(size, 0), maxQueuedInput))
	if err := o.queuedInput.Acquire(ctx, b.inputBytes); err != nil {
		return err
	}
	if err := o.enqueue(ctx, b); err != nil {
		o.queuedInput.Release(b.inputBytes)
		return err
	}
	o.toEncoders <- b // encoders take batches until the channel closes, so this cannot block for long
	return nil
}

func (o *output) enqueue(ctx context.Context, b *batch) error {
	select {
	case o.toSender <- b:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-o.sendCtx.Done():
		return o.sendCtx.Err()
	}
}

func (o *output) Sync(ctx context.Context) error {
	synced := make(chan struct{})
	if err := o.enqueue(ctx, &batch{synced: synced}); err != nil {
		return err
	}
	select {
	case <-synced:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-o.sendCtx.Done():
		return o.sendCtx.Err()
	}
}
