package converters

import (
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

const delegateKey = "delegate.converter.type"

// binaryDataConverter is Debezium's BinaryDataConverter. It passes bytes on unchanged, as an outbox
// payload needs, and gives other values, such as heartbeats, to a second converter.
type binaryDataConverter struct {
	bytes    byteArrayConverter
	delegate connect.Converter
}

func binaryDataPlugin() connect.ConverterPlugin {
	const prefix = "io.debezium.converters."
	p := plugin[binaryDataConverter](prefix+"BinaryDataConverter", "Bytes as they are, and any other value through a second converter.")
	p.Aliases = []string{prefix + "ByteBufferConverter", prefix + "ByteArrayConverter"}
	return p
}

func (c *binaryDataConverter) Define(d *connect.ConfigDef) {
	c.bytes.Define(d)
	connect.Parsed(d, &c.delegate, delegateKey,
		"The class of a built-in converter for values that are not bytes. Its settings go after "+delegateKey+" and a dot.", newDelegate)
	d.Rule(func() {
		if c.delegate == nil {
			return
		}
		role := connect.Props{connect.ConverterTypeKey: d.Props().Get(connect.ConverterTypeKey)}
		for _, problem := range connect.Validate(c.delegate, d.Props().Under(delegateKey+".").With(role)) {
			d.Reject(delegateKey, problem.Key+": "+problem.Reason)
		}
	})
}

func newDelegate(name string) (connect.Converter, error) {
	for _, p := range Plugins() {
		if class := p.Info().Class; class == name || strings.HasSuffix(class, "."+name) {
			converter := p.(connect.ConverterPlugin).New()
			if _, nests := converter.(*binaryDataConverter); !nests {
				return converter, nil
			}
		}
	}
	return nil, errors.New("expected the class of another built-in converter, such as org.apache.kafka.connect.json.JsonConverter")
}

func (c *binaryDataConverter) UseEnv(env *connect.TaskEnv) {
	if user, ok := c.delegate.(connect.EnvUser); ok {
		user.UseEnv(env)
	}
}

func (c *binaryDataConverter) UseCaller(call connect.Caller) {
	if user, ok := c.delegate.(connect.ServiceUser); ok {
		user.UseCaller(call)
	}
}

func (c *binaryDataConverter) Encode(dst []byte, topic string, schema *connect.Schema, v connect.Value) ([]byte, bool, error) {
	typ := connectdata.SchemaType(v)
	if schema != nil {
		typ = schema.Type
	}
	switch isDecimal := schema != nil && schema.Name == connect.LogicalDecimal && !v.IsNull(); {
	case typ == connect.TypeNull, typ == connect.TypeBytes && !isDecimal:
		return c.bytes.Encode(dst, topic, schema, v)
	case c.delegate == nil:
		return dst, false, fmt.Errorf("the value is %s, not plain bytes; set %s to a converter for such values", typ, delegateKey)
	}
	return c.delegate.Encode(dst, topic, schema, v)
}

func (c *binaryDataConverter) Decode(arena *connect.Arena, topic string, data []byte) (*connect.Schema, connect.Value, error) {
	return c.bytes.Decode(arena, topic, data)
}
