package capture

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Drift is how the tracked definitions of captured tables differ from the server's.
type Drift struct {
	// Any means that some table differs, if only in how a type is spelled.
	Any bool
	// ColumnsDiffer lists the tables whose columns have other names, or another order.
	ColumnsDiffer []tabledef.TableID
}

// DriftFrom compares the tracked definitions with the server's current ones.
func (s *Schema) DriftFrom(current *tabledef.Catalog) (d Drift) {
	captures := s.source.Config.Filter.Captures
	for _, actual := range current.Tables() {
		switch tracked := s.catalog.Table(actual.ID); {
		case !captures(actual.ID):
		case tracked == nil:
			d.Any = true
		case !slices.EqualFunc(tracked.Columns, actual.Columns, sameName):
			d.Any = true
			d.ColumnsDiffer = append(d.ColumnsDiffer, actual.ID)
		case !slices.EqualFunc(tracked.Columns, actual.Columns, decodesAlike) || !slices.EqualFunc(tracked.Key, actual.Key, strings.EqualFold):
			d.Any = true
		}
	}
	d.Any = d.Any || slices.ContainsFunc(s.catalog.Tables(), func(t *tabledef.Table) bool {
		return captures(t.ID) && current.Table(t.ID) == nil
	})
	return d
}

func sameName(a, b tabledef.Column) bool { return strings.EqualFold(a.Name, b.Name) }

func decodesAlike(tracked, actual tabledef.Column) bool {
	return tracked.Type == actual.Type && tracked.Unsigned == actual.Unsigned && (tracked.Optional || !actual.Optional) &&
		max(tracked.Scale, 0) == max(actual.Scale, 0) && slices.Equal(tracked.Labels, actual.Labels) &&
		strings.TrimSuffix(tracked.Charset, "mb3") == strings.TrimSuffix(actual.Charset, "mb3")
}
