package history

import (
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// details is what Debezium's stored table lacks. A recovery normally learns it by replaying
// the table's statements, so it is stored only when those may be missing from the history.
type details struct {
	tabledef.Traits
	RowEnd string `json:"rowEnd,omitempty"`
	// Labels holds, by column, the labels that the server stores differently from how the DDL spelled them.
	Labels map[string][]string `json:"labels,omitempty"`
}

// detailsOf returns nil if the stored table lacks nothing that matters.
func detailsOf(t *tabledef.Table) *details {
	d := &details{Traits: t.Traits, Labels: map[string][]string{}}
	for _, c := range t.Columns {
		if c.RowEnd {
			d.RowEnd = c.Name
		}
		if len(c.Labels) > 0 && !slices.Equal(c.Labels, unquoteLabels(c.Debezium.Labels, 0)) {
			d.Labels[c.Name] = c.Labels
		}
	}
	hasUniqueKey := slices.ContainsFunc(t.Indexes, func(index tabledef.Index) bool { return index.Unique && index.Name != tabledef.Primary })
	if !hasUniqueKey && !t.Versioned && !t.InMemory && t.Period == nil && len(d.Labels) == 0 {
		return nil
	}
	return d
}

func (d *details) addTo(t *tabledef.Table) {
	t.Traits = d.Traits
	for i := range t.Columns {
		c := &t.Columns[i]
		c.RowEnd = c.Name == d.RowEnd
		if d.Labels[c.Name] != nil {
			c.Labels = d.Labels[c.Name]
		}
	}
}
