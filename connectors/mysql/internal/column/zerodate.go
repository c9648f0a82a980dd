package column

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// DateFields are the indexes of the required fields that can hold a zero date, which is written as null. A record
// with such a null needs a schema in which those fields are optional. All other records keep Debezium's schema.
type DateFields []int

// HoldNull reports whether one of the fields is null.
func (indexes DateFields) HoldNull(values []connect.Value) bool {
	for _, i := range indexes {
		if values[i].IsNull() {
			return true
		}
	}
	return false
}

// MadeOptional returns a copy of a struct's schema in which the fields are optional.
func (indexes DateFields) MadeOptional(schema *connect.Schema) *connect.Schema {
	schema = schema.Copy()
	for _, i := range indexes {
		schema.Fields[i].Schema = schema.Fields[i].Schema.Copy()
		schema.Fields[i].Schema.Optional = true
	}
	return schema
}

func (p *Plan) dateFields(indexOf func(*column) int) (indexes DateFields) {
	for i := range p.columns {
		if c := &p.columns[i]; indexOf(c) != noIndex && c.hasZeroDate() && !c.schema.Optional {
			indexes = append(indexes, indexOf(c))
		}
	}
	return slices.Clip(indexes)
}
