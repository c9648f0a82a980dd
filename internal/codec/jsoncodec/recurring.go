package jsoncodec

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// recurring is the last value of a struct whose first fields rarely change. Debezium's source block is half
// of a change event's fields, and differs within a statement only near its end.
type recurring struct {
	values []connect.Value
	// text is the JSON of the first count values.
	text  []byte
	count int
}

// recurringOf returns nil for any other schema. Nested values may not be kept, since their arena is reused.
func recurringOf(schema *connect.Schema) *recurring {
	isNested := func(f connect.Field) bool { return f.Schema.Type >= connect.TypeArray }
	if !strings.HasPrefix(schema.Name, "io.debezium.connector.") || !strings.HasSuffix(schema.Name, ".Source") || slices.ContainsFunc(schema.Fields, isNested) {
		return nil
	}
	return &recurring{}
}

// recurringFields is [Encoder.fields] for all of a struct's values.
func (e *Encoder) recurringFields(dst []byte, p *plan, values []connect.Value) (_ []byte, err error) {
	last, same := p.last, 0
	for same < len(last.values) && last.values[same].Equal(values[same]) {
		same++
	}
	if same != last.count {
		last.count = same
		last.text, err = e.fields(last.text[:0], p, values[:same], 0)
	}
	if err == nil {
		dst, err = e.fields(append(dst, last.text...), p, values, same)
	}
	if err != nil {
		*last = recurring{}
		return nil, err
	}
	last.values = append(last.values[:same], values[same:]...)
	return dst, nil
}
