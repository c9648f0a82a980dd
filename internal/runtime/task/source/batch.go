package source

import (
	"sync"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

const (
	// maxPooledMessages is the capacity beyond which a batch is too large to keep for reuse.
	maxPooledMessages = 1 << 12
	// These are the bytes that a message and a batch take besides their contents.
	perMessage, perBatch = 200, 1000
)

// batch is one call of Emit on its way to Kafka. Its buffers are used again
// once Kafka has acknowledged it, so that a record costs no allocation.
type batch struct {
	fill       func(*connect.SourceBatch) error
	inputBytes int64
	// synced is set only in the empty batch that stands for a call of Sync.
	// The sender closes it once all earlier batches are committed.
	synced chan struct{}

	// An encoder sets these and then signals encoded.
	bytes     blockStore
	headers   []kafka.Header
	messages  []kafka.Message
	positions []connect.SourcePosition
	err       error
	encoded   chan struct{}
	// parts brings the first messages of a large batch, while the encoder is still at work on the rest.
	parts chan *batch

	// The producer sets these, and signals answered when Kafka has acknowledged or refused every message.
	unanswered atomic.Int64
	refused    *kafka.Message
	refusal    error
	answered   chan struct{}
	onResponse func(*kafka.Message, error)
}

var batchPool = sync.Pool{New: func() any {
	b := &batch{parts: make(chan *batch), encoded: make(chan struct{}, 1), answered: make(chan struct{}, 1)}
	b.onResponse = func(m *kafka.Message, err error) {
		if err != nil && b.refusal == nil {
			b.refused, b.refusal = m, err
		}
		b.countAnswer()
	}
	return b
}}

func newBatch() *batch { return batchPool.Get().(*batch) }

func (b *batch) sendTo(producer *kafka.Producer) {
	// The extra count makes a batch without messages signal answered too.
	b.unanswered.Store(int64(len(b.messages)) + 1)
	for i := range b.messages {
		producer.Send(&b.messages[i], b.onResponse)
	}
	b.countAnswer()
}

func (b *batch) countAnswer() {
	if b.unanswered.Add(-1) == 0 {
		b.answered <- struct{}{}
	}
}

// takePart moves the messages so far to a new batch.
func (b *batch) takePart() *batch {
	part := newBatch()
	part.bytes, b.bytes = b.bytes, part.bytes
	part.headers, b.headers = b.headers, part.headers
	part.messages, b.messages = b.messages, part.messages
	return part
}

// outputSize is about the memory that the batch's messages need.
func (b *batch) outputSize() int { return b.bytes.held + perMessage*len(b.messages) }

// memory is about all the memory that the batch holds, spare capacity included.
func (b *batch) memory() int64 {
	return int64(b.bytes.held + perMessage*cap(b.messages) + perBatch)
}

// recycle is for a batch that was delivered without error.
func (b *batch) recycle() {
	b.bytes.release()
	if cap(b.messages) > maxPooledMessages {
		return
	}
	clear(b.messages)
	clear(b.headers)
	b.headers = b.headers[:0]
	b.messages = b.messages[:0]
	b.positions = nil
	batchPool.Put(b)
}
