package converters

import (
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

type decimalFormat string

const (
	decimalBase64  decimalFormat = "BASE64"
	decimalNumeric decimalFormat = "NUMERIC"
)

type jsonConverter struct {
	withSchemas bool
	options     jsoncodec.Options
	// fixedSchema, if set, describes every payload that is read.
	fixedSchema *connect.Schema

	encoder *jsoncodec.Encoder
	decoder *jsoncodec.Decoder
}

func (c *jsonConverter) Define(d *connect.ConfigDef) {
	var decimals decimalFormat
	var schemaContent string
	var replaceNulls bool
	d.Bool(&c.withSchemas, "schemas.enable", `Wrap each record as {"schema":…,"payload":…}.`).Default("true")
	connect.Enum(d, &decimals, "decimal.format", "How decimals are written. Both forms are read.",
		decimalBase64, decimalNumeric).Default(string(decimalBase64))
	d.Bool(&replaceNulls, "replace.null.with.default",
		"Replace a null with its field's default, even in an optional field.").Default("false")
	d.String(&schemaContent, "schema.content", "A schema, in JSON, for reading payloads that carry none. Needs schemas.enable.")
	d.Rule(func() {
		c.options.Nulls = debezium.NullPolicyOf(d.IsSet("replace.null.with.default"), replaceNulls)
		c.options.NumericDecimals = decimals == decimalNumeric
		c.encoder, c.decoder = jsoncodec.NewEncoder(c.options), jsoncodec.NewDecoder(c.options)
		var err error
		c.fixedSchema, err = jsoncodec.ParseSchema(schemaContent, c.options)
		if err != nil {
			d.Reject("schema.content", err.Error())
		}
	})
}

func (c *jsonConverter) Encode(dst []byte, _ string, schema *connect.Schema, v connect.Value) (out []byte, null bool, err error) {
	if schema == nil && v.IsNull() {
		return dst, true, nil
	}
	if c.withSchemas {
		out, err = c.encoder.AppendEnvelope(dst, schema, v)
	} else {
		out, err = c.encoder.Append(dst, schema, v)
	}
	return out, false, err
}

func (c *jsonConverter) Decode(arena *connect.Arena, _ string, data []byte) (schema *connect.Schema, v connect.Value, err error) {
	switch {
	case data == nil:
	case !c.withSchemas:
		v, err = c.decoder.Decode(arena, nil, data)
	case c.fixedSchema != nil:
		schema = c.fixedSchema
		v, err = c.decoder.Decode(arena, schema, data)
	default:
		schema, v, err = c.decoder.DecodeEnvelope(arena, data)
	}
	if errors.Is(err, jsoncodec.ErrNoEnvelope) {
		err = fmt.Errorf("%w; to read plain JSON, set the converter's schemas.enable to false", err)
	}
	if err != nil {
		return nil, connect.Value{}, err
	}
	return schema, v, nil
}

func (c *jsonConverter) DecodeRawJSON(arena *connect.Arena, topic string, data []byte) (*connect.Schema, connect.Value, error) {
	if c.withSchemas {
		return c.Decode(arena, topic, data)
	}
	v, err := c.decoder.DecodeRaw(arena, data)
	return nil, v, err
}
