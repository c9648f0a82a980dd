package smt

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// HeaderSlabSize is how many headers a [HeaderAllocator] allocates at a time.
const HeaderSlabSize = 256

// HeaderAllocator copies header slices. A transform must not append to a record's own slice, which other records may share.
type HeaderAllocator struct{ free []connect.Header }

// Copy returns a copy of headers with room for extra ones.
func (a *HeaderAllocator) Copy(headers []connect.Header, extra int) []connect.Header {
	size := len(headers) + extra
	if size > len(a.free) {
		a.free = make([]connect.Header, max(size, HeaderSlabSize))
	}
	own := a.free[:0:size]
	a.free = a.free[size:]
	return append(own, headers...)
}

// Without returns the headers that have none of the names.
func (a *HeaderAllocator) Without(headers []connect.Header, names []string) []connect.Header {
	isNamed := func(h connect.Header) bool { return slices.Contains(names, h.Key) }
	if !slices.ContainsFunc(headers, isNamed) {
		return headers
	}
	return slices.DeleteFunc(a.Copy(headers, 0), isNamed)
}

// HeaderMapping holds the settings of a transform that takes values from fields to headers, or the other way.
type HeaderMapping struct {
	// Fields and Headers are paired by position.
	Fields, Headers []string
	// Move is true if the original is removed.
	Move bool
}

// Define declares the settings fields, headers and operation.
func (m *HeaderMapping) Define(d *connect.ConfigDef, fieldsDoc string) {
	var operation string
	RequiredList(d, &m.Fields, "fields", fieldsDoc)
	RequiredList(d, &m.Headers, "headers", "The header for each field, in the same order.")
	connect.Enum(d, &operation, "operation", "Whether the original is removed or kept.", "move", "copy").Required()
	d.Rule(func() {
		m.Move = operation == "move"
		if len(m.Fields) != len(m.Headers) {
			d.Reject("headers", "must have as many entries as fields")
		}
	})
}
