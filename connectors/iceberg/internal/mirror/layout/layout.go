// Package layout decides the name and the schema of a mirrored table, and how its rows follow a change of that schema. It does no I/O.
package layout

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Layout is a table's schema for one state of its model. It never changes.
//
// The schema has the Columns, then any [ShardColumns], then any [KeyColumn], and last the [OrderColumn].
type Layout struct {
	Stored  *Stored
	Model   *table.Table
	Columns []*table.Column
	// Shards are in the order of the state's. Those of the model come first, in its order.
	Shards []*Shard
}

// Shard is what all rows of one shard have in common.
type Shard struct {
	State *ShardState
	// Model is nil for a shard that no source has any more. Its rows stay as they are.
	Model *table.Shard
	// Backfills holds, for each of the Columns, its value in rows from before the shard had it.
	Backfills []datafile.Cell
	// names holds the cells of the ShardColumns, and key the positions of the cells that make the KeyColumn.
	names datafile.Row
	key   []int
}

// Input is what a layout is planned from.
type Input struct {
	// Model must pass [Check].
	Model *table.Table
	// Traits has an entry for each of the model's shards.
	Traits []table.ShardTraits
	Floors map[table.ShardID]connect.Floor
	// Suspect means that rows from before a gap may still be in the table.
	Suspect bool
	// Previous is nil for a new table.
	Previous *Stored
	// HoldsNull names the columns of the model in which a row has turned out to be null.
	HoldsNull map[string]bool
}

// Comment returns that of the first MySQL table.
func (l *Layout) Comment() string { return l.Model.LiveShards()[0].Comment }

// Finish adds the mirror's own cells to a row that starts at dst[start:] and has its Columns.
func (l *Layout) Finish(dst datafile.Row, start int, s *Shard, order string) datafile.Row {
	dst = append(dst, s.names...)
	if s.key != nil {
		row := dst[start:]
		var mark int
		dst, mark = dst.Begin()
		for _, position := range s.key {
			dst = dst.AppendCell(row.Cell(position))
		}
		dst = dst.End(mark)
	}
	return dst.AppendString(order)
}

// IsOfKey reports whether a shard's rows are told apart by the column at a position.
func (l *Layout) IsOfKey(s *Shard, position int) bool {
	key := l.Stored.State.Key
	return len(key) == 0 || slices.Contains(s.key, position) || slices.Contains(key, l.Stored.Schema.Fields[position].ID)
}

// NullError says that a row has a null in a required field. Plan again with the column in [Input.HoldsNull].
type NullError struct{ Column string }

func (e *NullError) Error() string { return "a row has no value for the column " + e.Column }
