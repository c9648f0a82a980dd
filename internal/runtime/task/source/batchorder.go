package source

import (
	"errors"
	"slices"
	"sync"
)

var errEarlierBatch = errors.New("an earlier batch has failed")

// batchOrder numbers the batches that encoders take, and lets an encoder wait until the earlier ones are encoded.
// That keeps requests to a service, such as a schema registry, in the order of the records.
type batchOrder struct {
	// taking makes the numbers follow the order of the queue.
	taking sync.Mutex

	mu       sync.Mutex
	finished sync.Cond
	taken    int64
	// unfinished is in ascending order.
	unfinished []int64
	// firstFailed is 0 while no batch has failed.
	firstFailed int64
}

func newBatchOrder() *batchOrder {
	o := &batchOrder{}
	o.finished.L = &o.mu
	return o
}

// take returns nil once the queue is closed.
func (o *batchOrder) take(queue <-chan *batch) (_ *batch, number int64) {
	o.taking.Lock()
	defer o.taking.Unlock()
	b := <-queue
	if b == nil {
		return nil, 0
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.taken++
	o.unfinished = append(o.unfinished, o.taken)
	return b, o.taken
}

func (o *batchOrder) finish(number int64, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unfinished = slices.DeleteFunc(o.unfinished, func(n int64) bool { return n == number })
	if err != nil && (o.firstFailed == 0 || number < o.firstFailed) {
		o.firstFailed = number
	}
	o.finished.Broadcast()
}

// awaitEarlier cannot deadlock, since each earlier batch already has an encoder and waits for no later batch.
func (o *batchOrder) awaitEarlier(number int64) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.unfinished[0] != number {
		o.finished.Wait()
	}
	if o.firstFailed != 0 && o.firstFailed < number {
		return errEarlierBatch
	}
	return nil
}
