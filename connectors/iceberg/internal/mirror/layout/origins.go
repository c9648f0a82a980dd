package layout

import (
	"cmp"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// origin says where a shard's stored rows have the values of a column.
type origin struct {
	// position is that of a field of the previous schema, or -1.
	position int
	// isAdded means that the shard has gained the column since, so its rows get the backfill.
	isAdded bool
	// isMissing means that the shard had the column, and the table did not.
	isMissing bool
}

// originsOf follows each column back to the version of the shard that is stored. If the history has been replaced, columns
// of the same name count as the same. filled has the positions in the previous schema at which the shard's rows may have values.
func originsOf(columns []*table.Column, s *table.Shard, stored *ShardState, previous *Stored) (origins []origin, filled map[int]bool) {
	var then *table.Version
	for i, v := range s.Versions {
		if definitionOf(s, i) == stored.Definition {
			then = v
		}
	}
	positionOf := func(f *table.Field) int {
		name := strings.ToLower(f.Name)
		return previous.position(cmp.Or(stored.Fields[name], previous.State.Fields[name]))
	}
	origins = make([]origin, len(columns))
	for i, c := range columns {
		switch {
		case c.CurrentField(s) == nil:
			origins[i] = origin{position: -1}
		case then == nil:
			origins[i] = origin{position: positionOf(c.CurrentField(s))}
		case c.FieldIn(s, then) == nil:
			origins[i] = origin{position: -1, isAdded: true}
		default:
			position := positionOf(c.FieldIn(s, then))
			origins[i] = origin{position: position, isMissing: position < 0}
		}
	}
	filled = map[int]bool{}
	if then == nil {
		for position := range previous.Schema.Fields {
			filled[position] = true
		}
		return origins, filled
	}
	for _, f := range then.Fields {
		filled[positionOf(f)] = true
	}
	return origins, filled
}
