package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// Bounds on the framing that Kafka adds to a batch of one record, and to each header.
const (
	recordOverhead = 128
	headerOverhead = 10
)

// encoder fills batches, and transforms and converts their records into Kafka messages. One goroutine runs it.
type encoder struct {
	*task.Stages
	faults *task.FaultPolicy
	topics *topicPreparer
	// handler is nil unless the task decides what to do with a record that cannot be delivered.
	handler connect.RecordFaultHandler
	// skips is nil unless the task wants to know of skipped records.
	skips  connect.SkipObserver
	polled connect.Counter
	order  *batchOrder
	// partSize is how much output a batch may hold before that is sent ahead as a part.
	partSize int

	input connect.SourceBatch
	// working is the copy of a record that the transforms change, so that a retry finds the original.
	working connect.Record
	// lastSize is the size of the previous message, and the best guess for the next one.
	lastSize int
	// now is the timestamp of records that have none.
	now      time.Time
	previous previousRecord
}

// previousRecord is what was worked out for the batch's previous record. The next one mostly shares it.
type previousRecord struct {
	topic          string
	sizeLimit      int
	headers        []connect.Header
	encodedHeaders []kafka.Header
}

// serve encodes batches until out is closed. Retries end with retryCtx, and all other work with ctx.
func (e *encoder) serve(ctx, retryCtx context.Context, out *output) {
	var number int64
	e.AwaitTurn = func() error { return e.order.awaitEarlier(number) }
	for {
		var b *batch
		b, number = e.order.take(out.toEncoders)
		if b == nil {
			return
		}
		done := out.waiting("a batch to be decoded, transformed, converted and handed to the producer")
		b.err = connect.Guard(func() error { return e.encodeBatch(ctx, retryCtx, b) })
		done()
		e.order.finish(number, b.err)
		e.input.Reset()
		out.queuedInput.Release(b.inputBytes)
		b.fill = nil
		b.encoded <- struct{}{}
	}
}

func (e *encoder) encodeBatch(ctx, retryCtx context.Context, b *batch) error {
	var err error
	e.input.Drain = func() {
		err = cmp.Or(err, ctx.Err())
		if err == nil {
			err = e.encodeRecords(ctx, retryCtx, b)
		}
	}
	// Even after a failure each fill runs, since a later one may be waiting for it.
	fillErr := b.fill(&e.input)
	if fillErr != nil {
		return cmp.Or(err, fillErr)
	}
	e.input.Drain()
	b.positions = e.input.Positions
	return err
}

