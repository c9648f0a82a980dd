package source

import (
	"errors"
	"slices"
	"sync"
)

var errEarlierBatch = errors.New("an earlier batch has failed")

// laneOrder numbers the batches that lanes take, and lets a lane wait for those before its own.
type laneOrder struct {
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

func newLaneOrder() *laneOrder {
	o := &laneOrder{}
	o.finished.L = &o.mu
	return o
}

// take returns nil once the queue is closed.
func (o *laneOrder) take(queue <-chan *parcel) (_ *parcel, number int64) {
	o.taking.Lock()
	defer o.taking.Unlock()
	p := <-queue
	if p == nil {
		return nil, 0
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.taken++
	o.unfinished = append(o.unfinished, o.taken)
	return p, o.taken
}

func (o *laneOrder) finish(number int64, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unfinished = slices.DeleteFunc(o.unfinished, func(n int64) bool { return n == number })
	if err != nil && (o.firstFailed == 0 || number < o.firstFailed) {
		o.firstFailed = number
	}
	o.finished.Broadcast()
}

// awaitEarlier always returns, since each earlier batch is on a lane and waits for no later one.
func (o *laneOrder) awaitEarlier(number int64) error {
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
