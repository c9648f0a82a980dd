package column

import (
	"encoding/binary"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/codec/avroname"
)

// PlanKey plans the decoding of a key alone, whatever the settings are. Its values
// lose nothing, and are the same from a query as from the binlog.
func PlanKey(source Source) (*Plan, error) {
	exact := &Options{
		decimals: decimalPrecise, times: timeStructured, binaries: binaryBytes, unsigned: unsignedPrecise,
		onFailure: failureFail, fieldNames: avroname.Unchanged, uniform: true, keyOnly: true,
	}
	return (&Planner{Options: exact}).Plan(source)
}

// AppendIdentity appends bytes that are equal for equal keys, and only for them.
func AppendIdentity(dst []byte, key []connect.Value) []byte {
	for _, v := range key {
		dst = append(dst, byte(v.Type()))
		switch {
		case v.Type().IsInteger():
			dst = binary.AppendVarint(dst, v.Int())
		case v.Type() == connect.TypeString:
			dst = append(binary.AppendUvarint(dst, uint64(len(v.Text()))), v.Text()...)
		default:
			dst = append(append(dst, v.String()...), 0)
		}
	}
	return dst
}

// Source returns what the plan was made for.
func (p *Plan) Source() Source { return p.source }

// KeySelectList is [Plan.SelectList] for the key's columns alone.
func (p *Plan) KeySelectList() string {
	return p.selectList(func(c *column) bool { return c.key != noIndex })
}

// DecodeAbsent decodes a result row of [Plan.KeySelectList] as a row that no longer
// exists. Its other fields are null. One that must have a value has its default, or its type's zero.
func (p *Plan) DecodeAbsent(d *Decoder, packet []byte, row Row) error {
	for i := range p.columns {
		switch c := &p.columns[i]; {
		case c.key != noIndex:
			cell, rest, ok := packed.CutBytes(packet)
			if !ok {
				return p.columnError(c, errUnreadable)
			}
			v, err := c.text(d, cell)
			packet = rest
			if err != nil {
				v, err = p.handleFailure(d, c, v, err)
				if err != nil {
					return err
				}
			}
			c.store(d, row, v)
		case c.value != noIndex && !c.schema.Optional:
			row.Value[c.value] = c.filler(d)
		}
	}
	return nil
}

func (c *column) filler(d *Decoder) connect.Value {
	switch {
	case !c.schema.Default.IsNull():
		return c.schema.Default
	case c.hasZeroDate():
		return c.epoch
	}
	if cell := zeroCell(c.def); cell != nil {
		if v, err := c.text(d, cell); err == nil {
			return v
		}
	}
	return empty(d.Arena, c.schema)
}

// zeroCell returns a type's zero as a query gives it. It returns nil if the empty value of the field's schema is valid for the type.
func zeroCell(c *tabledef.Column) []byte {
	switch c.Type {
	case tabledef.Decimal:
		return strconv.AppendFloat(nil, 0, 'f', max(c.Scale, 0), 64)
	case tabledef.Time:
		return []byte("00:00:00")
	case tabledef.JSON:
		return []byte("null")
	case tabledef.Enum:
		if len(c.Labels) > 0 {
			return []byte(c.Labels[0])
		}
	case tabledef.UUID, tabledef.Inet6:
		return make([]byte, 16)
	case tabledef.Inet4:
		return make([]byte, 4)
	}
	return nil
}

func empty(arena *connect.Arena, schema *connect.Schema) connect.Value {
	if schema.Optional {
		return connect.Value{}
	}
	if schema.Type == connect.TypeStruct {
		s := arena.Struct(schema)
		for i, field := range schema.Fields {
			s.Values[i] = empty(arena, field.Schema)
		}
		return s.Value()
	}
	if _, isDecimal := schema.Parameter("scale"); isDecimal && schema.Type == connect.TypeBytes {
		return connect.Bytes([]byte{0})
	}
	return map[connect.Type]connect.Value{
		connect.TypeInt8: connect.Int8(0), connect.TypeInt16: connect.Int16(0), connect.TypeInt32: connect.Int32(0),
		connect.TypeInt64: connect.Int64(0), connect.TypeFloat32: connect.Float32(0), connect.TypeFloat64: connect.Float64(0),
		connect.TypeBoolean: connect.Bool(false), connect.TypeString: connect.String(""), connect.TypeBytes: connect.Bytes([]byte{}),
		connect.TypeArray: connect.Array([]connect.Value{}),
	}[schema.Type]
}
