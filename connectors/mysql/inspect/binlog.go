package inspect

import (
	"context"
	"encoding/json"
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

// Boundary is a place between two transactions.
type Boundary struct {
	// Next is the time of the transaction that follows, or zero if none does.
	Next time.Time
	// Bytes is how much binlog follows.
	Bytes int64

	at       position.Position
	byGTID   bool
	serverID uint32
}

func (b *Boundary) String() string {
	if b.byGTID {
		return fmt.Sprintf("after the transactions %s (%s:%d)", b.at.GTIDs, b.at.File, b.at.Pos)
	}
	return fmt.Sprintf("%s:%d", b.at.File, b.at.Pos)
}

// Offset returns the offset that starts at b. It keeps what the present one says of
// other things than the position, such as tables that are set aside or wait for a snapshot.
func (b *Boundary) Offset(present connect.SourceOffset) connect.SourceOffset {
	offset := connect.SourceOffset{"file": b.at.File, "pos": b.at.Pos}
	if b.byGTID {
		offset = connect.SourceOffset{"gtids": b.at.GTIDs.String()}
	}
	for key, value := range present {
		isOwn := strings.HasPrefix(key, "millrace_") || strings.HasPrefix(key, "incremental_snapshot_")
		if isOwn && !position.IsOfPlace(key) {
			offset[key] = value
		}
	}
	return offset
}

// ReachedBy reports whether a connector with this offset has delivered all that lies before b.
func (b *Boundary) ReachedBy(offset connect.SourceOffset) (bool, error) {
	if offset == nil {
		return false, nil
	}
	stored, err := position.Parse(offset)
	switch {
	case err != nil, stored.InSnapshot:
		return false, err
	case len(stored.GTIDs) > 0 && (b.byGTID || !stored.Untouched() || stored.ServerID != b.serverID):
		return len(b.at.GTIDs.Minus(stored.GTIDs)) == 0, nil
	}
	return !stored.Precedes(b.at.File, b.at.Pos), nil
}

// InSnapshot reports whether an offset is that of an unfinished snapshot.
func InSnapshot(offset connect.SourceOffset) bool {
	stored, _ := position.Parse(offset)
	return stored.InSnapshot
}

// IsLoading reports whether an offset has tables that are still being read beside the binlog.
func IsLoading(offset connect.SourceOffset) bool {
	var queue struct{ Requests []json.RawMessage }
	text, _ := offset[position.KeyQueue].(string)
	return json.Unmarshal([]byte(text), &queue) == nil && len(queue.Requests) > 0
}

// Head returns the end of the binlog.
func (s *Source) Head(ctx context.Context) (*Boundary, error) {
	conn, err := s.server.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	head, err := s.server.Head(conn)
	return &Boundary{at: head, serverID: s.server.ID}, err
}

// Target is where to read from: a time, a position, or else a GTID set.
type Target struct {
	Time  time.Time
	File  string
	Pos   int64
	GTIDs string
}

// Find returns the last boundary at or before a target. It fails unless both
// the binlog and the schema history reach back to it.
func (s *Source) Find(ctx context.Context, target Target) (*Boundary, error) {
	conn, err := s.server.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	files, err := s.server.Files(conn)
	if err != nil {
		return nil, err
	}
	var wanted position.Position
	switch {
	case !target.Time.IsZero():
		wanted, err = s.firstSince(ctx, files, target.Time)
	case target.File != "":
		wanted, err = s.startAround(ctx, files, target.File, target.Pos)
	default:
		wanted.GTIDs, err = position.ParseGTIDSet(target.GTIDs)
	}
	if err != nil {
		return nil, err
	}
	finder, err := resume.NewFinder(s.server, conn, &s.config, quiet)
	if err != nil {
		return nil, err
	}
	start, err := finder.Find(ctx, position.Stored{Position: wanted})
	if err != nil {
		return nil, err
	}
	if err := s.checkHistory(ctx, start.Position); err != nil {
		return nil, err
	}
	return s.describe(ctx, files, start)
}

func (s *Source) checkHistory(ctx context.Context, at position.Position) error {
	log, err := s.openHistory(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	_, found, err := s.recoverAt(ctx, log, at.Offset())
	if err == nil && found.Applied == 0 {
		return fmt.Errorf("the schema history topic %s begins after %s, so the tables' definitions there are unknown; "+
			"choose a place after the connector's first snapshot", s.config.History.Topic, at)
	}
	return err
}

func (s *Source) describe(ctx context.Context, files []server.File, start resume.Start) (*Boundary, error) {
	b := &Boundary{at: start.Position, byGTID: start.ByGTID, serverID: s.server.ID}
	if last := files[len(files)-1]; b.byGTID {
		b.at.File, b.at.Pos = last.Name, last.Size
	}
	err := binlog.ScanToEnd(ctx, s.server, start.Request(), func(_ *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
		if step == binlog.Between {
			return true, nil
		}
		b.Next = time.UnixMicro(tx.Micros)
		if b.byGTID {
			b.at.File, b.at.Pos = tx.File, tx.Start
		}
		return false, nil
	})
	if i := indexOf(files, b.at.File); i >= 0 {
		for _, file := range files[i:] {
			b.Bytes += file.Size
		}
		b.Bytes = max(b.Bytes-b.at.Pos, 0)
	}
	return b, err
}

func indexOf(files []server.File, name string) int {
	return slices.IndexFunc(files, func(f server.File) bool { return f.Name == name })
}

// firstSince returns the start of the first transaction that has an event at or after a time.
func (s *Source) firstSince(ctx context.Context, files []server.File, since time.Time) (found position.Position, _ error) {
	file, err := s.fileOpenAt(ctx, files, since)
	if err != nil {
		return found, err
	}
	from := binlog.Request{File: file, Pos: position.FirstEvent}
	err = binlog.ScanToEnd(ctx, s.server, from, func(_ *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
		// Without commit times, an event's time is any moment of its second.
		if step == binlog.Between || tx.Micros < since.UnixMicro() && tx.Micros != since.Unix()*1e6 {
			return true, nil
		}
		found.File, found.Pos = tx.File, tx.Start
		return false, nil
	})
	if err == nil && found.File == "" {
		err = fmt.Errorf("%s has no transaction at or after %s; choose an earlier time", s.server.Addr, since.Format(time.RFC3339Nano))
	}
	return found, err
}

// fileOpenAt returns the newest file that was surely begun before a time.
func (s *Source) fileOpenAt(ctx context.Context, files []server.File, at time.Time) (string, error) {
	var begun int64
	for _, file := range slices.Backward(files) {
		err := binlog.Scan(ctx, s.server, file.Name, position.FirstEvent, func(e *binlog.Event, _ binlog.Step, _ *binlog.Transaction) (bool, error) {
			begun = int64(e.Time)
			return e.Type != binlog.TypeFormatDescription, nil
		})
		// No earlier file was purged if there never was one.
		if isFirst := strings.HasSuffix(file.Name, ".000001"); err != nil || begun < at.Unix() || isFirst && begun == at.Unix() {
			return file.Name, err
		}
	}
	return "", fmt.Errorf("the binlog of %s reaches back only to %s, in %s; choose a later time, or mend the rows with millrace verify --repair",
		s.server.Addr, time.Unix(begun+1, 0).In(at.Location()).Format(time.RFC3339), files[0].Name)
}

// startAround moves a position back to the start of the event or transaction that it lies in.
func (s *Source) startAround(ctx context.Context, files []server.File, file string, pos int64) (position.Position, error) {
	found := position.Position{File: file, Pos: max(pos, position.FirstEvent)}
	if i := indexOf(files, file); i < 0 || pos >= files[i].Size || pos <= position.FirstEvent {
		return found, nil // The finder says what is wrong, if anything.
	}
	err := binlog.Scan(ctx, s.server, file, position.FirstEvent, func(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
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
