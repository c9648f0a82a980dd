package snapshot

import (
	"context"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
)

// beginReads records where the snapshot reads its tables, and returns those that it reads whole.
func (s *Snapshot) beginReads(ctx context.Context, at gaps.Place) (whole []connect.TableName, err error) {
	cfg := s.source.Config
	var reads []capture.TableRead
	for _, id := range s.Tables() {
		table, err := s.schema.Table(id)
		if err != nil || s.out.IsSetAside(id.String()) { // The row reader reports it, and reads no row.
			continue
		}
		read := capture.TableRead{
			Table: table.TableName(), Keyless: !table.HasKey(), FirstLoad: true,
			RaisesFloor: cfg.FloorObstacle() == "" && cfg.Snapshot.Queries[id.String()] == "",
		}
		reads = append(reads, read)
		if read.RaisesFloor {
			whole = append(whole, read.Table)
		}
	}
	return whole, s.source.BeginReads(ctx, at, reads...)
}

// raiseFloors must come before the offset that ends the snapshot, or a kill could lose the floors.
func (s *Snapshot) raiseFloors(ctx context.Context, at gaps.Place, whole []connect.TableName) error {
	if len(whole) == 0 {
		return nil
	}
	if err := s.out.Commit(ctx, nil); err != nil {
		return err
	}
	whole = slices.DeleteFunc(whole, func(name connect.TableName) bool { return s.out.IsSetAside(name.String()) })
	return s.source.Gaps.FinishReload(ctx, at, whole...)
}
