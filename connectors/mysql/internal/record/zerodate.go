package record

import "github.com/millrace-cdc/millrace/connect"

func (f *Format) zeroDateSchemas(t *Table) (s tableSchemas) {
	if t.key != nil {
		s.key = t.Plan.KeyDates.MadeOptional(t.key)
	}
	s.row = t.Plan.ValueDates.MadeOptional(t.row)
	s.envelope = f.envelopeOf(t.envelope.Name, s.row)
	return s
}

// keySchema gives a decoded key the schema that holds it, and returns that.
func (t *Table) keySchema(key connect.Value) *connect.Schema {
	if key.IsNull() {
		return nil
	}
	if t.Plan.KeyDates.HoldNull(key.Struct().Values) {
		key.Struct().Schema = t.withZeroDates().key
	}
	return key.Struct().Schema
}

// envelopeSchema gives two decoded rows the schema that holds both, and returns their envelope's.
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

// AdmitZeroDates gives a create that no [Writer] made the schemas that hold its key and its row.
func (t *Table) AdmitZeroDates(r *connect.Record) {
	envelope := r.Value.Struct()
	envelope.Schema = t.envelopeSchema(connect.Value{}, envelope.Values[envelopeAfter])
	r.KeySchema, r.ValueSchema = t.keySchema(r.Key), envelope.Schema
}
