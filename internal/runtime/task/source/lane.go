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

// lane turns parcels into messages, one parcel at a time.
type lane struct {
	*task.Stages
	faults  *task.FaultPolicy
	topics  *sourceTopics
	handler connect.RecordFaultHandler
	polled  connect.Counter
	order   *laneOrder
	// parcelLimit is the output at which a parcel sends a part ahead.
	parcelLimit int

	batch connect.SourceBatch
	// working is the record under way, so that the batch keeps its original.
	working connect.Record
	// lastSize is the previous record's, and the best guess at the next one's.
	lastSize int
	// The rest describes the previous record of the parcel, which the next one mostly shares.
	now            time.Time
	topic          string
	sizeLimit      int
	headers        []connect.Header
	encodedHeaders []kafka.Header
}

// serve ends when out is closed. Retries end with patience, and all work with ctx.
func (l *lane) serve(ctx, patience context.Context, out *sourceOutput) {
	var number int64
	l.AwaitTurn = func() error { return l.order.awaitEarlier(number) }
	for {
		var p *parcel
		p, number = l.order.take(out.unfilled)
		if p == nil {
			return
		}
		done := out.waiting("a batch to be decoded, transformed, converted and handed to the producer")
		p.err = connect.Guard(func() error { return l.encodeParcel(ctx, patience, p) })
		done()
		l.order.finish(number, p.err)
		l.batch.Reset()
		out.input.Release(p.inputBytes)
		p.fill = nil
		p.encoded <- struct{}{}
	}
}

func (l *lane) encodeParcel(ctx, patience context.Context, p *parcel) error {
	var err error
	l.batch.Drain = func() {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = l.encodeRecords(ctx, patience, p)
		}
	}
	// Even after a failure each fill runs, since a later one may be waiting for it.
	if fillErr := p.fill(&l.batch); fillErr != nil {
		return cmp.Or(err, fillErr)
	}
	l.batch.Drain()
	p.positions = l.batch.Positions
	return err
}

// encodeRecords moves the batch's records to p. What p may not hold goes ahead of it,
// which makes the lane wait until p is the next for Kafka.
func (l *lane) encodeRecords(ctx, patience context.Context, p *parcel) error {
	l.polled.Add(float64(len(l.batch.Records)))
	l.now, l.topic, l.headers = time.Now(), "", nil
	p.messages = slices.Grow(p.messages, len(l.batch.Records))
	for i := range l.batch.Records {
		if p.produced() > l.parcelLimit {
			select {
			case p.parts <- p.takePart():
				l.headers = nil // Their bytes have left with the part.
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		original := &l.batch.Records[i]
		f, err := l.encodeRecord(ctx, p, original)
		if f != nil {
			err = l.mend(ctx, patience, p, original, f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// mend returns nil if a retry succeeds or the record may be skipped.
func (l *lane) mend(ctx, patience context.Context, p *parcel, original *connect.Record, f *task.Fault) (err error) {
	f = l.faults.Retry(patience, l.Stages, f, func() (again *task.Fault) {
		again, err = l.encodeRecord(ctx, p, original)
		return again
	})
	if f == nil {
		return err
	}
	if patience.Err() != nil { // the retries were cut short, so this is no verdict on the record
		return patience.Err()
	}
	if err = l.faults.Tolerate(original, f); err != nil && l.handler != nil && f.IsOfRecord() {
		return l.handler.HandleRecordFault(ctx, original, err)
	}
	return err
}

// encodeRecord adds a record's message to p. It returns a fault of the record, or an error of the task.
func (l *lane) encodeRecord(ctx context.Context, p *parcel, original *connect.Record) (*task.Fault, error) {
	r := &l.working
	*r = *original
	keep, f := l.Transform(&l.batch.Arena, r)
	if !keep {
		return f, nil
	}
	if r.Topic != l.topic || r.Topic == "" {
		if err := checkTopicName(r.Topic); err != nil {
			return &task.Fault{Stage: task.StageProduce, Cause: err}, nil
		}
		limit, err := l.topics.prepare(ctx, r.Topic)
		if err != nil {
			return nil, err
		}
		l.topic, l.sizeLimit, l.headers = r.Topic, limit, nil
	}
	m := kafka.Message{Topic: r.Topic, Partition: r.Partition, Timestamp: l.now}
	if r.Timestamp != connect.NoTimestamp {
		m.Timestamp = time.UnixMilli(r.Timestamp)
	}
	p.bytes.reserve(l.lastSize)
	var err error
	m.Headers, err = l.encodeHeaders(p, r)
	if err != nil {
		return l.HeaderFault(err), nil
	}
	m.Key, err = encodeInto(p, l.Key, r.Topic, r.KeySchema, r.Key)
	if err != nil {
		return l.KeyFault(err), nil
	}
	m.Value, err = encodeInto(p, l.Value, r.Topic, r.ValueSchema, r.Value)
	if err != nil {
		return l.ValueFault(err), nil
	}
	l.lastSize = sizeOf(&m)
	if l.lastSize > l.sizeLimit {
		if a := l.topics.attempt; l.sizeLimit < a.Spec.Producer.MaxRequestSize {
			if err := l.topics.guessed.raise(r.Topic, l.lastSize, a.Spec.Producer.MaxRequestSize); err != nil {
				return nil, err
			}
		}
		return &task.Fault{Stage: task.StageProduce, Cause: fmt.Errorf("it takes %d bytes and topic %s accepts %d; raise "+
			"producer.override.max.request.size and the topic's max.message.bytes", l.lastSize, r.Topic, l.sizeLimit)}, nil
	}
	p.messages = append(p.messages, m)
	return nil, nil
}

func (l *lane) encodeHeaders(p *parcel, r *connect.Record) ([]kafka.Header, error) {
	if len(r.Headers) == 0 {
		return nil, nil
	}
	if len(r.Headers) == len(l.headers) && &r.Headers[0] == &l.headers[0] {
		return l.encodedHeaders, nil
	}
	start := len(p.headers)
	for _, header := range r.Headers {
		value, err := encodeInto(p, l.Header, r.Topic, header.Schema, header.Value)
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", header.Key, err)
		}
		p.headers = append(p.headers, kafka.Header{Key: header.Key, Value: value})
	}
	l.headers, l.encodedHeaders = r.Headers, p.headers[start:len(p.headers):len(p.headers)]
	return l.encodedHeaders, nil
}

// encodeInto returns nil only for a Kafka null.
func encodeInto(p *parcel, converter connect.Converter, topic string, schema *connect.Schema, v connect.Value) ([]byte, error) {
	out, null, err := converter.Encode(p.bytes.free, topic, schema, v)
	switch {
	case err != nil || null:
		return nil, err
	case len(out) == 0:
		return []byte{}, nil
	}
	return p.bytes.keep(out), nil
}

func sizeOf(m *kafka.Message) int {
	size := recordOverhead + len(m.Key) + len(m.Value)
	for _, header := range m.Headers {
		size += headerOverhead + len(header.Key) + len(header.Value)
	}
	return size
}
