package jsoncodec

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// schemaBlock appends p's schema, as that of a struct's field if one is given.
func (e *Encoder) schemaBlock(dst []byte, p *plan, field *connect.Field) (_ []byte, err error) {
	if p == nil {
		return append(dst, "null"...), nil
	}
	dst = AppendString(append(dst, `{"type":`...), typeName(p.typ))
	if dst, err = e.nestedSchemas(dst, p); err != nil {
		return nil, err
	}
	dst = appendDescription(dst, p.schema)
	if !p.schema.Default.IsNull() {
		withDefault, err := e.value(append(dst, `,"default":`...), p, p.schema.Default)
		if err == nil {
			dst = withDefault
		} else if !errors.Is(err, connect.ErrUint64) { // no row needs the default, so it is left out
			return nil, fmt.Errorf("its default: %w", err)
		}
	}
	if field != nil {
		dst = AppendString(append(dst, `,"field":`...), field.Name)
	}
	return append(dst, '}'), nil
}

func (e *Encoder) nestedSchemas(dst []byte, p *plan) (_ []byte, err error) {
	switch p.typ {
	case connect.TypeArray:
		return e.schemaBlock(append(dst, `,"items":`...), p.values, nil)
	case connect.TypeMap:
		if dst, err = e.schemaBlock(append(dst, `,"keys":`...), p.keys, nil); err != nil {
			return nil, err
		}
		return e.schemaBlock(append(dst, `,"values":`...), p.values, nil)
	case connect.TypeStruct:
		dst = append(dst, `,"fields":[`...)
		for i, field := range p.schema.Fields {
			if dst, err = e.schemaBlock(appendComma(dst, i), p.fields[i].plan, &field); err != nil {
				return nil, connectdata.InField(field.Name, err)
			}
		}
		return append(dst, ']'), nil
	}
	return dst, nil
}

func appendDescription(dst []byte, s *connect.Schema) []byte {
	dst = strconv.AppendBool(append(dst, `,"optional":`...), s.Optional)
	if s.Name != "" {
		dst = AppendString(append(dst, `,"name":`...), s.Name)
	}
	if s.Version != 0 {
		dst = strconv.AppendInt(append(dst, `,"version":`...), int64(s.Version), 10)
	}
	if s.Doc != "" || s.EmptyDoc {
		dst = AppendString(append(dst, `,"doc":`...), s.Doc)
	}
	if len(s.Parameters) == 0 {
		return dst
	}
	dst = append(dst, `,"parameters":{`...)
	for i, parameter := range s.Parameters {
		dst = AppendString(appendComma(dst, i), parameter.Name)
		dst = AppendString(append(dst, ':'), parameter.Value)
	}
	return append(dst, '}')
}
