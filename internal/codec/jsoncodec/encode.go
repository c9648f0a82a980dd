package jsoncodec

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unique"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// Encoder writes values as JSON. One goroutine at a time may use it.
type Encoder struct {
	planner
	// inEnvelope is true while the schema is written with the value. A uint64 is then an error, since its schema says int64.
	inEnvelope bool
}

// NewEncoder returns an encoder with no plans yet.
func NewEncoder(options Options) *Encoder { return &Encoder{planner: planner{options: options}} }

// Append appends v without its schema, which is nil for schemaless data. After
// an error it returns dst as it was.
func (e *Encoder) Append(dst []byte, schema *connect.Schema, v connect.Value) ([]byte, error) {
	p, err := e.planFor(schema)
	if err != nil {
		return dst, err
	}
	out, err := e.value(dst, p, v)
	if err != nil {
		return dst, err
	}
	return out, nil
}

// AppendEnvelope is [Encoder.Append] in the form {"schema":…,"payload":…}.
func (e *Encoder) AppendEnvelope(dst []byte, schema *connect.Schema, v connect.Value) ([]byte, error) {
	e.inEnvelope = true
	out, err := e.appendEnvelopeStart(dst, schema)
	if err == nil {
		out, err = e.Append(out, schema, v)
	}
	e.inEnvelope = false
	if err != nil {
		return dst, err
	}
	return append(out, '}'), nil
}

func (e *Encoder) appendEnvelopeStart(dst []byte, schema *connect.Schema) ([]byte, error) {
	p, err := e.planFor(schema)
	if err != nil {
		return nil, err
	}
	if p == nil {
		return append(dst, `{"schema":null,"payload":`...), nil
	}
	if p.envelopeStart == nil {
		block, err := e.schemaBlock([]byte(`{"schema":`), p, nil)
		if err != nil {
			return nil, err
		}
		p.envelopeStart = internPieces(string(append(block, `,"payload":`...)))
	}
	for _, piece := range p.envelopeStart {
		dst = append(dst, piece.Value()...)
	}
	return dst, nil
}

// internPieces splits a schema block at its lists of fields, and interns the pieces. Most lists recur
// within the block, in other tables and in other encoders, and so are held in memory only once.
func internPieces(block string) (pieces []unique.Handle[string]) {
	for block != "" {
		end := strings.IndexAny(block, "[]") + 1
		if end == 0 {
			end = len(block)
		}
		pieces = append(pieces, unique.Make(block[:end]))
		block = block[end:]
	}
	return pieces
}

func (e *Encoder) value(dst []byte, p *plan, v connect.Value) ([]byte, error) {
	if p == nil {
		return e.schemaless(dst, v)
	}
	if v.Type() != p.typ {
		return e.otherType(dst, p, v)
	}
	switch p.typ {
	case connect.TypeStruct:
		return e.structValue(dst, p, v.Struct())
	case connect.TypeArray:
		return e.array(dst, p.values, v.Elements())
	case connect.TypeMap:
		if p.keys != nil && p.keys.typ == connect.TypeString {
			return e.object(dst, p.keys, p.values, v.Elements())
		}
		return e.pairs(dst, p.keys, p.values, v.Elements())
	case connect.TypeBytes:
		if p.decimal && e.options.NumericDecimals {
			return javafmt.AppendDecimal(dst, v.Bytes(), p.scale), nil
		}
	}
	return appendScalar(dst, v), nil
}

func (e *Encoder) otherType(dst []byte, p *plan, v connect.Value) ([]byte, error) {
	switch v.Type() {
	case connect.TypeRawJSON:
		return append(dst, v.Bytes()...), nil
	case connect.TypeNull:
		v, err := p.null()
		if v.IsNull() {
			return append(dst, "null"...), err
		}
		return e.value(dst, p, v)
	case connect.TypeUint64:
		if p.typ == connect.TypeInt64 && !e.inEnvelope {
			return appendScalar(dst, v), nil
		}
	}
	return nil, connectdata.TypeMismatch(v, p.typ)
}

func (e *Encoder) structValue(dst []byte, p *plan, s *connect.Struct) (_ []byte, err error) {
	if !p.accepts(s.Schema) || len(s.Values) != len(p.fields) {
		return nil, errors.New("the struct was not built for the schema that it is written with")
	}
	if len(p.fields) == 0 {
		return append(dst, "{}"...), nil
	}
	if p.last != nil {
		dst, err = e.recurringFields(dst, p, s.Values)
	} else {
		dst, err = e.fields(dst, p, s.Values, 0)
	}
	if err != nil {
		return nil, err
	}
	return append(dst, '}'), nil
}

