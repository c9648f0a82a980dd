package kafkasmt

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type insertHeader struct {
	smt.Stateless
	header    connect.Header
	allocator smt.HeaderAllocator
}

func (t *insertHeader) Define(d *connect.ConfigDef) {
	var literal string
	d.String(&t.header.Key, "header", "The name of the header.").Required()
	d.String(&literal, "value.literal", "The header's value, which is required but may be empty. Its type is guessed, unless that would change the text: 7 is a number, and 007 a string.")
	d.Rule(func() {
		if !d.IsSet("value.literal") {
			d.Reject("value.literal", "a value is required")
		}
		schema, v := valuetext.NewGuesser().Guess(&connect.Arena{}, append([]byte{}, literal...))
		t.header.Schema, t.header.Value = schema, v.Clone()
	})
}

func (t *insertHeader) Apply(_ *connect.Arena, r *connect.Record) (bool, error) {
	r.Headers = append(t.allocator.Copy(r.Headers, 1), t.header)
	return true, nil
}

type dropHeaders struct {
	smt.Stateless
	names     []string
	allocator smt.HeaderAllocator
}

func (t *dropHeaders) Define(d *connect.ConfigDef) {
	smt.RequiredList(d, &t.names, "headers", "The names of the headers to remove.")
}

func (t *dropHeaders) Apply(_ *connect.Arena, r *connect.Record) (bool, error) {
	r.Headers = t.allocator.Without(r.Headers, t.names)
	return true, nil
}
