package source

import (
	"sync"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

const (
	// maxKeptMessages is the longest list that is worth keeping for another parcel.
	maxKeptMessages = 1 << 12
	// These are the bytes that a message and a parcel take besides their contents.
	perMessage, perParcel = 200, 1000
)

// parcel is one emitted batch on its way to Kafka. Its buffers are used again
// once Kafka has acknowledged it, so that a record costs no allocation.
type parcel struct {
	fill       func(*connect.SourceBatch) error
	inputBytes int64
	// synced makes the parcel a mere marker, which is closed once all before it is committed.
	synced chan struct{}

	// A lane sets these and then signals encoded.
	bytes     blockStore
	headers   []kafka.Header
	messages  []kafka.Message
	positions []connect.SourcePosition
	err       error
	encoded   chan struct{}
	// parts brings the first messages of a large batch, while the lane is still at work on it.
	parts chan *parcel

	// The producer sets these and then signals settled.
	unsettled  atomic.Int64
	refused    *kafka.Message
	refusal    error
	settled    chan struct{}
	onResponse func(*kafka.Message, error)
}

var parcels = sync.Pool{New: func() any {
	p := &parcel{parts: make(chan *parcel), encoded: make(chan struct{}, 1), settled: make(chan struct{}, 1)}
	p.onResponse = func(m *kafka.Message, err error) {
		if err != nil && p.refusal == nil {
			p.refused, p.refusal = m, err
		}
		p.settleOne()
	}
	return p
}}

func newParcel() *parcel { return parcels.Get().(*parcel) }

func (p *parcel) settleOne() {
	if p.unsettled.Add(-1) == 0 {
		p.settled <- struct{}{}
	}
}

// takePart moves the messages so far to a new parcel.
func (p *parcel) takePart() *parcel {
	part := newParcel()
	part.bytes, p.bytes = p.bytes, part.bytes
	part.headers, p.headers = p.headers, part.headers
	part.messages, p.messages = p.messages, part.messages
	return part
}

// produced is about the memory that the parcel's messages need.
func (p *parcel) produced() int { return p.bytes.held + perMessage*len(p.messages) }

// weight is about the memory that the parcel holds while Kafka has not answered.
func (p *parcel) weight() int64 {
	return int64(p.bytes.held + perMessage*cap(p.messages) + perParcel)
}

// recycle is for a parcel that was delivered without error.
func (p *parcel) recycle() {
	p.bytes.release()
	if cap(p.messages) > maxKeptMessages {
		return
	}
	clear(p.messages)
	clear(p.headers)
	p.headers, p.messages, p.positions = p.headers[:0], p.messages[:0], nil
	parcels.Put(p)
}
