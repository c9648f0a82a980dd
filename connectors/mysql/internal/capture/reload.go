package capture

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// TableRead describes a snapshot of one table that is about to begin.
type TableRead struct {
	Table connect.TableName
	// RaisesFloor means that it reads every row, and that the settings allow a floor.
	RaisesFloor bool
	// Keyless means that the table's records have no key, so that a row which is read again does not replace its earlier record.
	Keyless bool
	// FirstLoad is false for a snapshot that a signal or a mend asks for.
	FirstLoad bool
}

// BeginReads records in the journal that snapshots begin at a place. See [gaps.Journal.BeginReload].
func (s Source) BeginReads(ctx context.Context, at gaps.Place, reads ...TableRead) error {
	var begun, readAgain, samePosition []connect.TableName
	for _, read := range reads {
		if read.RaisesFloor || read.Keyless { // The next read of a table without a key must know of this one.
			begun = append(begun, read.Table)
		}
		if !read.Keyless {
			continue
		}
		previous := s.Gaps.LatestReload(read.Table).Began
		if !read.FirstLoad || previous.Order != "" {
			readAgain = append(readAgain, read.Table)
		}
		if !s.Config.Records.Order && previous.File == at.File && previous.Pos == at.Pos {
			samePosition = append(samePosition, read.Table)
		}
	}
	err := s.Gaps.Append(ctx,
		gaps.Record{Kind: gaps.Stale, Tables: readAgain, Cause: "it has no key and is read again, so its rows count twice until a whole reload has ended"},
		gaps.Record{Kind: gaps.ReloadBegan, Tables: begun, At: at})
	if err != nil {
		return err
	}
	return s.Gaps.Append(ctx, gaps.Record{
		Kind: gaps.Stale, Tables: samePosition, At: at, Recurs: true,
		Cause: "it has no key and was read twice at one binlog position, so its rows count twice; millrace.source.order=true prevents that",
	})
}

// Definition returns a table's definition, or nil if it has none.
func (s *Schema) Definition(id tabledef.TableID) *tabledef.Table { return s.catalog.Table(id) }

// CapturedTables returns the captured tables that have a definition.
func (s *Schema) CapturedTables() (ids []tabledef.TableID) {
	for _, definition := range s.catalog.Tables() {
		if s.source.Config.Filter.Captures(definition.ID) {
			ids = append(ids, definition.ID)
		}
	}
	return ids
}
