package converters

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/codec/schemaregistry"
)

// frameSize is that of a zero byte and a schema id, which come before the Avro data.
const frameSize = 5

const strategyPackage = "io.confluent.kafka.serializers.subject."

type subjectStrategy string

const (
	byTopic          subjectStrategy = strategyPackage + "TopicNameStrategy"
	byRecord         subjectStrategy = strategyPackage + "RecordNameStrategy"
	byTopicAndRecord subjectStrategy = strategyPackage + "TopicRecordNameStrategy"
)

// avroConverter is Confluent's AvroConverter.
type avroConverter struct {
	registry                schemaregistry.Config
	mapping                 avrodata.Options
	autoRegister, useLatest bool
	fixedID                 int
	// role is "key" or "value".
	role     string
	strategy subjectStrategy

	env    *connect.TaskEnv
	client *schemaregistry.Client
	// call is nil outside a task.
	call    connect.Caller
	writers connect.PlanCache[topicSchema, *avroWriter]
	readers connect.PlanCache[topicID, *avrodata.Decoder]
	// These keep a schema that comes again under a new pointer from being asked for again.
	ids     connect.PlanCache[subjectText, int]
	targets connect.PlanCache[string, *schemaregistry.Schema]
}

type topicSchema struct {
	topic  string
	schema *connect.Schema
}

type topicID struct {
	topic string
	id    int32
}

type subjectText struct{ subject, text string }

type avroWriter struct {
	*avrodata.Encoder
	id int
}

func (c *avroConverter) Define(d *connect.ConfigDef) {
	c.registry.Define(d)
	d.Bool(&c.autoRegister, "auto.register.schemas", "Register each new schema. If false, the registry must have it already.").Default("true")
	d.Bool(&c.useLatest, "use.latest.version", "Without auto.register.schemas, write under the subject's newest schema. Reading ignores it.").Default("false")
	d.Int(&c.fixedID, "use.schema.id", "Without auto.register.schemas, write under the schema with this id.").Default("-1").Min(-1)
	strategies := map[string]*subjectStrategy{"key": new(subjectStrategy), "value": new(subjectStrategy)}
	for _, role := range []string{"key", "value"} {
		connect.Enum(d, strategies[role], role+".subject.name.strategy", "How the subject of a "+role+"'s schema is named.",
			byTopic, byRecord, byTopicAndRecord).Default(string(byTopic))
	}
	c.mapping.Define(d)
	d.Unsupported("use.latest.with.metadata", "remove it, and use use.schema.id")
	d.Unsupported("latest.cache.ttl.sec", "remove it, and restart the task to take up a newer schema", "-1")
	d.Unsupported("avro.remove.java.properties", "remove it", "false")
	d.Unsupported("schema.backup.enabled", "remove it", "false")
	d.Unsupported("context.name.strategy", "remove it, and put the context in schema.registry.url",
		"io.confluent.kafka.serializers.context.NullContextNameStrategy")
	for role := range strategies {
		d.Unsupported(role+".schema.id.serializer", "remove it; the id always comes before the data",
			"io.confluent.kafka.serializers.schema.id.PrefixSchemaIdSerializer")
	}
	d.Rule(func() {
		c.role = d.Props().Get(connect.ConverterTypeKey)
		if c.role == "header" {
			d.Reject(connect.ConverterTypeKey, "AvroConverter does not convert headers; use SimpleHeaderConverter")
		} else if c.role != "key" {
			c.role = "value"
		}
		if strategy := strategies[c.role]; strategy != nil {
			c.strategy = *strategy
		}
	})
}

func (c *avroConverter) UseEnv(env *connect.TaskEnv) { c.env = env }

func (c *avroConverter) UseCaller(call connect.Caller) { c.call = call }

// ask opens the client late, since validating a config must read no key store.
func (c *avroConverter) ask(request func(context.Context) error) (err error) {
	if c.client == nil {
		c.client, err = schemaregistry.NewClient(&c.registry)
		if err != nil {
			return err
		}
	}
	if c.call == nil {
		return request(context.Background())
	}
	return c.call(c.client.String(), request)
}

func (c *avroConverter) subject(topic string, record interface{ RecordName() (string, bool) }) (string, error) {
	name, isRecord := record.RecordName()
	switch {
	case c.strategy == byTopic:
		return topic + "-" + c.role, nil
	case !isRecord:
		return "", fmt.Errorf("%s needs a struct; change %s.subject.name.strategy", strings.TrimPrefix(string(c.strategy), strategyPackage), c.role)
	case c.strategy == byRecord:
		return name, nil
	default:
		return topic + "-" + name, nil
	}
}

func (c *avroConverter) Encode(dst []byte, topic string, schema *connect.Schema, v connect.Value) ([]byte, bool, error) {
	if v.IsNull() {
		if schema != nil && !schema.Optional {
			return dst, false, errors.New("null, but the schema requires a value")
		}
		return dst, true, nil
	}
	w, err := c.writers.Get(topicSchema{topic, schema}, c.planWriter)
	if err != nil {
		return dst, false, err
	}
	out := binary.BigEndian.AppendUint32(append(dst, 0), uint32(w.id))
	if w.IsBytes() && v.Type() == connect.TypeBytes { // which go without their length
		return append(out, v.Bytes()...), false, nil
	}
	if out, err = w.Append(out, v); err != nil {
		return dst, false, err
	}
	return out, false, nil
}

