package avrodata

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// Encoder writes the values of one Connect schema. It is safe for concurrent use.
type Encoder struct {
	text string
	node *node
	// root is nil for schemaless data.
	root *writer
}

// NewEncoder plans for schema, which is nil for schemaless data.
func NewEncoder(schema *connect.Schema, options Options) (e *Encoder, err error) {
	if schema == nil {
		return &Encoder{text: anythingSchema, node: &node{kind: kindRecord, name: anythingType}}, nil
	}
	e = &Encoder{}
	e.node, err = (&avroBuilder{Options: options}).schema(schema)
	if err != nil {
		return nil, err
	}
	e.text, err = schemaText(e.node)
	if err != nil {
		return nil, err
	}
	err = e.node.check()
	if err != nil {
		return nil, err
	}
	e.root, err = options.plan(schema, e.node)
	return e, err
}

// NewEncoderTo plans for writing schema's values under an Avro schema from
// elsewhere. Fields are matched by name, and one that Avro lacks is an error.
func NewEncoderTo(avro Definition, schema *connect.Schema, options Options) (e *Encoder, err error) {
	e = &Encoder{text: avro.Text}
	e.node, err = avro.parse()
	switch {
	case err != nil:
	case schema != nil:
		e.root, err = options.plan(schema, e.node)
	case e.node.name != anythingType:
		err = errors.New("the records have no schema")
	}
	return e, err
}

// Schema returns the Avro schema in JSON.
func (e *Encoder) Schema() string { return e.text }

// RecordName returns the full name of the schema if it is a record, optional or not.
func (e *Encoder) RecordName() (name string, ok bool) { return e.node.recordName() }

// IsBytes reports whether the schema is plain bytes.
func (e *Encoder) IsBytes() bool { return e.node.kind == kindBytes }

func (n *node) recordName() (name string, ok bool) {
	if only := n.onlyType(); only != nil {
		n = only
	}
	return n.name, n.kind == kindRecord
}

// Append appends v in Avro's binary form. After an error it returns dst as it was.
func (e *Encoder) Append(dst []byte, v connect.Value) (out []byte, err error) {
	if e.root == nil {
		out, err = appendAnything(dst, v)
	} else {
		out, err = e.root.append(dst, v)
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

var errRequired = errors.New("null, but the schema requires a value")

func (w *writer) append(dst []byte, v connect.Value) ([]byte, error) {
	switch {
	case v.IsNull() && w.nullBranch == notFound:
		return nil, errRequired
	case v.IsNull():
		return appendCount(dst, w.nullBranch), nil
	case v.Type() != w.schema.Type:
		return nil, connectdata.TypeMismatch(v, w.schema.Type)
	case w.branch != notFound:
		dst = appendCount(dst, w.branch)
	}
	switch w.node.kind {
	case kindRecord, kindUnion:
		return w.appendStruct(dst, v.Struct())
	case kindArray, kindMap:
		return w.appendCollection(dst, v.Elements())
	case kindEnum:
		if i := slices.Index(w.node.symbols, v.Text()); i != notFound {
			return appendCount(dst, i), nil
		}
		return nil, fmt.Errorf("the value is no symbol of the enum %s", w.node.name)
	case kindFixed:
		return w.appendFixed(dst, v.Bytes())
	case kindDouble:
		return appendScalar(dst, connect.Float64(v.Float())), nil
	}
	return appendScalar(dst, v), nil
}

func (w *writer) appendStruct(dst []byte, s *connect.Struct) (_ []byte, err error) {
	sameName := func(a, b connect.Field) bool { return a.Name == b.Name }
	if len(s.Values) != len(w.schema.Fields) || s.Schema != w.schema && !slices.EqualFunc(s.Schema.Fields, w.schema.Fields, sameName) {
		return nil, errors.New("the struct was not built for the schema that it is written with")
	}
	if w.node.kind == kindUnion {
		chosen := slices.IndexFunc(s.Values, func(v connect.Value) bool { return !v.IsNull() })
		if chosen == notFound {
			return w.append(dst, connect.Value{})
		}
		return w.fields[chosen].append(dst, s.Values[chosen])
	}
	for i := range w.fields {
		f := &w.fields[i]
		v := f.ifNull
		if f.index != notFound && !s.Values[f.index].IsNull() {
			v = s.Values[f.index]
		}
		if dst, err = f.append(dst, v); err != nil {
			return nil, connectdata.InField(w.node.fields[i].name, err)
		}
	}
	return dst, nil
}

func (w *writer) appendCollection(dst []byte, elements []connect.Value) (_ []byte, err error) {
	writers := []*writer{w.keys, w.values}
	if w.keys == nil {
		writers = writers[1:]
	}
	if len(elements) > 0 {
		dst = appendCount(dst, len(elements)/len(writers))
	}
	for i, element := range elements {
		if dst, err = writers[i%len(writers)].append(dst, element); err != nil {
			return nil, err
		}
	}
	return append(dst, 0), nil
}

func (w *writer) appendFixed(dst, data []byte) ([]byte, error) {
	padding := w.node.size - len(data)
	if padding < 0 || padding > 0 && (w.schema.Name != connect.LogicalDecimal || len(data) == 0) {
		return nil, fmt.Errorf("%d bytes do not fit %s, which holds %d", len(data), w.node.name, w.node.size)
	}
	for range padding { // a decimal is extended with copies of its sign bit
		dst = append(dst, byte(int8(data[0])>>7))
	}
	return append(dst, data...), nil
}

func appendCount(dst []byte, n int) []byte { return binary.AppendVarint(dst, int64(n)) }

func appendScalar(dst []byte, v connect.Value) []byte {
	switch v.Type() {
	case connect.TypeString:
		return append(appendCount(dst, len(v.Text())), v.Text()...)
	case connect.TypeBytes:
		return append(appendCount(dst, len(v.Bytes())), v.Bytes()...)
	case connect.TypeFloat32:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Float())))
	case connect.TypeFloat64:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Float()))
	case connect.TypeBoolean:
		if v.Bool() {
			return append(dst, 1)
		}
		return append(dst, 0)
	default:
		return binary.AppendVarint(dst, v.Int())
	}
}
