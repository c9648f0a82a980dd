package inspect

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/cell"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/layout"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/table"
)

// snapshot is a [table.MirrorSnapshot]. The zero value has no files.
type snapshot struct {
	store  fileset.Store
	files  []*fileset.File
	stored *layout.Stored
	places *layout.Places
}

func newSnapshot(ctx context.Context, t *iceberg.Table, stored *layout.Stored, model *table.Table) (*snapshot, error) {
	places, ok := stored.PlacesOf(model)
	if !ok {
		return nil, table.ErrOtherColumns
	}
	set := fileset.New(fileset.Store{Table: t})
	err := set.Sync(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.Name(), err)
	}
	if set.EqualityDeletes != "" {
		return nil, fmt.Errorf("another engine has written equality deletes to %s; wait until the sink has had the table reloaded", t.Name())
	}
	return &snapshot{store: set.Store, files: set.Files, stored: stored, places: places}, nil
}

func (s *snapshot) Files() int { return len(s.files) }

func (s *snapshot) Rows(ctx context.Context, file int, visit func(*table.MirroredRow) error) error {
	fields := s.stored.Schema.Fields
	cells := make([]datafile.Cell, len(fields))
	shown := table.MirroredRow{Shard: s.stored.State.Shards[0].ID(), Value: func(c *table.Column) (string, bool) {
		at, found := s.places.Columns[c]
		if !found { // Someone has dropped it from the mirror.
			return table.NullText, true
		}
		return cell.Canonical(fields[at], cells[at], c.Type)
	}}
	return s.store.Scan(ctx, s.files[file], s.files[file].Dead, s.stored.Schema, func(row datafile.Row, _ int64) error {
		row.Split(cells)
		if at := s.places.Shard; len(at) > 0 {
			shown.Shard = table.ShardID{Server: string(cells[at[0]]), Database: string(cells[at[1]]), Table: string(cells[at[2]])}
		}
		shown.Order = string(cells[s.places.Order])
		return visit(&shown)
	})
}
