package sqlgen

import (
	"fmt"

	"github.com/millrace-cdc/millrace/internal/table"
)

// convert turns a value into a column's encoding. The value landed as written, and its table holds it as stored.
func (g *Generator) convert(value string, stored storedType, written, to table.Encoding) string {
	if stored.Kind == table.Text && stored.hasBooleans && to.Kind != table.Text && to.Kind != table.Boolean {
		value = fmt.Sprintf("CASE %[1]s WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE %[1]s END", value)
	}
	if g.sql.typeOf(stored.Encoding) != g.sql.typeOf(to) {
		value = g.cast(value, to)
	}
	if factor := written.FactorTo(to); factor > 1 {
		value = fmt.Sprintf("%s * %d", value, factor)
	}
	return value
}

func (g *Generator) cast(value string, to table.Encoding) string {
	return "CAST(" + value + " AS " + g.sql.typeOf(to) + ")"
}

// unwrap is [table.Unwrap] in SQL.
func (g *Generator) unwrap(value string, stored storedType, to table.Encoding) string {
	if stored.Kind == table.Text {
		value = g.convert(value, stored, table.UnsignedBigInt, table.UnsignedBigInt)
	}
	twoTo64 := g.cast("'18446744073709551616'", table.UnsignedBigInt)
	return g.cast(fmt.Sprintf("CASE WHEN %[1]s < 0 THEN %[1]s + %[2]s ELSE %[1]s END", value, twoTo64), to)
}

// backfill returns a column's value in a shard's rows from before the column was added.
func (g *Generator) backfill(c *table.Column, s *table.Shard) string {
	f := c.BackfillField(s)
	if f == nil || f.Kind.IsNested() {
		return g.cast("NULL", c.Encoding)
	}
	value := table.TextOf(f.Backfill)
	if f.MayWrap() {
		value = table.Unwrap(value)
	}
	literal := storedType{Encoding: text.Encoding, hasBooleans: f.Kind == table.Boolean}
	return g.convert(g.sql.literal(value), literal, f.Encoding, c.Encoding)
}
