package detect

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// alteration is a change of one table's definition.
type alteration struct {
	before, after *tabledef.Table
	// origins has, for each column after, its index before, or -1 if it is new.
	origins []int
	// redefined names the columns whose expression, if they are generated, may be another.
	redefined []string
}

func newAlteration(before, after *tabledef.Table, formerNames, redefined []string) alteration {
	a := alteration{before: before, after: after, redefined: redefined}
	for _, name := range formerNames {
		a.origins = append(a.origins, before.ColumnIndex(name))
	}
	return a
}

// effectOf says what an alteration may have done to the rows that were delivered, or "" if they are still right.
func (r *Rules) effectOf(a alteration) string {
	before, beforeErr := r.outputs(a.before)
	after, afterErr := r.outputs(a.after)
	if beforeErr != nil || afterErr != nil {
		return "changed a table that has a column which cannot be captured"
	}
	key := r.config.Filter.KeyColumns(a.after)
	var keyOrigins []int
	for _, i := range key {
		keyOrigins = append(keyOrigins, a.origins[i])
	}
	slices.Sort(keyOrigins)
	if !slices.Equal(keyOrigins, slices.Sorted(slices.Values(r.config.Filter.KeyColumns(a.before)))) {
		return "changed the key"
	}
	for i, origin := range a.origins {
		name := a.after.Columns[i].Name
		switch {
		case !after[i].InRow() && !slices.Contains(key, i):
		case origin < 0 && !after[i].BackfillKnown:
			return fmt.Sprintf("added the column %s, whose value in existing rows the binlog does not tell", name)
		case origin < 0:
		case isWrittenDifferently(before[origin], after[i]):
			return fmt.Sprintf("changed which mask or column list applies to the column %s", name)
		case a.mayRewrite(i):
			return fmt.Sprintf("may have changed the values of the column %s", name)
		}
	}
	return ""
}

func isWrittenDifferently(before, after column.Output) bool {
	return after.InRow() && (!before.InRow() || before.Mask != after.Mask)
}

// mayRewrite reports whether the server may have changed a value of a column that the table had before.
func (a alteration) mayRewrite(column int) bool {
	to := &a.after.Columns[column]
	if a.mayConvert(column) {
		return true
	}
	if !to.Generated {
		return false
	}
	// The expression is not tracked, so it may be a new one, and may use any column.
	for i, origin := range a.origins {
		if origin >= 0 && (a.mayConvert(i) || !keepsExpressions(&a.before.Columns[origin], &a.after.Columns[i])) {
			return true
		}
	}
	return containsFold(a.redefined, to.Name)
}

func (a alteration) mayConvert(column int) bool {
	from, to := &a.before.Columns[a.origins[column]], &a.after.Columns[column]
	losesNull := mayBeNull(a.before, from) && !mayBeNull(a.after, to)
	numbersZeros := to.AutoIncrement && !from.AutoIncrement
	return losesNull || numbersZeros || !keepsValues(from, to)
}
