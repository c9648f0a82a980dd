package debeziumsmt

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// maxSubsets limits the schemas that are cached for one table, since each record may drop a different set of columns.
const maxSubsets = 256

// fieldDropper removes the fields that a header of each record lists.
type fieldDropper struct {
	header       string
	fromKey      bool
	onlyOptional bool
	// subsets maps a schema, and then a mask, to the schema of the remaining fields.
	subsets connect.PlanCache[*connect.Schema, map[string]*connect.Schema]
	// mask has a byte for each field of the current struct: 1 if the field is dropped, and 0 if it is kept.
	mask []byte
}

func (f *fieldDropper) define(d *connect.ConfigDef) {
	d.String(&f.header, "drop.fields.header.name", "A header that lists the fields to remove from the row.")
	d.Bool(&f.fromKey, "drop.fields.from.key", "Remove the listed fields from the key too.").Default("false")
	d.Bool(&f.onlyOptional, "drop.fields.keep.schema.compatible", "Remove only those listed fields that are optional.").Default("true")
}

func (f *fieldDropper) apply(arena *connect.Arena, r *connect.Record, exempt []copiedField, useDefaults bool) error {
	i := slices.IndexFunc(r.Headers, func(h connect.Header) bool { return h.Key == f.header })
	if i == smt.Absent || r.Headers[i].Value.IsNull() {
		return nil
	}
	list := r.Headers[i].Value
	if list.Type() != connect.TypeArray {
		return fmt.Errorf("the header %q is %s; drop.fields.header.name must name a list of field names", f.header, list.Type())
	}
	if f.fromKey && r.Key.Type() == connect.TypeStruct {
		key := f.without(arena, r.Key.Struct(), list.Elements(), nil, useDefaults)
		r.KeySchema, r.Key = key.Schema, key.Value()
	}
	if !r.Value.IsNull() {
		row := f.without(arena, r.Value.Struct(), list.Elements(), exempt, useDefaults)
		r.ValueSchema, r.Value = row.Schema, row.Value()
	}
	return nil
}

func (f *fieldDropper) without(arena *connect.Arena, s *connect.Struct, names []connect.Value, exempt []copiedField, useDefaults bool) *connect.Struct {
	f.mask = f.mask[:0]
	for _, field := range s.Schema.Fields {
		var dropped byte
		if f.drops(field, names, exempt) {
			dropped = 1
		}
		f.mask = append(f.mask, dropped)
	}
	if !slices.Contains(f.mask, 1) {
		return s
	}
	rest := arena.Struct(f.subset(s.Schema))
	values := rest.Values[:0]
	for i, v := range s.Values {
		if useDefaults {
			v = smt.ValueOrDefault(s, i)
		}
		if f.mask[i] == 0 {
			values = append(values, v)
		}
	}
	return rest
}

func (f *fieldDropper) drops(field connect.Field, names []connect.Value, exempt []copiedField) bool {
	if f.onlyOptional && !field.Schema.Optional {
		return false
	}
	return slices.ContainsFunc(names, connect.String(field.Name).Equal) &&
		!slices.ContainsFunc(exempt, func(c copiedField) bool { return c.Name == field.Name })
}

// subset returns schema without the fields that the mask drops.
func (f *fieldDropper) subset(schema *connect.Schema) *connect.Schema {
	known, _ := f.subsets.Get(schema, func(*connect.Schema) (map[string]*connect.Schema, error) {
		return map[string]*connect.Schema{}, nil
	})
	if rest, ok := known[string(f.mask)]; ok {
		return rest
	}
	if len(known) >= maxSubsets {
		clear(known)
	}
	rest := smt.RequiredCopy(schema)
	rest.Fields = rest.Fields[:0]
	for i, field := range schema.Fields {
		if f.mask[i] == 0 {
			rest.Fields = append(rest.Fields, field)
		}
	}
	known[string(f.mask)] = rest
	return rest
}