func (c *avroConverter) planWriter(key topicSchema) (*avroWriter, error) {
	encoder, err := avrodata.NewEncoder(key.schema, c.mapping)
	if err != nil {
		return nil, err
	}
	subject, err := c.subject(key.topic, encoder)
	if err != nil {
		return nil, err
	}
	if c.autoRegister || !c.useLatest && c.fixedID < 0 {
		id, err := c.ids.Get(subjectText{subject, encoder.Schema()}, c.identify)
		if errors.Is(err, schemaregistry.ErrConflict) {
			return c.planOptionalWriter(key, subject, err)
		}
		return &avroWriter{encoder, id}, err
	}
	target, err := c.targets.Get(subject, c.fetchTarget)
	if err != nil {
		return nil, err
	}
	if encoder, err = avrodata.NewEncoderTo(target.Definition, key.schema, c.mapping); err != nil {
		return nil, fmt.Errorf("the records do not fit schema %d of the registry: %w; register one that they fit, and restart the task", target.ID, err)
	}
	return &avroWriter{encoder, target.ID}, nil
}

// planOptionalWriter answers a conflict by leaving optional the fields that are so in the subject's newest schema.
// A MySQL table's schemas differ in that way between the rows with a zero date and the others.
func (c *avroConverter) planOptionalWriter(key topicSchema, subject string, conflict error) (*avroWriter, error) {
	var latest *schemaregistry.Schema
	err := c.ask(func(ctx context.Context) (err error) {
		latest, err = c.client.Latest(ctx, subject)
		return err
	})
	if connect.IsRetriable(err) {
		return nil, err
	} else if err != nil {
		return nil, conflict
	}
	decoder, err := avrodata.NewDecoder(latest.Definition, c.mapping)
	if err != nil {
		return nil, conflict
	}
	wider := connectdata.OptionalAsIn(decoder.Schema(), key.schema)
	if wider == key.schema {
		return nil, conflict
	}
	return c.planWriter(topicSchema{key.topic, wider})
}

func (c *avroConverter) identify(key subjectText) (id int, err error) {
	err = c.ask(func(ctx context.Context) (err error) {
		if c.autoRegister {
			id, err = c.client.Register(ctx, key.subject, key.text)
		} else {
			id, err = c.client.Find(ctx, key.subject, key.text)
		}
		return err
	})
	if !c.autoRegister && errors.Is(err, schemaregistry.ErrNotFound) {
		err = fmt.Errorf("%w; register it, or set auto.register.schemas or use.latest.version to true. The schema: %s", err, key.text)
	}
	return id, err
}

func (c *avroConverter) fetchTarget(subject string) (target *schemaregistry.Schema, err error) {
	err = c.ask(func(ctx context.Context) (err error) {
		if c.fixedID >= 0 {
			target, err = c.client.ByID(ctx, subject, c.fixedID)
		} else {
			target, err = c.client.Latest(ctx, subject)
		}
		return err
	})
	return target, err
}

func (c *avroConverter) Decode(arena *connect.Arena, topic string, data []byte) (*connect.Schema, connect.Value, error) {
	if data == nil {
		return nil, connect.Value{}, nil
	}
	if len(data) < frameSize || data[0] != 0 {
		return nil, connect.Value{}, fmt.Errorf("the data does not start with a zero byte and a schema id; "+
			"set %s.converter to the one that wrote the topic", c.role)
	}
	decoder, err := c.readers.Get(topicID{topic, int32(binary.BigEndian.Uint32(data[1:]))}, c.planReader)
	if err != nil {
		return nil, connect.Value{}, err
	}
	if decoder.IsBytes() {
		return decoder.Schema(), connect.Bytes(slices.Clip(data[frameSize:])), nil
	}
	v, err := decoder.Decode(arena, data[frameSize:])
	return decoder.Schema(), v, err
}

func (c *avroConverter) planReader(key topicID) (decoder *avrodata.Decoder, err error) {
	if c.useLatest && c.env != nil {
		c.env.WarnOnce("AvroConverter reads each record with the schema that it was written with; use.latest.version applies only to writing")
	}
	err = c.ask(func(ctx context.Context) (err error) {
		decoder, err = c.fetchReader(ctx, key)
		return err
	})
	return decoder, err
}

func (c *avroConverter) fetchReader(ctx context.Context, key topicID) (*avrodata.Decoder, error) {
	var subject string // the other strategies need the schema to name its subject
	if c.strategy == byTopic {
		subject = key.topic + "-" + c.role
	}
	schema, err := c.client.ByID(ctx, subject, int(key.id))
	if errors.Is(err, schemaregistry.ErrNotFound) {
		err = fmt.Errorf("%w; set schema.registry.url to the registry that the topic was written with", err)
	}
	if err != nil {
		return nil, err
	}
	decoder, err := avrodata.NewDecoder(schema.Definition, c.mapping)
	if err != nil {
		return nil, fmt.Errorf("schema %d: %w", key.id, err)
	}
	if !decoder.LacksVersion() {
		return decoder, nil
	}
	if subject, err = c.subject(key.topic, decoder); err != nil {
		return nil, err
	}
	// A topic that was copied or renamed has no subject, and its records then have no version.
	version, err := c.client.Version(ctx, subject, schema)
	if err != nil && !errors.Is(err, schemaregistry.ErrNotFound) {
		return nil, err
	}
	decoder.SetVersion(int32(version))
	return decoder, nil
}