// fields writes a struct's values from the index first on. The first field brings the opening brace.
func (e *Encoder) fields(dst []byte, p *plan, values []connect.Value, first int) (_ []byte, err error) {
	prefixes := asBytes(p.prefixes.Value())
	for i := first; i < len(values); i++ {
		field, v := &p.fields[i], values[i]
		if size := int(field.end - field.start); size <= paddedPrefix && len(dst)+paddedPrefix <= cap(dst) {
			padded := [paddedPrefix]byte(prefixes[field.start:])
			*(*[paddedPrefix]byte)(dst[len(dst):cap(dst)]) = padded
			dst = dst[:len(dst)+size]
		} else {
			dst = append(dst, prefixes[field.start:field.end]...)
		}
		// Most columns are text or integers, so these skip the general path.
		switch typ := v.Type(); {
		case typ == connect.TypeString && field.typ == connect.TypeString:
			dst = AppendString(dst, v.Text())
		case typ == field.typ && typ.IsInteger():
			dst = strconv.AppendInt(dst, v.Int(), 10)
		case typ == connect.TypeNull && field.writesNull:
			dst = append(dst, "null"...)
		default:
			if dst, err = e.value(dst, field.plan, v); err != nil {
				return nil, connectdata.InField(p.schema.Fields[i].Name, err)
			}
		}
	}
	return dst, nil
}

func (e *Encoder) schemaless(dst []byte, v connect.Value) ([]byte, error) {
	switch typ := v.Type(); {
	case typ == connect.TypeNull:
		return append(dst, "null"...), nil
	case typ == connect.TypeRawJSON:
		return append(dst, v.Bytes()...), nil
	case typ == connect.TypeStruct:
		return nil, fmt.Errorf("a %s cannot be written without a schema", cmp.Or(v.Struct().Schema.Name, "struct"))
	case typ == connect.TypeArray:
		return e.array(dst, nil, v.Elements())
	case typ == connect.TypeMap && hasOnlyStringKeys(v.Elements()):
		return e.object(dst, nil, nil, v.Elements())
	case typ == connect.TypeMap:
		return e.pairs(dst, nil, nil, v.Elements())
	case (typ.IsInteger() || typ.IsFloat()) && v.Literal() != "":
		return append(dst, v.Literal()...), nil
	}
	return appendScalar(dst, v), nil
}

func hasOnlyStringKeys(pairs []connect.Value) bool {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i].Type() != connect.TypeString {
			return false
		}
	}
	return true
}

func (e *Encoder) array(dst []byte, items *plan, elements []connect.Value) (_ []byte, err error) {
	dst = append(dst, '[')
	for i, element := range elements {
		if dst, err = e.value(appendComma(dst, i), items, element); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

func (e *Encoder) object(dst []byte, keys, values *plan, pairs []connect.Value) (_ []byte, err error) {
	dst = append(dst, '{')
	for i := 0; i+1 < len(pairs); i += 2 {
		key := pairs[i]
		if key.IsNull() && keys.schema.Optional && keys.ifNull.IsNull() {
			key = connect.String("null")
		}
		if dst, err = e.value(appendComma(dst, i), keys, key); err != nil {
			return nil, err
		}
		if dst, err = e.value(append(dst, ':'), values, pairs[i+1]); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

func (e *Encoder) pairs(dst []byte, keys, values *plan, pairs []connect.Value) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := 0; i+1 < len(pairs); i += 2 {
		if dst, err = e.value(append(appendComma(dst, i), '['), keys, pairs[i]); err != nil {
			return nil, err
		}
		if dst, err = e.value(append(dst, ','), values, pairs[i+1]); err != nil {
			return nil, err
		}
		dst = append(dst, ']')
	}
	return append(dst, ']'), nil
}

func appendComma(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}

func appendScalar(dst []byte, v connect.Value) []byte {
	switch v.Type() {
	case connect.TypeString:
		return AppendString(dst, v.Text())
	case connect.TypeBoolean:
		return strconv.AppendBool(dst, v.Bool())
	case connect.TypeBytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Bytes()), '"')
	case connect.TypeFloat32, connect.TypeFloat64:
		return appendFloat(dst, v)
	case connect.TypeUint64:
		return strconv.AppendUint(dst, v.Uint(), 10)
	default:
		return strconv.AppendInt(dst, v.Int(), 10)
	}
}

func appendFloat(dst []byte, v connect.Value) []byte {
	switch f := v.Float(); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(javafmt.AppendDouble(append(dst, '"'), f), '"')
	case v.Type() == connect.TypeFloat32:
		return javafmt.AppendFloat(dst, float32(f))
	default:
		return javafmt.AppendDouble(dst, f)
	}
}
