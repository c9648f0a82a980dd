package kafkasmt

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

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
