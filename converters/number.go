package converters

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
)

// numberConverter writes one type of number, or a boolean, in big-endian bytes.
type numberConverter struct {
	schema *connect.Schema
	size   int
}

func numberPlugin(name string, typ connect.Type, size int, doc string) connect.ConverterPlugin {
	p := plugin[numberConverter]("org.apache.kafka.connect.converters."+name, doc)
	p.New = func() connect.Converter { return &numberConverter{&connect.Schema{Type: typ, Optional: true}, size} }
	return p
}

func (*numberConverter) Define(*connect.ConfigDef) {}

func (c *numberConverter) Encode(dst []byte, _ string, schema *connect.Schema, v connect.Value) ([]byte, bool, error) {
	var bits uint64
	_, isTime := valuetext.Instant(schema, v)
	switch typ := c.schema.Type; {
	case typ == connect.TypeBoolean && schema != nil && schema.Type != typ:
		return dst, false, c.wrongType(schema.Type)
	case v.IsNull():
		return dst, true, nil
	case isTime:
		return dst, false, c.wrongType("a date or time")
	case v.Type() == connect.TypeUint64:
		return dst, false, connect.ErrUint64
	case v.Type() != typ:
		return dst, false, c.wrongType(v.Type())
	case typ == connect.TypeFloat32:
		bits = uint64(math.Float32bits(float32(v.Float())))
	case typ == connect.TypeFloat64:
		bits = math.Float64bits(v.Float())
	case typ != connect.TypeBoolean:
		bits = uint64(v.Int())
	case v.Bool():
		bits = 1
	}
	var word [8]byte
	binary.BigEndian.PutUint64(word[:], bits)
	return append(dst, word[len(word)-c.size:]...), false, nil
}

func (c *numberConverter) wrongType(got any) error {
	return fmt.Errorf("this converter takes only %s, and got %v; choose another, or use ExtractField and Cast", c.schema.Type, got)
}

func (c *numberConverter) Decode(_ *connect.Arena, _ string, data []byte) (_ *connect.Schema, v connect.Value, _ error) {
	if data == nil {
		return c.schema, v, nil
	}
	if len(data) != c.size {
		return nil, v, fmt.Errorf("%s takes %d bytes, and the data has %d; choose the converter that wrote the topic", c.schema.Type, c.size, len(data))
	}
	var word [8]byte
	copy(word[len(word)-c.size:], data)
	switch bits := binary.BigEndian.Uint64(word[:]); c.schema.Type {
	case connect.TypeBoolean:
		v = connect.Bool(bits == 1)
		if bits > 1 {
			return nil, connect.Value{}, errors.New("a boolean is the byte 0 or 1; choose the converter that wrote the topic")
		}
	case connect.TypeInt16:
		v = connect.Int16(int16(bits))
	case connect.TypeInt32:
		v = connect.Int32(int32(bits))
	case connect.TypeFloat32:
		v = connect.Float32(math.Float32frombits(uint32(bits)))
	case connect.TypeFloat64:
		v = connect.Float64(math.Float64frombits(bits))
	default:
		v = connect.Int64(int64(bits))
	}
	return c.schema, v, nil
}
