// Package route delivers a source's record to a sink's file in memory, through the transforms and converters
// that the two connectors' configs name. It writes nothing, and calls no service on behalf of a converter.
package route

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/table"
)

type route struct {
	sourceChain, sinkChain spec.Chain
	key, value             converterPair
	sink                   *spec.Sink
	layout                 table.Layout
}

// New builds the plugins between a source and a sink. One goroutine at a time may use the route.
// ctx is given to the requests of transforms that call a service.
func New(ctx context.Context, source, sink *spec.Connector, layout table.Layout) (table.Route, error) {
	sourceChain, sourceErr := spec.NewChain(source.Chain, prepareTransform(ctx, source.Name))
	sinkChain, sinkErr := spec.NewChain(sink.Chain, prepareTransform(ctx, sink.Name))
	failures := errors.Join(sourceErr, sinkErr)
	pair := func(encoder, decoder spec.Component[connect.Converter]) converterPair {
		return converterPair{
			encoder: encoder.Prepared(prepareConverter(source.Name), &failures),
			decoder: decoder.Prepared(prepareConverter(sink.Name), &failures),
		}
	}
	r := &route{
		sourceChain: sourceChain, sinkChain: sinkChain, sink: sink.Sink, layout: layout,
		key: pair(source.Key, sink.Key), value: pair(source.Value, sink.Value),
	}
	return r, failures
}

func (r *route) Deliver(arena *connect.Arena, record connect.Record, beforeTransform func(connect.Transform, *connect.Record)) (d table.Delivery, _ error) {
	transform := func(chain spec.Chain) (keep bool, _ error) {
		keep, failure := chain.ApplyObserved(arena, &record, beforeTransform)
		if failure != nil {
			return false, fmt.Errorf("%s: %w", failure.Setting, failure.Cause)
		}
		return keep, nil
	}
	if keep, err := transform(r.sourceChain); !keep {
		return d, err
	}
	if reads, err := r.sink.Reads(record.Topic); !reads || err != nil {
		return d, err
	}
	kafkaTopic, schema := record.Topic, record.ValueSchema
	record.Partition = 0
	keyErr := r.key.roundTrip(arena, record.Topic, &record.KeySchema, &record.Key)
	valueErr := r.value.roundTrip(arena, record.Topic, &record.ValueSchema, &record.Value)
	if err := errors.Join(keyErr, valueErr); err != nil {
		return d, fmt.Errorf("between the source's converters and the sink's: %w", err)
	}
	if keep, err := transform(r.sinkChain); !keep || record.Value.IsNull() {
		return d, err
	}
	if record.ValueSchema != nil && record.ValueSchema.Type == connect.TypeStruct {
		schema = record.ValueSchema
	}
	line, err := r.layout.Line(&record)
	return table.Delivery{Line: line, KafkaTopic: kafkaTopic, Record: record, Schema: schema}, err
}

// converterPair is the source's and the sink's converter for keys, or for values.
type converterPair struct {
	encoder, decoder connect.Converter
	// needsRegistry is set once the encoder has asked for a service, which would register a schema.
	// Such a converter keeps both schema and value, so from then on they pass unchanged.
	needsRegistry bool
}

// roundTrip replaces a key or a value with what the sink would read from Kafka.
func (p *converterPair) roundTrip(arena *connect.Arena, topic string, schema **connect.Schema, v *connect.Value) error {
	if p.needsRegistry {
		return nil
	}
	data, null, err := p.encoder.Encode(nil, topic, *schema, *v)
	switch {
	case errors.Is(err, errNoService):
		p.needsRegistry = true
		return nil
	case err != nil:
		return err
	case null:
		data = nil
	}
	*schema, *v, err = p.decoder.Decode(arena, topic, data)
	return err
}
