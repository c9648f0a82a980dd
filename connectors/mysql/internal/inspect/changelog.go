package inspect

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/incremental"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

func (d *database) Partition() connect.SourcePartition { return position.Partition(d.Name()) }

func (*database) Progress(offset connect.SourceOffset) connect.SourceProgress {
	stored, _ := position.Parse(offset) // An offset that cannot be read shows no snapshot.
	progress := connect.SourceProgress{InSnapshot: stored.InSnapshot, Reloading: incremental.HasQueued(offset)}
	if stored.Untouched() && !stored.InSnapshot && !incremental.HasFirstLoad(offset) {
		progress.CompleteUntil = completeUntil(offset)
	}
	return progress
}

// completeUntil needs no watermark: no event is dated after its commit, so whatever was committed before the
// time of the offset's event precedes that event in the binlog. Only a watermark advances while the server is idle.
func completeUntil(offset connect.SourceOffset) time.Time {
	seconds, _ := offset["ts_sec"].(int64)
	watermark, _ := offset[debezium.OffsetWatermark].(int64)
	millis := cmp.Or(watermark, seconds*1000)
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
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
