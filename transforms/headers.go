package transforms

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// headerSlab is how many headers are allocated at a time.
const headerSlab = 256

// headerSpace hands out header slices, since a record's own may be shared with others.
type headerSpace struct{ spare []connect.Header }

// withRoom copies headers into a slice with room for more.
func (s *headerSpace) withRoom(headers []connect.Header, more int) []connect.Header {
	size := len(headers) + more
	if size > len(s.spare) {
		s.spare = make([]connect.Header, max(size, headerSlab))
	}
	own := s.spare[:0:size]
	s.spare = s.spare[size:]
	return append(own, headers...)
}

// without returns the headers that have none of the names.
func (s *headerSpace) without(headers []connect.Header, names []string) []connect.Header {
	isNamed := func(h connect.Header) bool { return slices.Contains(names, h.Key) }
	if !slices.ContainsFunc(headers, isNamed) {
		return headers
	}
	return slices.DeleteFunc(s.withRoom(headers, 0), isNamed)
}

type headerOperation string

const (
	operationMove headerOperation = "move"
	operationCopy headerOperation = "copy"
)

// fieldsAndHeaders are the settings of a transform that goes between the two.
type fieldsAndHeaders struct {
	fields, headers []string
	operation       headerOperation
}

func (c *fieldsAndHeaders) define(d *connect.ConfigDef, fieldsDoc string) {
	requiredList(d, &c.fields, "fields", fieldsDoc)
	requiredList(d, &c.headers, "headers", "The header for each field, in the same order.")
	connect.Enum(d, &c.operation, "operation", "Whether the original is removed or kept.", operationMove, operationCopy).Required()
	d.Rule(func() {
		if len(c.fields) != len(c.headers) {
			d.Reject("headers", "must have as many entries as fields")
		}
	})
}
