package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// Find fails unless both the binlog and the schema history reach back to the target.
func (d *database) Find(ctx context.Context, target connect.LogTarget) (none connect.StartPosition, _ error) {
	conn, err := d.server.Dial(ctx)
	if err != nil {
		return none, err
	}
	defer conn.Close()
	files, err := d.server.Files(conn)
	if err != nil {
		return none, err
	}
	var wanted position.Position
	switch {
	case !target.Time.IsZero():
		wanted, err = d.firstSince(ctx, files, target.Time)
	case target.File != "":
		wanted, err = d.transactionStart(ctx, files, target.File, target.Pos)
	default:
		wanted.GTIDs, err = position.ParseGTIDSet(target.GTIDs)
	}
	if err != nil {
		return none, err
	}
	finder, err := resume.NewFinder(d.server, conn, d.config, quiet)
	if err != nil {
		return none, err
	}
	start, err := finder.Find(ctx, position.Stored{Position: wanted})
	if err != nil {
		return none, err
	}
	if err := d.checkHistory(ctx, start.Position); err != nil {
		return none, err
	}
	return d.describe(ctx, files, start)
}

func (d *database) checkHistory(ctx context.Context, at position.Position) error {
	log, err := d.openHistory(ctx)
	if err != nil {
		return err
	}
	_, found, err := d.definitionsAt(ctx, log, at.Offset())
	if err == nil && found.Applied == 0 {
		return fmt.Errorf("the schema history topic %s begins after %s, so the tables' definitions there are unknown; "+
			"choose a place after the connector's first snapshot", d.config.History.Topic, at)
	}
	return err
}

// describe finds the transaction that follows a start, and counts the bytes from there on.
func (d *database) describe(ctx context.Context, files []server.File, start resume.Start) (connect.StartPosition, error) {
	p := &logPosition{at: start.Position, byGTID: start.ByGTID, serverID: d.server.ID}
	described := connect.StartPosition{LogPosition: p}
	if last := files[len(files)-1]; p.byGTID {
		p.at.File, p.at.Pos = last.Name, last.Size
	}
	err := binlog.ScanToEnd(ctx, d.server, start.Request(), func(_ *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
		if step == binlog.Between {
			return true, nil
		}
		described.NextTransaction = time.UnixMicro(tx.Micros)
		if p.byGTID {
			p.at.File, p.at.Pos = tx.File, tx.Start
		}
		return false, nil
	})
	if i := indexOf(files, p.at.File); i >= 0 {
		var size int64
		for _, file := range files[i:] {
			size += file.Size
		}
		described.BytesAfter = max(size-p.at.Pos, 0)
	}
	return described, err
}

func indexOf(files []server.File, name string) int {
	return slices.IndexFunc(files, func(f server.File) bool { return f.Name == name })
}

// firstSince returns the start of the first transaction that has an event at or after a time.
func (d *database) firstSince(ctx context.Context, files []server.File, since time.Time) (found position.Position, _ error) {
	file, err := d.fileBegunBefore(ctx, files, since)
	if err != nil {
		return found, err
	}
	from := binlog.Request{File: file, Pos: position.FirstEvent}
	err = binlog.ScanToEnd(ctx, d.server, from, func(_ *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
		// Without commit times, an event's time is any moment of its second.
		if step == binlog.Between || tx.Micros < since.UnixMicro() && tx.Micros != since.Unix()*1e6 {
			return true, nil
		}
		found.File, found.Pos = tx.File, tx.Start
		return false, nil
	})
	if err == nil && found.File == "" {
		err = fmt.Errorf("%s has no transaction at or after %s; choose an earlier time", d.server.Addr, since.Format(time.RFC3339Nano))
	}
	return found, err
}

// fileBegunBefore returns the newest file that was surely begun before a time.
func (d *database) fileBegunBefore(ctx context.Context, files []server.File, at time.Time) (string, error) {
	var begun int64
	for _, file := range slices.Backward(files) {
		err := binlog.Scan(ctx, d.server, file.Name, position.FirstEvent, func(e *binlog.Event, _ binlog.Step, _ *binlog.Transaction) (bool, error) {
			begun = int64(e.Time)
			return e.Type != binlog.TypeFormatDescription, nil
		})
		// The server's very first file also does for a time within its first second, since nothing came before it.
		if isFirst := strings.HasSuffix(file.Name, ".000001"); err != nil || begun < at.Unix() || isFirst && begun == at.Unix() {
			return file.Name, err
		}
	}
	return "", fmt.Errorf("the binlog of %s reaches back only to %s, in %s; choose a later time, or mend the rows with millrace verify --repair",
		d.server.Addr, time.Unix(begun+1, 0).In(at.Location()).Format(time.RFC3339), files[0].Name)
}

// transactionStart moves a position back to the start of the event or transaction that it lies in.
func (d *database) transactionStart(ctx context.Context, files []server.File, file string, pos int64) (position.Position, error) {
	found := position.Position{File: file, Pos: max(pos, position.FirstEvent)}
	if i := indexOf(files, file); i < 0 || pos >= files[i].Size || pos <= position.FirstEvent {
		return found, nil // The finder says what is wrong, if anything.
	}
	err := binlog.Scan(ctx, d.server, file, position.FirstEvent, func(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
		if e.End <= pos {
			return true, nil
		}
		found.Pos = tx.Start
		if step == binlog.Between {
			found.Pos = max(e.Start, position.FirstEvent)
		}
		return false, nil
	})
	return found, err
}
