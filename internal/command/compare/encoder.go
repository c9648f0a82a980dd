package compare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/route"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// encoder has one goroutine's instances of the connector's transforms and converters.
type encoder struct {
	chain              spec.Chain
	key, value, header connect.Converter
	json               *jsoncodec.Encoder
	buffer             []byte
}

func newEncoder(ctx context.Context, c *spec.Connector) (*encoder, error) {
	prepare := func(plugin any) {
		if user, ok := plugin.(connect.EnvUser); ok {
			user.UseEnv(route.Env(c.Name))
		}
		dry, isDry := plugin.(connect.DryRunner)
		if isDry {
			dry.DryRun()
		}
		if user, ok := plugin.(connect.ServiceUser); ok {
			user.UseCaller(func(service string, request func(context.Context) error) error {
				if !isDry {
					return connect.Fatal(fmt.Errorf("a plugin would send a request to %s, which might change something there; this connector cannot be compared", service))
				}
				return request(ctx)
			})
		}
	}
	chain, failures := spec.NewChain(c.Chain, prepare)
	e := &encoder{chain: chain, json: jsoncodec.NewEncoder(jsoncodec.Options{})}
	e.key, e.value, e.header = c.Key.Prepared(prepare, &failures), c.Value.Prepared(prepare, &failures), c.Header.Prepared(prepare, &failures)
	return e, failures
}

// encode transforms r in place, and returns what would go to Kafka, or nil if a transform drops it.
func (e *encoder) encode(arena *connect.Arena, r *connect.Record) (*message, error) {
	keep, failure := e.chain.Apply(arena, r)
	if failure != nil {
		return nil, fmt.Errorf("%s: %w", failure.Setting, failure.Cause)
	}
	if !keep {
		return nil, nil
	}
	m := &message{topic: strings.Clone(r.Topic)} // A transform may have put the name in the arena.
	var keyErr, valueErr error
	m.key, keyErr = e.convert(arena, e.key, r.Topic, r.KeySchema, r.Key)
	m.value, valueErr = e.convert(arena, e.value, r.Topic, r.ValueSchema, r.Value)
	for _, header := range r.Headers {
		data, null, err := e.header.Encode([]byte{}, r.Topic, header.Schema, header.Value)
		if err != nil {
			return nil, fmt.Errorf("header.converter: %w", err)
		}
		if null {
			data = nil
		}
		m.headers = append(m.headers, kafka.Header{Key: strings.Clone(header.Key), Value: data})
	}
	return m, errors.Join(keyErr, valueErr)
}

func (e *encoder) convert(arena *connect.Arena, converter connect.Converter, topic string, schema *connect.Schema, v connect.Value) (content, error) {
	data, null, err := converter.Encode(e.buffer[:0], topic, schema, v)
	if err != nil || null {
		return content{}, err
	}
	if data == nil {
		data = []byte{}
	}
	e.buffer = data
	return e.readable(arena, converter, topic, data)
}

// readable turns what refers to a registry's schema into JSON with that schema, since the two sides' ids differ.
func (e *encoder) readable(arena *connect.Arena, converter connect.Converter, topic string, data []byte) (content, error) {
	if _, usesRegistry := converter.(connect.DryRunner); !usesRegistry || data == nil {
		return contentOf(data), nil
	}
	schema, v, err := converter.Decode(arena, topic, data)
	if err != nil {
		return content{}, err
	}
	text, err := e.json.AppendEnvelope(nil, schema, v)
	return contentOf(text), err
}

// read returns the message in a record from Kafka. What the converter cannot read stays as bytes, and so matches nothing.
func (e *encoder) read(arena *connect.Arena, r *kafka.Record) (*message, error) {
	var failures error
	read := func(converter connect.Converter, data []byte) content {
		c, err := e.readable(arena, converter, r.Topic, data)
		if err == nil {
			return c
		}
		if connect.IsRetriable(err) || connect.IsFatal(err) {
			failures = errors.Join(failures, err)
		}
		return contentOf(data)
	}
	m := &message{topic: r.Topic, key: read(e.key, r.Key), value: read(e.value, r.Value)}
	for _, header := range r.Headers { // They are copied, since they would keep Kafka's whole reply in memory.
		m.headers = append(m.headers, kafka.Header{Key: strings.Clone(header.Key), Value: bytes.Clone(header.Value)})
	}
	return m, failures
}
