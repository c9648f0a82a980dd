package route

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Reader is the sink's half of a route, for records that are in Kafka. Its converters may ask a registry for
// those records' schemas. One goroutine at a time may use it.
type Reader struct {
	key, value, header connect.Converter
	chain              spec.Chain
	layout             table.Layout
}

// NewReader builds a sink's plugins. ctx is given to the requests of those that call a service.
func NewReader(ctx context.Context, sink *spec.Connector, layout table.Layout) (*Reader, error) {
	withServices := prepareTransform(ctx, sink.Name)
	chain, failures := spec.NewChain(sink.Chain, withServices)
	r := &Reader{chain: chain, layout: layout}
	r.key, r.value, r.header = sink.Key.Prepared(withServices, &failures), sink.Value.Prepared(withServices, &failures), sink.Header.Prepared(withServices, &failures)
	return r, failures
}

// Line returns the table that a record goes to, and its line there. The line is nil if nothing lands.
func (r *Reader) Line(original *kafka.Record) (tableName string, line []byte, err error) {
	var arena connect.Arena
	var keyErr, valueErr error
	record := connect.Record{Topic: original.Topic, Partition: original.Partition, Offset: original.Offset, Timestamp: kafka.TimestampOf(original)}
	record.KeySchema, record.Key, keyErr = r.key.Decode(&arena, record.Topic, original.Key)
	record.ValueSchema, record.Value, valueErr = r.value.Decode(&arena, record.Topic, original.Value)
	failures := errors.Join(keyErr, valueErr)
	for _, raw := range original.Headers {
		header := connect.Header{Key: raw.Key}
		header.Schema, header.Value, err = r.header.Decode(&arena, record.Topic, raw.Value)
		record.Headers, failures = append(record.Headers, header), errors.Join(failures, err)
	}
	if failures != nil {
		return "", nil, failures
	}
	keep, failure := r.chain.ApplyObserved(&arena, &record, nil)
	if failure != nil {
		return "", nil, fmt.Errorf("%s: %w", failure.Setting, failure.Cause)
	}
	if !keep || record.Value.IsNull() {
		return "", nil, nil
	}
	line, err = r.layout.Line(&record)
	return record.Topic, line, err
}
