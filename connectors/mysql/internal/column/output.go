package column

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Output says how records hold one column.
type Output struct {
	// Field is the column's in a row. Its schema is nil if the settings leave the column out.
	Field connect.Field
	// Mask and Format are equal for two outputs that write the same for the same value.
	// Mask is empty unless values are hidden or cut. It may hold a salt, so it must not be stored or logged.
	Mask, Format string
	// Backfill is the value that the server gives existing rows when it adds the column, if BackfillKnown.
	Backfill      connect.Value
	BackfillKnown bool
}

// InRow reports whether rows hold the column.
func (o Output) InRow() bool { return o.Field.Schema != nil }

// Outputs has an entry for each of a table's columns.
func (pl *Planner) Outputs(source Source) ([]Output, error) {
	p, err := pl.Plan(source)
	if err != nil {
		return nil, err
	}
	outputs := make([]Output, len(p.columns))
	for i := range p.columns {
		c, o := &p.columns[i], &outputs[i]
		if c.wanted() {
			o.Format = pl.formatOf(c)
		}
		if c.value == noIndex {
			continue
		}
		o.Field = p.ValueFields[c.value]
		o.Mask, err = pl.maskOf(p.table, c)
		if err != nil {
			return nil, err
		}
		o.Backfill, o.BackfillKnown = backfillOf(&source.Table.Columns[i], o.Field.Schema, o.Mask != "")
	}
	return outputs, nil
}

func (o *Options) formatOf(c *column) string {
	format := fmt.Sprint(o.fieldNames.Field(c.def.Name), " ", c.schema.Type, " ", c.schema.Name)
	switch t := c.def.Type; {
	case t.IsBinary() && c.schema.Type == connect.TypeString:
		format += " " + string(o.binaries)
	case t == tabledef.Date, t == tabledef.DateTime:
		format += fmt.Sprint(" ", o.adjustYears)
	}
	return format
}

func (o *Options) maskOf(table string, c *column) (string, error) {
	if c.mapValue == nil {
		return "", nil
	}
	rules, err := o.rulesFor(table, c.def)
	if err != nil {
		return "", err
	}
	r := rules[max(slices.IndexFunc(rules, (*rule).hides), 0)] // as applyRules chooses
	if r.kind >= ruleHashV1 {                                  // The hash is cut to the column's length.
		return fmt.Sprint(r.setting, r.salt, " ", c.def.Length), nil
	}
	return r.setting, nil
}
