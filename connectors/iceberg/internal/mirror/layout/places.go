package layout

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// Places are the positions of a table's columns in its rows.
type Places struct {
	Columns map[*table.Column]int
	// Shard is empty, or has the positions of the [ShardColumns].
	Shard []int
	Order int
}

// PlacesOf returns false unless the table has been brought to the latest version of each of the model's shards.
func (s *Stored) PlacesOf(model *table.Table) (_ *Places, ok bool) {
	for _, shard := range model.Shards {
		isLatest := func(stored ShardState) bool {
			return stored.ID() == shard.ID && stored.Definition == definitionOf(shard, len(shard.Versions)-1)
		}
		if !slices.ContainsFunc(s.State.Shards, isLatest) {
			return nil, false
		}
	}
	places := &Places{Columns: map[*table.Column]int{}, Order: s.position(s.State.Order)}
	for _, id := range s.State.Shard {
		places.Shard = append(places.Shard, s.position(id))
	}
	for _, c := range model.Columns {
		if at := s.position(s.State.Fields[strings.ToLower(c.Name)]); at >= 0 {
			places.Columns[c] = at
		}
	}
	return places, true
}
