package mirror

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/layout"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
	"github.com/millrace-cdc/millrace/internal/table"
)

// sourceTables is the model of the sources' tables, and which of them cannot be mirrored.
type sourceTables struct {
	model   *warehouse.Model
	sources []string
	// refusals holds the outcome of [layout.Check] for each table of the model.
	refusals map[*table.Table]error
}

// update reports whether any table may have changed. It fails if a source's settings let none of its tables be mirrored.
func (s *sourceTables) update(ctx context.Context) (changed bool, _ error) {
	if !s.model.Update(ctx) {
		return false, nil
	}
	refusals, bySource := map[*table.Table]error{}, map[string]error{}
	for _, state := range s.model.Tables() {
		if state.Table == nil {
			continue
		}
		err, known := s.refusals[state.Table]
		if !known {
			err = layout.Check(state.Table)
		}
		refusals[state.Table] = err
		if err != nil {
			err = layout.CheckRecords(state.Table)
		}
		for _, source := range state.Sources {
			if earlier, seen := bySource[source]; !seen || earlier != nil {
				bySource[source] = err
			}
		}
	}
	s.refusals = refusals
	for _, source := range s.sources {
		if err := bySource[source]; err != nil {
			return true, fmt.Errorf("no table of %s can be mirrored: %w", source, err)
		}
	}
	return true, nil
}

// refusal returns why a table of the model cannot be mirrored, or nil.
func (s *sourceTables) refusal(state *warehouse.TableState) error {
	if state.Table == nil {
		return state.Err
	}
	return s.refusals[state.Table]
}

// sourcesOf returns the sources that have a shard of a table, or have had one. stored may be nil.
func (s *sourceTables) sourcesOf(state *warehouse.TableState, stored *layout.Stored) []string {
	if stored == nil {
		return state.Sources
	}
	return slices.DeleteFunc(slices.Clone(s.sources), func(source string) bool {
		return !slices.Contains(state.Sources, source) && !slices.ContainsFunc(stored.State.Shards, func(s layout.ShardState) bool { return s.Source == source })
	})
}

// feeds reports whether a Kafka topic has the records of a table's shard.
func (s *sourceTables) feeds(topic, name string) bool {
	state := s.model.Tables()[name]
	if state == nil {
		return false
	}
	_, found := slices.BinarySearch(state.Topics, topic)
	return found
}

// isGone reports whether MySQL has dropped all of a table's shards, and none keeps its rows. Such a table is not created.
func isGone(state *warehouse.TableState) bool {
	return state.Table != nil && !slices.ContainsFunc(state.Traits, func(t table.ShardTraits) bool { return !t.Dropped || t.KeepsRemovedRows })
}

// isTopic returns a test of whether a name is that of a routed topic. Any goroutine may call it.
func (s *sourceTables) isTopic() func(string) bool {
	states := s.model.Tables()
	return func(name string) bool { return states[name] != nil }
}
