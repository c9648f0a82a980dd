package resume

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// After a reset or a restore, a server uses its file names and its GTIDs again. Once it has
// written enough, an old offset looks valid, and all changes before it would be skipped.

// wasReplaced reports whether an offset is from another binlog of a server with this one's id.
func (f *Finder) wasReplaced(ctx context.Context, s position.Stored) (bool, error) {
	if !f.isOwn(s) {
		return false, nil
	}
	if position.FileNumber(s.File) > position.FileNumber(f.files[len(f.files)-1].Name) {
		return true, nil
	}
	if s.FileTime == 0 || !slices.ContainsFunc(f.files, func(file server.File) bool { return file.Name == s.File }) {
		return false, nil
	}
	created, err := binlog.CreatedAt(ctx, f.server, s.File)
	return int64(created) != s.FileTime, err
}

// afterReplacement starts by GTID, unless the new binlog has reused the offset's GTIDs for other transactions.
func (f *Finder) afterReplacement(ctx context.Context, s position.Stored) (Start, error) {
	errReplaced := fmt.Errorf("%w: %s no longer has the file %s that was read, so its binlog was reset or restored", ErrUnavailable, f.server.Addr, s.File)
	if !f.server.GTIDs || len(s.GTIDs) == 0 || f.config.Stream.IgnoreGTIDs {
		return Start{}, errReplaced
	}
	purged, err := f.purged(ctx)
	if err != nil {
		return Start{}, err
	}
	if !purged.Contains(s.GTIDs.From(f.server.IsOrigin)) {
		return Start{}, errReplaced
	}
	s.Event, s.Row = 0, 0
	return f.byGTID(ctx, s.Position)
}
