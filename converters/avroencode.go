package converters

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/codec/schemaregistry"
)

// avroEncoder writes values, and registers or looks up their schemas.
type avroEncoder struct {
	config   *avroConfig
	registry *registryCaller
	writers  connect.PlanCache[topicSchema, *avroWriter]
	// These cache the registry's replies, so that an equal schema under a new pointer causes no request.
	ids     connect.PlanCache[subjectText, int]
	targets connect.PlanCache[string, *schemaregistry.Schema]
}

type topicSchema struct {
	topic  string
	schema *connect.Schema
}

type subjectText struct{ subject, text string }

type avroWriter struct {
	*avrodata.Encoder
	id int
}

func (e *avroEncoder) Encode(dst []byte, topic string, schema *connect.Schema, v connect.Value) ([]byte, bool, error) {
	if v.IsNull() {
		if schema != nil && !schema.Optional {
			return dst, false, errors.New("null, but the schema requires a value")
		}
		return dst, true, nil
	}
	w, err := e.writers.Get(topicSchema{topic, schema}, e.planWriter)
	if err != nil {
		return dst, false, err
	}
	out := binary.BigEndian.AppendUint32(append(dst, 0), uint32(w.id))
	if w.IsBytes() && v.Type() == connect.TypeBytes { // Confluent writes plain bytes without Avro's length prefix.
		return append(out, v.Bytes()...), false, nil
	}
	out, err = w.Append(out, v)
	if err != nil {
		return dst, false, err
	}
	return out, false, nil
}

func (e *avroEncoder) planWriter(key topicSchema) (*avroWriter, error) {
	encoder, err := avrodata.NewEncoder(key.schema, e.config.mapping)
	if err != nil {
		return nil, err
	}
	subject, err := e.config.subject(key.topic, encoder)
	if err != nil {
		return nil, err
	}
	usesRegistrySchema := !e.config.autoRegister && (e.config.useLatest || e.config.fixedID >= 0)
	if !usesRegistrySchema {
		id, err := e.ids.Get(subjectText{subject, encoder.Schema()}, e.fetchID)
		if errors.Is(err, schemaregistry.ErrConflict) {
			return e.planOptionalWriter(key, subject, err)
		}
		return &avroWriter{encoder, id}, err
	}
	target, err := e.targets.Get(subject, e.fetchTarget)
	if err != nil {
		return nil, err
	}
	encoder, err = avrodata.NewEncoderTo(target.Definition, key.schema, e.config.mapping)
	if err != nil {
		return nil, fmt.Errorf("the records do not fit schema %d of the registry: %w; register one that they fit, and restart the task", target.ID, err)
	}
	return &avroWriter{encoder, target.ID}, nil
}

// planOptionalWriter tries again after a conflict, with each field optional that is optional in the subject's newest
// schema. This matters for MySQL: a NOT NULL date is optional in the rows that hold a zero date, and required in the others.
func (e *avroEncoder) planOptionalWriter(key topicSchema, subject string, conflict error) (*avroWriter, error) {
	var latest *schemaregistry.Schema
	err := e.registry.do(func(ctx context.Context, client *schemaregistry.Client) (err error) {
		latest, err = client.Latest(ctx, subject)
		return err
	})
	if connect.IsRetriable(err) {
		return nil, err
	}
	if err != nil {
		return nil, conflict
	}
	decoder, err := avrodata.NewDecoder(latest.Definition, e.config.mapping)
	if err != nil {
		return nil, conflict
	}
	wider := connectdata.OptionalAsIn(decoder.Schema(), key.schema)
	if wider == key.schema {
		return nil, conflict
	}
	return e.planWriter(topicSchema{key.topic, wider})
}

func (e *avroEncoder) fetchID(key subjectText) (id int, err error) {
	if e.registry.dryRun && e.config.autoRegister {
		e.registry.unregistered = append(e.registry.unregistered, key.text)
		return ^(len(e.registry.unregistered) - 1), nil
	}
	err = e.registry.do(func(ctx context.Context, client *schemaregistry.Client) (err error) {
		if e.config.autoRegister {
			id, err = client.Register(ctx, key.subject, key.text)
		} else {
			id, err = client.Find(ctx, key.subject, key.text)
		}
		return err
	})
	if !e.config.autoRegister && errors.Is(err, schemaregistry.ErrNotFound) {
		err = fmt.Errorf("%w; register it, or set auto.register.schemas or use.latest.version to true. The schema: %s", err, key.text)
	}
	return id, err
}

func (e *avroEncoder) fetchTarget(subject string) (target *schemaregistry.Schema, err error) {
	err = e.registry.do(func(ctx context.Context, client *schemaregistry.Client) (err error) {
		if e.config.fixedID >= 0 {
			target, err = client.ByID(ctx, subject, e.config.fixedID)
		} else {
			target, err = client.Latest(ctx, subject)
		}
		return err
	})
	return target, err
}