// encodeRecords adds a message to b for each record of the input. When b is full, its messages
// are sent ahead as a part, for which the encoder waits until all earlier batches are sent.
func (e *encoder) encodeRecords(ctx, retryCtx context.Context, b *batch) error {
	e.polled.Add(float64(len(e.input.Records)))
	e.now = time.Now()
	e.previous = previousRecord{}
	b.messages = slices.Grow(b.messages, len(e.input.Records))
	for i := range e.input.Records {
		if b.outputSize() > e.partSize {
			select {
			case b.parts <- b.takePart():
				e.previous.headers = nil // The part owns their encoded bytes.
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		original := &e.input.Records[i]
		f, err := e.encodeRecord(ctx, b, original)
		if f != nil {
			err = e.handleFault(ctx, retryCtx, b, original, f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// handleFault returns nil if a retry succeeds or the record may be skipped.
func (e *encoder) handleFault(ctx, retryCtx context.Context, b *batch, original *connect.Record, f *task.Fault) (err error) {
	f = e.faults.Retry(retryCtx, e.Stages, f, func() (again *task.Fault) {
		again, err = e.encodeRecord(ctx, b, original)
		return again
	})
	if f == nil {
		return err
	}
	if retryCtx.Err() != nil { // The task is stopping. More retries might have succeeded, so the record must not be skipped.
		return retryCtx.Err()
	}
	err = e.faults.Tolerate(original, f)
	if err == nil && e.skips != nil {
		return e.skips.RecordSkipped(ctx, original)
	}
	if err != nil && e.handler != nil && f.IsOfRecord() {
		return e.handler.HandleRecordFault(ctx, original, err)
	}
	return err
}

// encodeRecord adds a record's message to b. A fault concerns this record only, and an error ends the attempt.
func (e *encoder) encodeRecord(ctx context.Context, b *batch, original *connect.Record) (*task.Fault, error) {
	r := &e.working
	*r = *original
	keep, f := e.Transform(&e.input.Arena, r)
	if !keep {
		return f, nil
	}
	if r.Topic != e.previous.topic || r.Topic == "" {
		if err := checkTopicName(r.Topic); err != nil {
			return &task.Fault{Stage: task.StageProduce, Cause: err}, nil
		}
		limit, err := e.topics.prepare(ctx, r.Topic)
		if err != nil {
			return nil, err
		}
		e.previous = previousRecord{topic: r.Topic, sizeLimit: limit}
	}
	m := kafka.Message{Topic: r.Topic, Partition: r.Partition, Timestamp: e.now}
	if r.Timestamp != connect.NoTimestamp {
		m.Timestamp = time.UnixMilli(r.Timestamp)
	}
	b.bytes.reserve(e.lastSize)
	var err error
	m.Headers, err = e.encodeHeaders(b, r)
	if err != nil {
		return e.HeaderFault(err), nil
	}
	m.Key, err = encodeInto(b, e.Key, r.Topic, r.KeySchema, r.Key)
	if err != nil {
		return e.KeyFault(err), nil
	}
	m.Value, err = encodeInto(b, e.Value, r.Topic, r.ValueSchema, r.Value)
	if err != nil {
		return e.ValueFault(err), nil
	}
	e.lastSize = sizeOf(&m)
	if limit := e.previous.sizeLimit; e.lastSize > limit {
		if err := e.topics.raiseGuess(r.Topic, limit, e.lastSize); err != nil {
			return nil, err
		}
		return &task.Fault{Stage: task.StageProduce, Cause: fmt.Errorf("it takes %d bytes and topic %s accepts %d; raise "+
			"producer.override.max.request.size and the topic's max.message.bytes", e.lastSize, r.Topic, limit)}, nil
	}
	b.messages = append(b.messages, m)
	return nil, nil
}

func (e *encoder) encodeHeaders(b *batch, r *connect.Record) ([]kafka.Header, error) {
	if len(r.Headers) == 0 {
		return nil, nil
	}
	if sameSlice := len(r.Headers) == len(e.previous.headers) && &r.Headers[0] == &e.previous.headers[0]; sameSlice {
		return e.previous.encodedHeaders, nil
	}
	start := len(b.headers)
	for _, header := range r.Headers {
		value, err := encodeInto(b, e.Header, r.Topic, header.Schema, header.Value)
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", header.Key, err)
		}
		b.headers = append(b.headers, kafka.Header{Key: header.Key, Value: value})
	}
	e.previous.headers = r.Headers
	e.previous.encodedHeaders = slices.Clip(b.headers[start:])
	return e.previous.encodedHeaders, nil
}

// encodeInto returns nil only for a Kafka null.
func encodeInto(b *batch, converter connect.Converter, topic string, schema *connect.Schema, v connect.Value) ([]byte, error) {
	out, null, err := converter.Encode(b.bytes.free, topic, schema, v)
	switch {
	case err != nil || null:
		return nil, err
	case len(out) == 0:
		return []byte{}, nil
	}
	return b.bytes.keep(out), nil
}

func sizeOf(m *kafka.Message) int {
	size := recordOverhead + len(m.Key) + len(m.Value)
	for _, header := range m.Headers {
		size += headerOverhead + len(header.Key) + len(header.Value)
	}
	return size
}
