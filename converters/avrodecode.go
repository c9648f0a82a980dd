package converters

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
	"github.com/millrace-cdc/millrace/internal/codec/schemaregistry"
)

// avroDecoder reads values, and fetches the schemas that they were written with.
type avroDecoder struct {
	config   *avroConfig
	registry *registryCaller
	// env is nil outside a task.
	env     *connect.TaskEnv
	readers connect.PlanCache[topicID, *avrodata.Decoder]
}

type topicID struct {
	topic string
	id    int32
}

func (d *avroDecoder) Decode(arena *connect.Arena, topic string, data []byte) (*connect.Schema, connect.Value, error) {
	if data == nil {
		return nil, connect.Value{}, nil
	}
	if len(data) < frameSize || data[0] != 0 {
		return nil, connect.Value{}, fmt.Errorf("the data does not start with a zero byte and a schema id; "+
			"set %s.converter to the one that wrote the topic", d.config.role)
	}
	decoder, err := d.readers.Get(topicID{topic, int32(binary.BigEndian.Uint32(data[1:]))}, d.planReader)
	if err != nil {
		return nil, connect.Value{}, err
	}
	if decoder.IsBytes() {
		return decoder.Schema(), connect.Bytes(slices.Clip(data[frameSize:])), nil
	}
	v, err := decoder.Decode(arena, data[frameSize:])
	return decoder.Schema(), v, err
}

func (d *avroDecoder) planReader(key topicID) (decoder *avrodata.Decoder, err error) {
	if index := int(^key.id); index >= 0 && index < len(d.registry.unregistered) {
		return avrodata.NewDecoder(avrodata.Definition{Text: d.registry.unregistered[index]}, d.config.mapping)
	}
	if d.config.useLatest && d.env != nil {
		d.env.WarnOnce("AvroConverter reads each record with the schema that it was written with; use.latest.version applies only to writing")
	}
	err = d.registry.do(func(ctx context.Context, client *schemaregistry.Client) (err error) {
		decoder, err = d.fetchReader(ctx, client, key)
		return err
	})
	return decoder, err
}

func (d *avroDecoder) fetchReader(ctx context.Context, client *schemaregistry.Client, key topicID) (*avrodata.Decoder, error) {
	var subject string // With the other strategies, the subject is not known until the schema is.
	if d.config.strategy == byTopic {
		subject = key.topic + "-" + d.config.role
	}
	schema, err := client.ByID(ctx, subject, int(key.id))
	if errors.Is(err, schemaregistry.ErrNotFound) {
		err = fmt.Errorf("%w; set schema.registry.url to the registry that the topic was written with", err)
	}
	if err != nil {
		return nil, err
	}
	decoder, err := avrodata.NewDecoder(schema.Definition, d.config.mapping)
	if err != nil {
		return nil, fmt.Errorf("schema %d: %w", key.id, err)
	}
	if !decoder.LacksVersion() || d.registry.dryRun { // An unregistered schema has no version to compare this one's with.
		return decoder, nil
	}
	subject, err = d.config.subject(key.topic, decoder)
	if err != nil {
		return nil, err
	}
	// A topic that was copied or renamed has no subject, and its records then have no version.
	version, err := client.Version(ctx, subject, schema)
	if err != nil && !errors.Is(err, schemaregistry.ErrNotFound) {
		return nil, err
	}
	decoder.SetVersion(int32(version))
	return decoder, nil
}
