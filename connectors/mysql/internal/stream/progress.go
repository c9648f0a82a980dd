package stream

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// progress is how far the events that have been handled reach.
type progress struct {
	// at is the latest place between transactions. Its File and Pos mean nothing
	// until they are placed, since the server first passes over the GTIDs that we have.
	at     position.Position
	placed bool
	// inside is the place within the open transaction. Its Pos is 0 if there is none.
	inside position.Position
	// delivered is the part of the first transaction that an earlier run emitted.
	delivered position.Position
	// fromGTIDs means that the start had the GTIDs before it, and foundGTIDs that they have been read since.
	fromGTIDs, foundGTIDs bool
	withheld              position.GTIDSet
	// moved means that there is progress that no batch carries yet.
	moved bool

	// file is the one that is being read, and fileTime the second in which it was created.
	file     string
	fileTime int64

	seconds  int64
	serverID uint32
}

func newProgress(from resume.Start) progress {
	p := progress{at: position.Position{File: from.File, Pos: from.Pos, GTIDs: from.GTIDs.Clone()}, placed: !from.ByGTID}
	p.fromGTIDs = !from.GTIDsUnknown
	if from.Event > 0 {
		p.delivered = from.Position
	}
	return p
}

// pass notes an event between transactions.
func (p *progress) pass(e *binlog.Event) {
	if e.Type == binlog.TypeFormatDescription {
		p.file, p.fileTime = e.File, int64(e.Time)
	}
	madeUp := e.Start == e.End && e.Type != binlog.TypeHeartbeat && e.Type != binlog.TypeRotate
	p.placed = p.placed || e.Type == binlog.TypeHeartbeat
	if !p.placed || madeUp || p.delivered.Event > 0 {
		return
	}
	if e.File != p.at.File || e.End > p.at.Pos || e.Type == binlog.TypeHeartbeat && e.End != p.at.Pos {
		p.at.File, p.at.Pos, p.moved = e.File, e.End, true
	}
}

// followGTIDs keeps offsets true while gtid_mode is not ON. They then hold all GTIDs up to their
// place, since a later start goes by them, or none after a transaction that has none.
func (s *stream) followGTIDs(ctx context.Context, tx *binlog.Transaction) error {
	switch {
	case s.Server.GTIDs && s.fromGTIDs:
	case tx.GTID.IsZero():
		if s.at.GTIDs != nil {
			s.withheld, s.at.GTIDs = s.at.GTIDs, nil
		}
	case !s.foundGTIDs:
		before, err := resume.GTIDsAt(ctx, s.Server, tx.File, tx.Start)
		if err != nil {
			return err
		}
		s.at.GTIDs, s.foundGTIDs = before, true
	case s.withheld != nil:
		s.at.GTIDs, s.withheld = s.withheld, nil
	}
	return nil
}

// enter notes a transaction's first event.
func (p *progress) enter(tx *binlog.Transaction) {
	p.at.File, p.at.Pos, p.placed, p.inside = tx.File, tx.Start, true, position.Position{}
}

// advance notes that so many events of the transaction at pos are done.
func (p *progress) advance(pos, events int64, ownCount bool) {
	p.inside.Pos, p.inside.Event, p.inside.OwnCount, p.moved = pos, events, ownCount, true
}

// leave notes a transaction's last event.
func (p *progress) leave(e *binlog.Event, tx *binlog.Transaction) {
	p.at.File, p.at.Pos, p.placed, p.moved = e.File, e.End, true, true
	p.at.GTIDs.Add(tx.GTID)
	p.inside, p.delivered = position.Position{}, position.Position{}
}

// checkDelivered keeps counts from being applied to another transaction than theirs.
func (p *progress) checkDelivered(tx *binlog.Transaction) {
	if d := &p.delivered; d.Event > 0 && (d.File != tx.File || d.Pos != tx.Start && d.Pos != tx.Begin) {
		*d = position.Position{}
	}
}

// offset returns nil while the stored offset is still the better one.
func (s *stream) offset() connect.SourceOffset {
	if !s.placed || s.delivered.Event > 0 && s.inside.Event <= s.delivered.Event {
		return nil
	}
	p := s.at
	if s.inside.Pos != 0 {
		p.Pos, p.Event, p.OwnCount = s.inside.Pos, s.inside.Event, s.inside.OwnCount
	}
	offset := s.dated(p.OffsetWithChecksum(s.Server.ID))
	if s.file == p.File && s.fileTime != 0 {
		offset[position.KeyFileTime] = s.fileTime
	}
	if s.until != nil {
		position.MarkSnapshot(offset)
	} else if s.Config.Stream.Watermark && s.Watermark > 0 {
		offset[debezium.OffsetWatermark] = s.Watermark
	}
	return offset
}

func (p *progress) dated(offset connect.SourceOffset) connect.SourceOffset {
	offset["ts_sec"] = p.seconds
	if p.serverID != 0 {
		offset["server_id"] = int64(p.serverID)
	}
	return offset
}
