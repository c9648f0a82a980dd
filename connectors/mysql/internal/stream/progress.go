package stream

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
)

// phase says where the stream is, relative to the binlog's transactions.
//
//	seeking              ─ skipEvent (a heartbeat) ─▶ betweenTransactions
//	any                  ─ enterTransaction ────────▶ inTransaction
//	betweenTransactions  ─ continueTransaction ─────▶ inTransaction
//	any                  ─ leaveTransaction ────────▶ betweenTransactions
//	inTransaction        ─ skipEvent (a rotation) ──▶ betweenTransactions
type phase uint8

const (
	// seeking is how a dump by GTID starts. The server is skipping the transactions that
	// were read before, so the file and position are not known yet.
	seeking phase = iota
	betweenTransactions
	inTransaction
)

// gtidTracking says whether the stream knows all GTIDs before its position.
type gtidTracking uint8

const (
	// gtidsComplete: every transaction has a GTID, and the start came with those before it.
	gtidsComplete gtidTracking = iota
	// gtidsUnread: gtid_mode is not ON, or was not at the offset. The GTIDs before the
	// position must be read from the binlog if a transaction with one appears.
	gtidsUnread
	// gtidsRead: they have been read, and transactions without a GTID may still follow.
	gtidsRead
)

// progress tracks how far the handled events reach, and makes the offset from that. It does no I/O.
type progress struct {
	phase phase
	// boundary is the latest position between two transactions. While seeking, only its GTIDs are valid.
	boundary position.Position
	// inside counts the handled events of the open transaction. Its Pos is 0 if there are none.
	inside position.Position
	// resumed counts the events of the first transaction that an earlier run has emitted.
	resumed position.Position
	// dirty means that there is progress which no batch has carried yet.
	dirty bool

	gtids gtidTracking
	// withheldGTIDs are kept out of offsets while transactions have no GTID.
	withheldGTIDs position.GTIDSet

	// file is the binlog file that is being read, and fileCreated its creation time in epoch seconds.
	file        string
	fileCreated int64
	// eventSeconds and eventServerID are those of the latest event in a transaction.
	eventSeconds  int64
	eventServerID uint32
	// serverIdle means that the server has sent a heartbeat since that event.
	serverIdle bool
}

func newProgress(from resume.Start, serverHasGTIDs bool) *progress {
	p := &progress{phase: betweenTransactions, boundary: position.Position{File: from.File, Pos: from.Pos, GTIDs: from.GTIDs.Clone()}}
	if from.ByGTID {
		p.phase = seeking
	}
	if from.GTIDsUnknown || !serverHasGTIDs {
		p.gtids = gtidsUnread
	}
	if from.Event > 0 {
		p.resumed = from.Position
	}
	return p
}

// skipEvent moves past an event that belongs to no transaction.
func (p *progress) skipEvent(e *binlog.Event) {
	if e.Type == binlog.TypeFormatDescription {
		p.file = e.File
		p.fileCreated = int64(e.Time)
	}
	isHeartbeat := e.Type == binlog.TypeHeartbeat
	if p.phase == seeking && !isHeartbeat {
		return
	}
	p.phase = betweenTransactions
	// The server makes up some events as a dump starts. They have no position in the file.
	isArtificial := e.Start == e.End && !isHeartbeat && e.Type != binlog.TypeRotate
	if isArtificial || p.isResuming() {
		return
	}
	if e.File != p.boundary.File || e.End > p.boundary.Pos || isHeartbeat && e.End != p.boundary.Pos {
		p.boundary.File, p.boundary.Pos = e.File, e.End
		p.dirty = true
	}
}

// enterTransaction is called for a transaction's first event.
func (p *progress) enterTransaction(tx *binlog.Transaction) {
	p.phase = inTransaction
	p.boundary.File, p.boundary.Pos = tx.File, tx.Start
	p.inside = position.Position{}
}

// continueTransaction is called for its other events. A dump that resumes at a compressed
// transaction starts with one of those.
func (p *progress) continueTransaction() {
	if p.phase == betweenTransactions {
		p.phase = inTransaction
	}
}

