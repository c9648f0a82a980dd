package inspect

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/incremental"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

func (d *database) Partition() connect.SourcePartition { return position.Partition(d.Name()) }

func (*database) Progress(offset connect.SourceOffset) connect.SourceProgress {
	stored, _ := position.Parse(offset) // An offset that cannot be read shows no snapshot.
	return connect.SourceProgress{InSnapshot: stored.InSnapshot, Reloading: incremental.HasQueued(offset)}
}

func (d *database) End(ctx context.Context) (connect.LogPosition, error) {
	conn, err := d.server.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	end, err := d.server.Head(conn)
	return &logPosition{at: end, serverID: d.server.ID}, err
}

// logPosition is a [connect.LogPosition] in one server's binlog.
type logPosition struct {
	at position.Position
	// byGTID means that the GTIDs define the position. Its file and position are then only for people to read.
	byGTID   bool
	serverID uint32
}

func (p *logPosition) String() string {
	if p.byGTID {
		return fmt.Sprintf("after the transactions %s (%s:%d)", p.at.GTIDs, p.at.File, p.at.Pos)
	}
	return fmt.Sprintf("%s:%d", p.at.File, p.at.Pos)
}

func (p *logPosition) Offset(current connect.SourceOffset) connect.SourceOffset {
	return position.MovedOffset(current, p.at, p.byGTID)
}

func (p *logPosition) ReachedBy(offset connect.SourceOffset) (bool, error) {
	if offset == nil {
		return false, nil
	}
	stored, err := position.Parse(offset)
	if err != nil || stored.InSnapshot {
		return false, err
	}
	// Files and positions compare only if the connector itself wrote the offset, on this server.
	filesCompare := !p.byGTID && stored.Untouched() && stored.ServerID == p.serverID
	if len(stored.GTIDs) > 0 && !filesCompare {
		return len(p.at.GTIDs.Minus(stored.GTIDs)) == 0, nil
	}
	return !stored.Precedes(p.at.File, p.at.Pos), nil
}
