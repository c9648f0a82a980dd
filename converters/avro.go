package converters

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/schemaregistry"
)

// frameSize is the length of what comes before the Avro data: a zero byte and a schema id.
const frameSize = 5

// avroConverter is Confluent's AvroConverter.
type avroConverter struct {
	avroEncoder
	avroDecoder
	config   avroConfig
	registry registryCaller
}

func (c *avroConverter) Define(d *connect.ConfigDef) {
	c.config.define(d)
	c.registry.config = &c.config.registry
	c.avroEncoder.config, c.avroEncoder.registry = &c.config, &c.registry
	c.avroDecoder.config, c.avroDecoder.registry = &c.config, &c.registry
}

func (c *avroConverter) UseEnv(env *connect.TaskEnv) { c.env = env }

// DryRun implements [connect.DryRunner].
func (c *avroConverter) DryRun() { c.registry.dryRun = true }

func (c *avroConverter) UseCaller(call connect.Caller) { c.registry.call = call }

// registryCaller makes requests to the registry through the task's [connect.Caller], which ends them when the task stops.
type registryCaller struct {
	config *schemaregistry.Config
	// client is made on first use, since validating a config must not read a key store.
	client *schemaregistry.Client
	// call is nil outside a task.
	call connect.Caller
	// In a dry run, a new schema goes to unregistered instead of the registry. Its id is the complement of its index, so it is negative.
	dryRun       bool
	unregistered []string
}

func (r *registryCaller) do(request func(context.Context, *schemaregistry.Client) error) (err error) {
	if r.client == nil {
		r.client, err = schemaregistry.NewClient(r.config)
		if err != nil {
			return err
		}
	}
	if r.call == nil {
		return request(context.Background(), r.client)
	}
	return r.call(r.client.String(), func(ctx context.Context) error { return request(ctx, r.client) })
}
