// Package column turns MySQL's column values, from binlog row images and from
// snapshot result rows, into the fields and values that Debezium emits.
//
// [Planner.Plan] does the work that depends on a table's definition, once.
// [Plan.Bind] checks that plan against a table-map event. Both results are
// immutable and may be shared by goroutines, each with a [Decoder] of its own.
// Decoded strings and bytes may point into the input, which must never change.
package column

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/codec/avroname"
)

// Source is the table that a plan is made for.
type Source struct {
	Table *tabledef.Table
	// Key lists the key's columns, as indexes into Table.Columns.
	Key []int
	// MariaDB tells which kind of server the table is on.
	MariaDB bool
	// HiddenLabels may be nil if no binlog row is to be decoded.
	HiddenLabels *HiddenLabels
}

// Plan says how to decode the rows of one version of a table, under one set of options.
type Plan struct {
	// ValueFields describe a row, after column filters and masks.
	ValueFields []connect.Field
	// KeyFields describe its key, which filters and masks leave alone.
	KeyFields []connect.Field
	// ValueDates and KeyDates are the required fields that are null when their column holds a zero date.
	ValueDates, KeyDates DateFields

	source    Source
	table     string
	onFailure failureMode
	// columns has an entry for each of the table's columns.
	columns []column
	// bound is from the latest Bind of this plan, or of a shard's.
	bound *atomic.Pointer[boundCells]
}

// noIndex is the position of something that is absent.
const noIndex = -1

// column says how one column is decoded, and where to.
type column struct {
	// value and key are its indexes in a Row, or noIndex.
	value, key int
	mapValue   valueMapper
	*codec
	def *tabledef.Column
}

func (c *column) wanted() bool { return c.value != noIndex || c.key != noIndex }

// Planner makes plans, for one goroutine at a time. Columns that differ only in
// name share their codec and schema, which keeps thousands of plans small.
type Planner struct {
	*Options
	codecs connect.PlanCache[codecKey, *codec]
	// models holds a plan for each list of columns.
	models map[*tabledef.Column]*Plan
}

// Plan plans the decoding of a table.
func (pl *Planner) Plan(source Source) (*Plan, error) {
	p := &Plan{
		KeyFields: make([]connect.Field, len(source.Key)),
		source:    source, table: source.Table.ID.String(), onFailure: pl.onFailure,
		columns: make([]column, len(source.Table.Columns)), bound: new(atomic.Pointer[boundCells]),
	}
	for i := range source.Table.Columns {
		def := &source.Table.Columns[i]
		if pl.uniform {
			def = asServerShows(def)
		}
		p.columns[i] = column{def: def, value: noIndex, key: slices.Index(source.Key, i)}
		if err := pl.planColumn(p, &p.columns[i]); err != nil {
			return nil, fmt.Errorf("column %s.%s: %w", p.table, def.Name, err)
		}
	}
	if slices.ContainsFunc(p.KeyFields, func(f connect.Field) bool { return f.Schema == nil }) {
		return nil, fmt.Errorf("the key of %s names a column twice; correct message.key.columns", p.table)
	}
	p.ValueFields = slices.Clone(p.ValueFields) // This frees the spare capacity.
	p.ValueDates = p.dateFields(func(c *column) int { return c.value })
	p.KeyDates = p.dateFields(func(c *column) int { return c.key })
	pl.shareWithShards(p)
	return p, nil
}

func (pl *Planner) planColumn(p *Plan, c *column) error {
	included, err := pl.includes(p.table + "." + c.def.Name)
	if err != nil {
		return err
	}
	// A column that is left out gets a codec too, to check the binlog's layout.
	c.codec, err = pl.sharedCodec(p, c.def)
	switch {
	case !included && c.key == noIndex:
		return nil
	case c.def.Type == tabledef.Unknown && c.key == noIndex:
		return fmt.Errorf("its type, %s, is not supported; put the column in column.exclude.list", c.def.TypeName)
	case err != nil:
		return err
	}
	field := connect.Field{Name: pl.fieldNames.Field(c.def.Name), Schema: c.schema}
	if c.key != noIndex {
		p.KeyFields[c.key] = field
	}
	if !included {
		return nil
	}
	return pl.addValueField(p, c, field)
}

func (o *Options) includes(name string) (bool, error) {
	if o.keyOnly {
		return false, nil
	}
	if len(o.include) > 0 {
		return o.include.Match(name)
	}
	excluded, err := o.exclude.Match(name)
	return !excluded, err
}

func (o *Options) addValueField(p *Plan, c *column, field connect.Field) error {
	sameName := func(f connect.Field) bool { return f.Name == field.Name }
	if o.fieldNames != avroname.Unchanged && slices.ContainsFunc(p.ValueFields, sameName) {
		return fmt.Errorf("another column's field is also named %s; set field.name.adjustment.mode=avro_unicode", field.Name)
	}
	rules, err := o.rulesFor(p.table, c.def)
	if err != nil {
		return err
	}
	if len(rules) > 0 {
		var parameters []connect.Parameter
		parameters, c.mapValue, err = applyRules(rules, c.def, o.Comments)
		if err != nil {
			return err
		}
		field.Schema = field.Schema.Copy()
		field.Schema.Parameters = append(field.Schema.Parameters, parameters...)
	}
	c.value = len(p.ValueFields)
	p.ValueFields = append(p.ValueFields, field)
	return nil
}
