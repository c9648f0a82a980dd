package binlog

import (
	"cmp"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// Step is an event's part in its transaction.
type Step uint8

// The steps. A statement that needs no BEGIN, such as DDL, Ends at once.
const (
	// Between is outside any transaction, or a heartbeat.
	Between Step = iota
	// Opens is a GTID event that does not stand for BEGIN.
	Opens
	Begins
	Within
	Ends
)

const microsPerSecond = 1_000_000

// NoThread is the thread of a transaction whose events name none.
const NoThread = -1

// Frame follows events into and out of transactions. After an event that Ends
// one, its fields still describe that transaction.
type Frame struct {
	Transaction

	// commitTimes dates all of a transaction's events by its GTID event, as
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
	Open, Begun bool
	// Start is the position in File of its first event, and Begin that of BEGIN.
	File         string
	Start, Begin int64
	Thread       int64
	// Events counts events from BEGIN on, the latest included.
	Events int64
	// Micros is the time that Debezium gives the latest event.
	Micros int64
	// BeginMicros is the time that it gives BEGIN. On MariaDB that is the event's before.
	BeginMicros int64
}

// Step takes in the next event.
func (f *Frame) Step(e *Event) (Step, error) {
	if f.ended || e.IsGTID() || e.Type == TypeRotate {
		f.Transaction, f.ended = Transaction{}, false
	}
	priorTime := f.priorTime
	f.priorTime = cmp.Or(e.Time, priorTime)
	step, err := f.classify(e)
	if step == Between || err != nil {
		return Between, err
	}
	if !f.Open {
		f.Open, f.File, f.Start, f.Thread, f.lastTime = true, e.File, e.Start, NoThread, e.Time
	}
	if step == Begins {
		f.Begun, f.Begin = true, e.Start
		if e.Type == TypeQuery {
			c := cursor{rest: e.Body}
			f.Thread = int64(c.uint(4))
		}
	}
	if f.Begun {
		f.Events++
	}
	f.date(e)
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

// date follows Debezium, which notes an event's time only after handling it.
func (f *Frame) date(e *Event) {
	switch {
	case f.commitTimes && f.CommitMicros != 0:
		f.Micros = f.CommitMicros
	case f.commitTimes && !f.GTID.IsZero() && !e.IsGTID():
	default:
		f.Micros = int64(f.lastTime) * microsPerSecond
	}
	if !e.Packed {
		f.lastTime = e.Time
	}
}
