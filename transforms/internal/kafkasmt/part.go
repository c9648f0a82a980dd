package kafkasmt

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
)

// part says whether a transform works on the key or on the value.
type part string

const (
	keyPart   part = "key"
	valuePart part = "value"
)

func (p part) get(r *connect.Record) (*connect.Schema, connect.Value) {
	if p == keyPart {
		return r.KeySchema, r.Key
	}
	return r.ValueSchema, r.Value
}

func (p part) set(r *connect.Record, schema *connect.Schema, v connect.Value) {
	if p == keyPart {
		r.KeySchema, r.Key = schema, v
	} else {
		r.ValueSchema, r.Value = schema, v
	}
}

// getFields is get for a transform that needs fields. A null is no error.
func (p part) getFields(r *connect.Record) (*connect.Schema, connect.Value, error) {
	schema, v := p.get(r)
	if v.IsNull() {
		return schema, v, nil
	}
	return schema, v, p.checkFields(schema, v)
}

// checkFields returns an error unless v has fields: it is a struct with a schema, or a map without one.
func (p part) checkFields(schema *connect.Schema, v connect.Value) error {
	switch {
	case schema != nil && v.Type() == connect.TypeStruct, schema == nil && v.Type() == connect.TypeMap:
		return nil
	case v.IsNull():
		return fmt.Errorf("the %s is null; keep such records from the transform with a predicate, such as RecordIsTombstone with negate=true", p)
	}
	return fmt.Errorf("the %s is %s where a struct or a schemaless map is needed; check its converter, or wrap it with HoistField", p, v.Type())
}
