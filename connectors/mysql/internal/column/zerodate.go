package column

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// DateFields are the places of the required fields that can meet a zero date, which is written as null. A record with
// such a null needs a schema in which they are optional. All others keep Debezium's schema.
type DateFields []int

// HoldNull reports whether one of the fields is null.
func (places DateFields) HoldNull(values []connect.Value) bool {
	for _, i := range places {
		if values[i].IsNull() {
			return true
		}
	}
	return false
}

// MadeOptional returns a copy of a struct's schema in which the fields are optional.
func (places DateFields) MadeOptional(schema *connect.Schema) *connect.Schema {
	schema = schema.Copy()
	for _, i := range places {
		schema.Fields[i].Schema = schema.Fields[i].Schema.Copy()
		schema.Fields[i].Schema.Optional = true
	}
	return schema
}

func (p *Plan) dateFields(placeOf func(*column) int) (places DateFields) {
	for i := range p.columns {
		if c := &p.columns[i]; placeOf(c) != nowhere && c.hasZeroDate() && !c.schema.Optional {
			places = append(places, placeOf(c))
		}
	}
	return slices.Clip(places)
}
