package converters

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
)

type simpleHeaderConverter struct{ guesser *valuetext.Guesser }

func (c *simpleHeaderConverter) Define(*connect.ConfigDef) { c.guesser = valuetext.NewGuesser() }

func (c *simpleHeaderConverter) Encode(dst []byte, _ string, schema *connect.Schema, v connect.Value) ([]byte, bool, error) {
	if v.IsNull() {
		return dst, true, nil
	}
	return valuetext.AppendHeader(dst, schema, v), false, nil
}

func (c *simpleHeaderConverter) Decode(arena *connect.Arena, _ string, data []byte) (*connect.Schema, connect.Value, error) {
	schema, v := c.guesser.Guess(arena, data)
	return schema, v, nil
}
