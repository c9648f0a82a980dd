package stream

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

const (
	// maxHeld is how many bytes of XA transactions wait in memory. Others are read
	// again when they commit.
	maxHeld      = 8 << 20
	heldOverhead = 256
)

// xaState holds XA transactions back. The binlog has their rows when they are
// prepared, and only later whether they commit.
type xaState struct {
	open     *prepared
	prepared map[string]*prepared
	held     int
}

type prepared struct {
	xid  string
	file string
	pos  int64
	// micros is the time of its first event, or 0 if that was not noted.
	micros int64
	// events is nil if they must be read again.
	events []heldEvent
	size   int
}

type heldEvent struct {
	event binlog.Event
	step  binlog.Step
	tx    binlog.Transaction
}

func (x *xaState) release(p *prepared) {
	x.held -= p.size
	p.events, p.size = nil, 0
}

func (x *xaState) forget(xid string) {
	if p := x.prepared[xid]; p != nil {
		x.release(p)
		delete(x.prepared, xid)
	}
}

func (s *stream) hold(ctx context.Context, e *binlog.Event, step binlog.Step, tx *binlog.Transaction) error {
	x := &s.xa
	if step == binlog.Begins {
		x.open = &prepared{file: tx.File, pos: tx.Start, micros: tx.Micros, events: []heldEvent{}}
	}
	p := x.open
	if query := s.classifyXA(e); query.Class == ddl.XAEnd {
		p.xid = query.XID
	}
	if size := len(e.Body) + heldOverhead; p.events == nil || x.held+size > maxHeld {
		x.release(p)
	} else {
		held := heldEvent{*e, step, *tx}
		held.event.Body = bytes.Clone(e.Body)
		p.events, p.size, x.held = append(p.events, held), p.size+size, x.held+size
	}
	switch {
	case step != binlog.Ends:
	case e.Type == binlog.TypeXAPrepare && !e.OnePhase():
		x.forget(p.xid)
		x.prepared[p.xid] = p
	default:
		defer x.release(p)
		return s.replay(ctx, p, tx)
	}
	return nil
}

func (s *stream) classifyXA(e *binlog.Event) ddl.Query {
	if e.Type == binlog.TypeQuery {
		if q, err := e.Query(); err == nil && q.HasPrefix("XA ") {
			return ddl.Classify(string(q.SQL), s.Schema.Session(""))
		}
	}
	return ddl.Query{Class: ddl.Ignored}
}

func (s *stream) commitXA(ctx context.Context, e *binlog.Event, commit *binlog.Transaction, xid string) error {
	if commit.XA {
		return nil // This is the end of a transaction that is being replayed.
	}
	if s.xa.prepared[xid] == nil {
		if err := s.findPrepared(ctx, xid, commit); err != nil {
			return err
		}
	}
	p := s.xa.prepared[xid]
	if p == nil {
		return s.Out.Fault(capture.Fault{At: placeOf(e, commit), Cause: fmt.Errorf(
			"the XA transaction %s commits, but the binlog file with its rows has been purged. Take a new snapshot", xid)})
	}
	defer s.xa.forget(xid)
	return s.replay(ctx, p, commit)
}

// replay captures a prepared transaction. Offsets stay at the one that commits it.
func (s *stream) replay(ctx context.Context, p *prepared, commit *binlog.Transaction) error {
	s.checkDelivered(commit)
	s.rollbacks = rollbacks{}
	for i := range p.events {
		s.rollbacks.note(&p.events[i].event, p.events[i].step, &p.events[i].tx)
	}
	if !s.rollbacks.known {
		if err := s.scanForRollbacks(ctx, p.file, p.pos); err != nil {
			return err
		}
	}
	ended := false
	visit := func(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
		if !tx.XA {
			return true, nil
		}
		if err := s.apply(ctx, e, step, tx); err != nil {
			return false, err
		}
		ended = step == binlog.Ends
		if ended {
			return false, nil
		}
		s.advance(commit.Start, tx.Events, true)
		return true, s.count(ctx, e, true)
	}
	for i := range p.events {
		if _, err := visit(&p.events[i].event, p.events[i].step, &p.events[i].tx); err != nil {
			return err
		}
	}
	if ended {
		return nil
	}
	if err := binlog.ScanRows(ctx, s.Server, p.file, p.pos, s.omissions(), visit); err != nil || ended {
		return err
	}
	return fmt.Errorf("the XA transaction %s is no longer at %s:%d; restart the task", p.xid, p.file, p.pos)
}

// findPrepared searches the binlog backwards for a transaction that was prepared
// before this stream began. It notes the others that it meets as well.
func (s *stream) findPrepared(ctx context.Context, xid string, commit *binlog.Transaction) error {
	s.Report.Log.Info("searching the binlog for an XA transaction that was prepared earlier", "xid", xid)
	conn, err := s.Server.Dial(ctx)
	if err != nil {
		return err
	}
	files, err := s.Server.Files(conn)
	conn.Close()
	last := slices.IndexFunc(files, func(f server.File) bool { return f.Name == commit.File })
	for i := last; i >= 0 && err == nil && s.xa.prepared[xid] == nil; i-- {
		err = s.noteUndecided(ctx, files[i].Name, commit)
	}
	return err
}

func (s *stream) noteUndecided(ctx context.Context, file string, until *binlog.Transaction) error {
	undecided := map[string]int64{}
	var xid string
	err := binlog.Scan(ctx, s.Server, file, position.FirstEvent, func(e *binlog.Event, _ binlog.Step, tx *binlog.Transaction) (bool, error) {
		if file == until.File && e.Start >= until.Start {
			return false, nil
		}
		switch query := s.classifyXA(e); {
		case query.Class == ddl.XAEnd:
			xid = query.XID
		case query.Class == ddl.XACommit, query.Class == ddl.XARollback:
			delete(undecided, query.XID)
		case e.Type == binlog.TypeXAPrepare && !e.OnePhase():
			undecided[xid] = tx.Start
		}
		return true, nil
	})
	for xid, pos := range undecided {
		if err == nil && s.xa.prepared[xid] == nil {
			s.xa.prepared[xid] = &prepared{xid: xid, file: file, pos: pos}
		}
	}
	return err
}
