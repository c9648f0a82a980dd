package resume

import (
	"context"
	"errors"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

// Since returns where to start in order to read all that the binlog still holds after a position
// from the schema history. complete means that none of it has been purged. The start is nil if the
// position has no meaning on this server.
func (f *Finder) Since(ctx context.Context, p position.Position) (from *Start, complete bool, err error) {
	p.Event, p.Row = 0, 0
	if f.server.GTIDs && len(p.GTIDs) > 0 {
		return f.sinceGTIDs(ctx, p)
	}
	if oldest := f.files[0].Name; p.Precedes(oldest, position.FirstEvent) {
		start, err := f.Oldest(ctx)
		return &start, false, err
	}
	start, err := f.byFilePosition(ctx, position.Stored{Position: p})
	if err != nil && !connect.IsRetriable(err) {
		return nil, false, nil
	}
	return &start, true, err
}

func (f *Finder) sinceGTIDs(ctx context.Context, p position.Position) (from *Start, complete bool, err error) {
	purged, err := f.purged(ctx)
	if err != nil {
		return nil, false, err
	}
	p.GTIDs, err = f.withOtherServersNow(ctx, p.GTIDs)
	if err != nil {
		return nil, false, err
	}
	complete = len(purged.Minus(p.GTIDs)) == 0
	p.GTIDs = p.GTIDs.Union(purged)
	start, err := f.byGTID(ctx, p)
	if errors.Is(err, ErrUnavailable) {
		return nil, false, nil
	}
	return &start, complete, err
}
