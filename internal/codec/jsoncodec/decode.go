package jsoncodec

import (
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// maxKeptPending keeps one huge record from holding memory for good.
const maxKeptPending = 1 << 12

// ErrNoEnvelope is the error for JSON that is not {"schema":…,"payload":…}.
var ErrNoEnvelope = errors.New(`expected an object with "schema" and "payload" and no other member`)

// Decoder reads JSON. One goroutine at a time may use it. The values that it
// returns share the data that they were read from.
type Decoder struct {
	planner
	scanner
	// pending holds the elements of the arrays and maps that are being read.
	pending []connect.Value
	schemas schemaCache
}

// NewDecoder returns a decoder with no schemas yet.
func NewDecoder(options Options) *Decoder { return &Decoder{planner: planner{options: options}} }

// Decode reads a bare payload of the given schema, or of none. Schemaless
// objects become maps, and numbers int64 or float64 along with their literals.
func (d *Decoder) Decode(arena *connect.Arena, schema *connect.Schema, data []byte) (connect.Value, error) {
	p, err := d.planFor(schema)
	if err != nil {
		return connect.Value{}, err
	}
	d.start(arena, data)
	if p == nil && d.atEnd() {
		return connect.Value{}, nil // as in Java, no text is null
	}
	v, err := d.value(p)
	return v, d.finish(err)
}

// DecodeRaw means the same as a schemaless [Decoder.Decode], but returns an
// object or array as raw JSON if the encoder would write exactly the same bytes.
func (d *Decoder) DecodeRaw(arena *connect.Arena, data []byte) (connect.Value, error) {
	if text := asText(data); isContainer(text) && canonicalEnd(text, 0, 0) == len(text) {
		return connect.RawJSON(data), nil
	}
	return d.Decode(arena, nil, data)
}

// DecodeEnvelope reads {"schema":…,"payload":…}. Schemas with the same text give
// the same pointer for as long as they stay in the cache.
func (d *Decoder) DecodeEnvelope(arena *connect.Arena, data []byte) (*connect.Schema, connect.Value, error) {
	d.start(arena, data)
	p, v, err := d.envelope()
	err = d.finish(err)
	if err != nil || p == nil {
		return nil, v, err
	}
	return p.schema, v, nil
}

func (d *Decoder) start(arena *connect.Arena, data []byte) {
	d.scanner = scanner{text: strings.TrimPrefix(asText(data), "\uFEFF"), arena: arena}
}

func (d *Decoder) finish(err error) error {
	if err == nil && !d.atEnd() {
		err = d.expected("nothing more after the first value")
	}
	clear(d.pending)
	d.pending = d.pending[:0]
	if cap(d.pending) > maxKeptPending {
		d.pending = nil
	}
	d.scanner = scanner{}
	return err
}

func (d *Decoder) envelope() (p *plan, v connect.Value, err error) {
	if d.peek() != '{' {
		return nil, v, ErrNoEnvelope
	}
	var hasSchema, hasPayload bool
	var earlyPayload scanner
	err = d.each(func() error {
		switch name, err := d.key(); {
		case err != nil:
			return err
		case name == "schema" && !hasSchema:
			hasSchema = true
			p, err = d.cachedSchema()
			return err
		case name != "payload" || hasPayload:
			return ErrNoEnvelope
		case hasSchema:
			hasPayload = true
			v, err = d.value(p)
			return err
		default:
			hasPayload = true
			earlyPayload = d.scanner // The payload is read once its schema is known.
			_, err = d.skip()
			return err
		}
	})
	switch {
	case err == nil && (!hasSchema || !hasPayload):
		err = ErrNoEnvelope
	case err == nil && earlyPayload.text != "":
		end := d.scanner
		d.scanner = earlyPayload
		v, err = d.value(p)
		d.scanner = end
	}
	return p, v, err
}

// schemaless reads any value.
func (d *Decoder) schemaless() (connect.Value, error) {
	switch d.peek() {
	case '{':
		return d.object(nil)
	case '[':
		return d.array(nil)
	}
	return d.scalar()
}

func (d *Decoder) array(items *plan) (connect.Value, error) {
	first := len(d.pending)
	err := d.each(func() error { return d.push(items) })
	return connect.Array(d.pop(first)), err
}

func (d *Decoder) object(values *plan) (connect.Value, error) {
	first := len(d.pending)
	err := d.each(func() error {
		name, err := d.key()
		if err != nil {
			return err
		}
		v, err := d.value(values)
		d.pending = append(d.pending, connect.String(name), v)
		return err
	})
	return connect.Map(d.pop(first)), err
}

// push reads one value onto the pending elements.
func (d *Decoder) push(p *plan) error {
	v, err := d.value(p)
	d.pending = append(d.pending, v)
	return err
}

// pop moves the pending elements from first on into the arena.
func (d *Decoder) pop(first int) []connect.Value {
	elements := d.arena.Values(len(d.pending) - first)
	copy(elements, d.pending[first:])
	clear(d.pending[first:])
	d.pending = d.pending[:first]
	return elements
}
