package ddl

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// sortDroppedConstraints tells foreign keys from unique ones. Other names are those of checks.
func (e *edit) sortDroppedConstraints(old *tabledef.Table) {
	for _, name := range e.droppedOfAnyKind {
		if slices.ContainsFunc(foreignKeyNames(old), func(other *string) bool { return strings.EqualFold(*other, name) }) {
			e.droppedConstraints = append(e.droppedConstraints, name)
		} else if i := findIndex(old.Indexes, name); i >= 0 && old.Indexes[i].Unique {
			e.dropIndex(name)
		}
	}
}

func (e *edit) changeTraits(t *tabledef.Table, l layout) {
	t.Versioned = t.Versioned && !e.dropsVersioning || e.options.versioned
	if e.options.engine != "" {
		t.InMemory = containsFold([]string{"MEMORY", "HEAP"}, e.options.engine)
	}
	t.Period = l.follow(t.Period, l.successor)
	if e.indexes.period != nil {
		t.Period = e.indexes.period
	}
	e.changeIndexes(t, l)
}
