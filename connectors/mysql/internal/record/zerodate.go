package record

import "github.com/millrace-cdc/millrace/connect"

// A zero date becomes null, also in a NOT NULL column. A record that has one needs schemas in which that column is optional.

func (f *Format) zeroDateSchemas(t *Table) (s tableSchemas) {
	if t.key != nil {
		s.key = t.Plan.KeyDates.MadeOptional(t.key)
	}
	s.row = t.Plan.ValueDates.MadeOptional(t.row)
	s.envelope = f.envelopeOf(t.envelope.Name, s.row)
	f.requiredSchemas.Store(s.key, t.key)
	f.requiredSchemas.Store(s.envelope, t.envelope)
	return s
}

// requiredSchema returns a table's usual schema, given that of a key or an envelope which has a zero date. For any other it returns nil.
func (f *Format) requiredSchema(schema *connect.Schema) *connect.Schema {
	stored, _ := f.requiredSchemas.Load(schema)
	required, _ := stored.(*connect.Schema)
	return required
}

// keySchema returns a decoded key's schema, after switching the key to the optional one if it has a zero date.
func (t *Table) keySchema(key connect.Value) *connect.Schema {
	if key.IsNull() {
		return nil
	}
	if t.Plan.KeyDates.HoldNull(key.Struct().Values) {
		key.Struct().Schema = t.withZeroDates().key
	}
	return key.Struct().Schema
}

// envelopeSchema returns the schema for an envelope of two rows, after switching both to the optional one if either has a zero date.
func (t *Table) envelopeSchema(before, after connect.Value) *connect.Schema {
	holdsZeroDate := func(row connect.Value) bool { return !row.IsNull() && t.Plan.ValueDates.HoldNull(row.Struct().Values) }
	if !holdsZeroDate(before) && !holdsZeroDate(after) {
		return t.envelope
	}
	schemas := t.withZeroDates()
	for _, row := range [...]connect.Value{before, after} {
		if !row.IsNull() {
			row.Struct().Schema = schemas.row
		}
	}
	return schemas.envelope
}

// AdmitZeroDates does the same switch of schemas for a create record that was not made by a [Writer].
func (t *Table) AdmitZeroDates(r *connect.Record) {
	envelope := r.Value.Struct()
	envelope.Schema = t.envelopeSchema(connect.Value{}, envelope.Values[envelopeAfter])
	r.KeySchema, r.ValueSchema = t.keySchema(r.Key), envelope.Schema
}
