package capture

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Drift is how the tracked definitions of captured tables differ from the server's.
type Drift struct {
	// Any may be set for a mere difference in spelling.
	Any bool
	// Renamed are the tables whose columns have other names, or another order.
	Renamed []tabledef.TableID
}

// DriftFrom compares the tracked definitions with the server's present ones.
func (s *Schema) DriftFrom(present *tabledef.Catalog) (d Drift) {
	captures := s.task.Config.Filter.Captures
	for _, now := range present.Tables() {
		switch tracked := s.catalog.Table(now.ID); {
		case !captures(now.ID):
		case tracked == nil:
			d.Any = true
		case !slices.EqualFunc(tracked.Columns, now.Columns, sameName):
			d.Any, d.Renamed = true, append(d.Renamed, now.ID)
		case !slices.EqualFunc(tracked.Columns, now.Columns, readAlike) || !slices.EqualFunc(tracked.Key, now.Key, strings.EqualFold):
			d.Any = true
		}
	}
	d.Any = d.Any || slices.ContainsFunc(s.catalog.Tables(), func(t *tabledef.Table) bool {
		return captures(t.ID) && present.Table(t.ID) == nil
	})
	return d
}

func sameName(a, b tabledef.Column) bool { return strings.EqualFold(a.Name, b.Name) }

func readAlike(tracked, now tabledef.Column) bool {
	return tracked.Type == now.Type && tracked.Unsigned == now.Unsigned && (tracked.Optional || !now.Optional) &&
		max(tracked.Scale, 0) == max(now.Scale, 0) && slices.Equal(tracked.Labels, now.Labels) &&
		strings.TrimSuffix(tracked.Charset, "mb3") == strings.TrimSuffix(now.Charset, "mb3")
}