// advanceTo records how many events of the open transaction have been handled.
func (p *progress) advanceTo(inside position.Position) {
	p.inside = inside
	p.dirty = true
}

// leaveTransaction is called once a transaction's last event has been handled.
func (p *progress) leaveTransaction(last *binlog.Event, tx *binlog.Transaction) {
	p.phase = betweenTransactions
	p.boundary.File, p.boundary.Pos = last.File, last.End
	p.boundary.GTIDs.Add(tx.GTID)
	p.inside = position.Position{}
	p.resumed = position.Position{}
	p.dirty = true
}

func (p *progress) recordEventTime(e *binlog.Event, tx *binlog.Transaction) {
	p.eventSeconds = tx.Micros / microsPerSecond
	p.eventServerID = e.ServerID
	p.serverIdle = false
}

// trackGTIDs is called before a transaction is entered. A later start trusts an offset's GTIDs, so
// while gtid_mode is not ON an offset holds either all GTIDs before it or, after a transaction
// without one, none.
func (p *progress) trackGTIDs(tx *binlog.Transaction, readBefore func(*binlog.Transaction) (position.GTIDSet, error)) error {
	switch {
	case p.gtids == gtidsComplete:
	case tx.GTID.IsZero():
		if p.boundary.GTIDs != nil {
			p.withheldGTIDs, p.boundary.GTIDs = p.boundary.GTIDs, nil
		}
	case p.gtids == gtidsUnread:
		before, err := readBefore(tx)
		if err != nil {
			return err
		}
		p.boundary.GTIDs = before
		p.gtids = gtidsRead
	case p.withheldGTIDs != nil:
		p.boundary.GTIDs, p.withheldGTIDs = p.withheldGTIDs, nil
	}
	return nil
}

// isResuming reports whether the stream has yet to finish the transaction that its offset lay in.
func (p *progress) isResuming() bool { return p.resumed.Event > 0 }

// checkResumed forgets the offset's count of events if tx is not the transaction that it counted.
func (p *progress) checkResumed(tx *binlog.Transaction) {
	isSame := p.resumed.File == tx.File && (p.resumed.Pos == tx.Start || p.resumed.Pos == tx.Begin)
	if p.isResuming() && !isSame {
		p.resumed = position.Position{}
	}
}

// wasEmitted reports whether an earlier run has emitted the records of the latest event of tx.
func (p *progress) wasEmitted(tx *binlog.Transaction) bool {
	return tx.Begun && tx.Events <= p.resumed.Event
}

// emittedRows returns how many rows of the latest event of tx an earlier run has emitted.
func (p *progress) emittedRows(tx *binlog.Transaction) int64 {
	if tx.Events == p.resumed.Event+1 {
		return p.resumed.Row
	}
	return 0
}

// isAtBoundary reports whether the stream is between two transactions, at or after a position.
func (p *progress) isAtBoundary(after position.Position) bool {
	return p.phase == betweenTransactions && !p.isResuming() && !p.boundary.Precedes(after.File, after.Pos)
}

// hasReached reports whether the stream has handled all events before end, and none of a later transaction.
func (p *progress) hasReached(end position.Position) bool {
	return p.phase != seeking && p.inside.Pos == 0 && p.boundary.File == end.File && p.boundary.Pos >= end.Pos
}

// offset returns nil until the stream has come further than the stored offset. serverID is that of the server being read.
func (p *progress) offset(serverID uint32) connect.SourceOffset {
	if p.phase == seeking || p.isResuming() && p.inside.Event <= p.resumed.Event {
		return nil
	}
	at := p.boundary
	if p.inside.Pos != 0 {
		at.Pos, at.Event, at.OwnCount = p.inside.Pos, p.inside.Event, p.inside.OwnCount
	}
	offset := at.OffsetWithChecksum(serverID)
	p.addEventTime(offset)
	if p.file == at.File && p.fileCreated != 0 {
		offset[position.KeyFileTime] = p.fileCreated
	}
	return offset
}

func (p *progress) addEventTime(offset connect.SourceOffset) {
	offset["ts_sec"] = p.eventSeconds
	if p.eventServerID != 0 {
		offset["server_id"] = int64(p.eventServerID)
	}
}
