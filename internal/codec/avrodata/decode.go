package avrodata

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// extraValues is how many values a datum may hold beyond 16 for each of its bytes. Without a limit, a few bytes could
// announce an array of billions of empty records.
const extraValues = 1 << 20

// Decoder reads the data of one Avro schema. One goroutine at a time may use it.
type Decoder struct {
	node   *node
	schema *connect.Schema
	reader reader
}

// NewDecoder plans for an Avro schema.
func NewDecoder(avro Definition, options Options) (d *Decoder, err error) {
	d = &Decoder{}
	d.node, err = avro.parse()
	if err == nil && d.node.name != anythingType {
		d.schema, err = (&connectBuilder{Options: options}).schema(d.node, nil)
	}
	return d, err
}

// Schema returns the Connect schema of the values, which is nil for schemaless data.
func (d *Decoder) Schema() *connect.Schema { return d.schema }

// LacksVersion reports whether Confluent would take the schema's version from the registry.
func (d *Decoder) LacksVersion() bool {
	return d.schema != nil && d.schema.Version == 0 && d.node.onlyType() == nil
}

// SetVersion gives the schema a version. Call it before the first Decode.
func (d *Decoder) SetVersion(version int32) { d.schema.Version = version }

// RecordName is like [Encoder.RecordName].
func (d *Decoder) RecordName() (name string, ok bool) { return d.node.recordName() }

// IsBytes reports whether the schema is plain bytes.
func (d *Decoder) IsBytes() bool { return d.node.kind == kindBytes }

// Decode reads one datum, which must take up all of data. The result may share data.
func (d *Decoder) Decode(arena *connect.Arena, data []byte) (connect.Value, error) {
	v, rest, err := d.DecodeFirst(arena, data)
	if len(rest) > 0 {
		return connect.Value{}, misfit(fmt.Errorf("%d bytes follow the value", len(rest)))
	}
	return v, err
}

// DecodeFirst reads the first of the data in a block of a container file. The result may share data.
func (d *Decoder) DecodeFirst(arena *connect.Arena, data []byte) (v connect.Value, rest []byte, _ error) {
	r := &d.reader
	*r = reader{arena: arena, data: data, pending: r.pending[:0], valuesLeft: extraValues + 16*len(data)}
	if d.schema == nil {
		v = r.anything(0)
	} else {
		v = r.value(d.node, d.schema)
	}
	if r.err != nil {
		return connect.Value{}, nil, misfit(r.err)
	}
	return v, r.data, nil
}

func misfit(cause error) error { return fmt.Errorf("the data does not fit its Avro schema: %w", cause) }

// reader reads one datum. It keeps the first error, and returns zero values from then on, so callers check once at the end.
type reader struct {
	arena *connect.Arena
	data  []byte
	err   error
	// pending holds the elements of the arrays and maps that are still open.
	pending    []connect.Value
	valuesLeft int
}

var (
	errTruncated     = errors.New("it ends too soon")
	errTooManyValues = errors.New("it holds too many empty values")
)

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
		r.data = nil
	}
}

func (r *reader) value(n *node, s *connect.Schema) connect.Value {
	r.valuesLeft--
	if r.valuesLeft < 0 {
		r.fail(errTooManyValues)
	}
	if r.err != nil {
		return connect.Value{}
	}
	switch n.kind {
	case kindNull:
		return connect.Value{}
	case kindUnion:
		return r.union(n, s)
	case kindRecord:
		record := r.arena.Struct(s)
		for i := range n.fields {
			record.Values[i] = r.value(n.fields[i].node, s.Fields[i].Schema)
		}
		return record.Value()
	case kindArray, kindMap:
		return r.collection(n, s)
	case kindFixed:
		return connect.Bytes(r.take(int64(n.size)))
	case kindEnum:
		i := r.index(len(n.symbols))
		if r.err == nil {
			return connect.String(n.symbols[i])
		}
	}
	return r.scalar(s.Type)
}

func (r *reader) union(n *node, s *connect.Schema) connect.Value {
	branch := r.index(len(n.members))
	if r.err != nil || n.members[branch].kind == kindNull {
		return connect.Value{}
	}
	if n.onlyType() != nil {
		return r.value(n.members[branch], s)
	}
	index := 0
	for _, member := range n.members[:branch] {
		if member.kind != kindNull {
			index++
		}
	}
	chosen := r.arena.Struct(s)
	chosen.Values[index] = r.value(n.members[branch], s.Fields[index].Schema)
	return chosen.Value()
}

func (r *reader) collection(n *node, s *connect.Schema) connect.Value {
	switch {
	case s.Type == connect.TypeArray:
		return connect.Array(r.blocks(func() { r.push(r.value(n.items, s.Values)) }))
	case n.kind == kindMap:
		return connect.Map(r.blocks(func() {
			r.push(r.scalar(connect.TypeString))
			r.push(r.value(n.items, s.Values))
		}))
	default:
		return connect.Map(r.blocks(func() {
			r.push(r.value(n.items.fields[0].node, s.Keys))
			r.push(r.value(n.items.fields[1].node, s.Values))
		}))
	}
}

func (r *reader) push(v connect.Value) { r.pending = append(r.pending, v) }

// blocks calls item for each item of an array or map, and returns what it pushed.
func (r *reader) blocks(item func()) []connect.Value {
	first := len(r.pending)
	for count := r.long(); count != 0; count = r.long() {
		if count < 0 { // the block's size in bytes follows
			count = -count
			r.long()
		}
		for ; count > 0 && r.err == nil; count-- {
			item()
		}
	}
	elements := r.arena.Values(len(r.pending) - first)
	copy(elements, r.pending[first:])
	r.pending = r.pending[:first]
	return elements
}

func (r *reader) scalar(typ connect.Type) connect.Value {
	switch typ {
	case connect.TypeString:
		return r.arena.String(r.take(r.long()))
	case connect.TypeBytes:
		return connect.Bytes(r.take(r.long()))
	case connect.TypeBoolean:
		return connect.Bool(r.littleEndian(1) != 0)
	case connect.TypeFloat32:
		return connect.Float32(math.Float32frombits(uint32(r.littleEndian(4))))
	case connect.TypeFloat64:
		return connect.Float64(math.Float64frombits(r.littleEndian(8)))
	}
	v, fits := connectdata.Integer(typ, r.long())
	if !fits {
		r.fail(fmt.Errorf("a number is too large for %s", typ))
	}
	return v
}

func (r *reader) littleEndian(size int64) uint64 {
	var word [8]byte
	copy(word[:], r.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (r *reader) long() int64 {
	n, size := binary.Varint(r.data)
	if size <= 0 {
		r.fail(errTruncated)
		return 0
	}
	r.data = r.data[size:]
	return n
}

// index reads a position among count branches or symbols.
func (r *reader) index(count int) int {
	i := r.long()
	if i < 0 || i >= int64(count) {
		r.fail(fmt.Errorf("it chooses branch or symbol %d of %d", i, count))
		return 0
	}
	return int(i)
}

func (r *reader) take(n int64) (taken []byte) {
	if n < 0 || n > int64(len(r.data)) {
		r.fail(errTruncated)
		return nil
	}
	taken, r.data = r.data[:n:n], r.data[n:]
	return taken
}
