package binlog

import (
	"cmp"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// Step is an event's part in its transaction.
type Step uint8

// The steps. A statement that needs no BEGIN, such as DDL, is the step Ends.
const (
	// Between is outside any transaction, or a heartbeat.
	Between Step = iota
	// Opens is a GTID event that is followed by BEGIN or by a single statement.
	Opens
	// Begins is BEGIN or XA START, or MariaDB's GTID event, which replaces them.
	Begins
	// Within is any other event of a transaction but its last.
	Within
	// Ends is a transaction's last event.
	Ends
)

const microsPerSecond = 1_000_000

// NoThread is the thread of a transaction whose events name none.
const NoThread = -1

// Frame tracks which transaction a dump is in. After a transaction's last event,
// its fields still describe that transaction.
type Frame struct {
	Transaction

	// commitTimes gives all of a transaction's events the time of its GTID event, as
	// Debezium does on a MySQL server with GTIDs.
	commitTimes bool
	gtids       GTIDParser
	ended       bool
	// lastTime is the time of the transaction's latest event that is not packed.
	lastTime uint32
	// priorTime is the time of the latest event that has one.
	priorTime uint32
}

// NewFrame returns a frame that is between transactions.
func NewFrame(srv *server.Server) Frame { return Frame{commitTimes: srv.GTIDs && !srv.MariaDB} }

// Transaction describes the transaction being read.
type Transaction struct {
	Opening
	// Open means that the first event has been read, and Begun that BEGIN has.
	Open, Begun bool
	// Start is the position in File of its first event, and Begin that of BEGIN.
	File         string
	Start, Begin int64
	Thread       int64
	// Events counts events from BEGIN on, the latest included.
	Events int64
	// Micros is the time that Debezium gives the latest event.
	Micros int64
	// BeginMicros is the time that it gives BEGIN. On MariaDB that is the time of the event before the transaction.
	BeginMicros int64
}

// Step must be called with each event, and returns the event's part in its transaction.
func (f *Frame) Step(e *Event) (Step, error) {
	if f.ended || e.IsGTID() || e.Type == TypeRotate {
		f.Transaction = Transaction{}
		f.ended = false
	}
	priorTime := f.priorTime
	f.priorTime = cmp.Or(e.Time, priorTime)
	step, err := f.classify(e)
	if step == Between || err != nil {
		return Between, err
	}
	if !f.Open {
		f.Open = true
		f.File, f.Start = e.File, e.Start
		f.Thread = NoThread
		f.lastTime = e.Time
	}
	if step == Begins {
		f.Begun = true
		f.Begin = e.Start
		if e.Type == TypeQuery {
			c := cursor{rest: e.Body}
			f.Thread = int64(c.uint(4))
		}
	}
	if f.Begun {
		f.Events++
	}
	f.setTime(e)
	if step == Begins {
		f.BeginMicros = f.Micros
		if f.Begins {
			f.BeginMicros = int64(priorTime) * microsPerSecond
		}
	}
	f.ended = step == Ends
	return step, nil
}

func (f *Frame) classify(e *Event) (step Step, err error) {
	switch {
	case e.IsGTID():
		f.Opening, err = f.gtids.Parse(e)
		if f.Begins {
			return Begins, err
		}
		return Opens, err
	case e.Type == TypeXID, e.Type == TypeXAPrepare, e.Type == TypeIncident && !f.Begun:
		return Ends, nil
	case e.Type == TypeQuery:
		return f.classifyQuery(e)
	case e.Type == TypeHeartbeat, !f.Open:
		return Between, nil
	}
	return Within, nil
}

func (f *Frame) classifyQuery(e *Event) (Step, error) {
	q, err := e.Query()
	switch {
	case q.Is("BEGIN"):
		return Begins, err
	case q.HasPrefix("XA START"):
		f.XA = true
		return Begins, err
	case !f.Begun, q.Is("COMMIT"), q.Is("ROLLBACK"):
		return Ends, err
	}
	return Within, err
}

// setTime follows Debezium, which stores an event's time only after handling it. Without a
// commit time, each event therefore gets the time of the one before.
func (f *Frame) setTime(e *Event) {
	switch {
	case f.commitTimes && f.CommitMicros != 0:
		f.Micros = f.CommitMicros
	case f.commitTimes && !f.GTID.IsZero() && !e.IsGTID(): // The time of the GTID event stays.
	default:
		f.Micros = int64(f.lastTime) * microsPerSecond
	}
	if !e.Packed {
		f.lastTime = e.Time
	}
}
