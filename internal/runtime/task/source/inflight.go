package source

import "time"

// inFlight is the queue of batches that were handed to the producer and are not acknowledged yet, oldest first.
type inFlight struct {
	// waiting is [connect.Supervisor.Waiting].
	waiting func(what string) (done func())
	backlog backlog
	batches []*batch
	memory  int64
	// hurried counts the oldest batches, whose linger was ended. lingering means that a later one has messages.
	hurried   int
	lingering bool
	// endWait is not nil while the task's status knows of a wait for the oldest batch.
	endWait func()
}

func (q *inFlight) push(b *batch) {
	q.batches = append(q.batches, b)
	q.memory += b.memory()
	q.lingering = q.lingering || len(b.messages) > 0
	if len(q.batches) == 1 {
		q.restartWait()
	}
}

// oldestAnswered signals when Kafka has answered for all of the oldest batch. It is nil if the queue is empty.
func (q *inFlight) oldestAnswered() <-chan struct{} {
	if len(q.batches) == 0 {
		return nil
	}
	return q.batches[0].answered
}

func (q *inFlight) pop() *batch {
	oldest := q.batches[0]
	q.batches[0] = nil
	q.batches = q.batches[1:]
	q.memory -= oldest.memory()
	q.hurried = max(q.hurried-1, 0)
	q.lingering = q.lingering && len(q.batches) > 0
	if oldest.refusal == nil { // Otherwise the task ends, and the batch has still not arrived.
		q.backlog.waitingSince.Store(0)
	}
	q.restartWait()
	return oldest
}

// hurry reports whether to end the linger, given that no further record is coming for now. It says no while Kafka
// has yet to acknowledge what was hurried last, so that batches grow with the load and with Kafka's delay.
func (q *inFlight) hurry() bool {
	if !q.lingering || q.hurried > 0 {
		return false
	}
	q.hurried, q.lingering = len(q.batches), false
	return true
}

// discard forgets all batches, so that none of their offsets is committed.
func (q *inFlight) discard() {
	q.batches = nil
	q.memory = 0
	q.restartWait()
}

func (q *inFlight) restartWait() {
	if q.endWait != nil {
		q.endWait()
		q.endWait = nil
	}
	if len(q.batches) > 0 && len(q.batches[0].messages) > 0 {
		q.backlog.waitingSince.CompareAndSwap(0, time.Now().UnixNano())
		q.endWait = q.waiting("Kafka to acknowledge a batch that begins with a record for " + q.batches[0].messages[0].Topic +
			"; check the brokers, and that the topic has its min.insync.replicas")
	}
}
