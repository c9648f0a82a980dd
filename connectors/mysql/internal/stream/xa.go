package stream

import (
	"bytes"
	"context"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

const (
	// maxXABuffer is how many bytes of XA transactions are kept in memory. A transaction that
	// does not fit is read from the binlog again when it commits.
	maxXABuffer           = 8 << 20
	bufferedEventOverhead = 256
)

// xaBuffer holds XA transactions back. The binlog has their rows when they are prepared, and
// says only later whether they commit.
type xaBuffer struct {
	// open is the transaction whose events are being read.
	open     *xaTransaction
	prepared map[string]*xaTransaction
	size     int
	// undecided has a checksum of each xid that this run or an earlier one has seen prepared. Offsets list them,
	// since Debezium delivers rows when they are prepared, and so would miss these if it took over.
	undecided map[string]bool
}

type xaTransaction struct {
	xid  string
	file string
	pos  int64
	// micros is the time of its first event, or 0 if it was prepared before the stream began.
	micros int64
	// events is nil if they must be read again.
	events []bufferedEvent
	size   int
}

type bufferedEvent struct {
	event binlog.Event
	step  binlog.Step
	tx    binlog.Transaction
}

func newXABuffer(undecided string) *xaBuffer {
	b := &xaBuffer{prepared: map[string]*xaTransaction{}, undecided: map[string]bool{}}
	for sum := range strings.FieldsSeq(undecided) {
		b.undecided[sum] = true
	}
	return b
}

func xidChecksum(xid string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(xid))), 16)
}

// addUndecided lists the undecided transactions in an offset, which may be nil.
func (b *xaBuffer) addUndecided(offset connect.SourceOffset) {
	if offset != nil && len(b.undecided) > 0 {
		offset[position.KeyXA] = strings.Join(slices.Sorted(maps.Keys(b.undecided)), " ")
	}
}

// add takes in an event of an XA transaction, which query classifies. It returns the
// transaction if the event commits it in one phase.
func (b *xaBuffer) add(e *binlog.Event, step binlog.Step, tx *binlog.Transaction, query ddl.Query) (committed *xaTransaction) {
	if step == binlog.Begins {
		b.open = &xaTransaction{file: tx.File, pos: tx.Start, micros: tx.Micros, events: []bufferedEvent{}}
	}
	xa := b.open
	if query.Class == ddl.XAEnd {
		xa.xid = query.XID
	}
	size := len(e.Body) + bufferedEventOverhead
	if xa.events == nil || b.size+size > maxXABuffer {
		b.dropEvents(xa)
	} else {
		buffered := bufferedEvent{*e, step, *tx}
		buffered.event.Body = bytes.Clone(e.Body)
		xa.events = append(xa.events, buffered)
		xa.size += size
		b.size += size
	}
	switch {
	case step != binlog.Ends:
		return nil
	case isPrepare(e):
		b.forget(xa.xid)
		b.prepared[xa.xid] = xa
		b.undecided[xidChecksum(xa.xid)] = true
		return nil
	}
	return xa
}

func isPrepare(e *binlog.Event) bool { return e.Type == binlog.TypeXAPrepare && !e.OnePhase() }

func (b *xaBuffer) dropEvents(xa *xaTransaction) {
	b.size -= xa.size
	xa.events, xa.size = nil, 0
}

func (b *xaBuffer) forget(xid string) {
	delete(b.undecided, xidChecksum(xid))
	if xa := b.prepared[xid]; xa != nil {
		b.dropEvents(xa)
		delete(b.prepared, xid)
	}
}

// earliestPrepared returns the start of the oldest prepared transaction, in epoch milliseconds,
// or limit if that is earlier.
func (b *xaBuffer) earliestPrepared(limit int64) int64 {
	for _, xa := range b.prepared {
		if xa.micros > 0 {
			limit = min(limit, xa.micros/1000)
		}
	}
	return limit
}

func classifyXA(source capture.Source, e *binlog.Event) ddl.Query {
	if e.Type == binlog.TypeQuery {
		q, err := e.Query()
		if err == nil && q.HasPrefix("XA ") {
			return ddl.Classify(string(q.SQL), source.Session(""))
		}
	}
	return ddl.Query{Class: ddl.Ignored}
}

// findPrepared searches the binlog's files, newest first, for a transaction that was prepared
// before the stream began. It also remembers the other prepared transactions that it finds.
func (b *xaBuffer) findPrepared(ctx context.Context, source capture.Source, xid string, commit *binlog.Transaction) error {
	source.Report.Log.Info("searching the binlog for an XA transaction that was prepared earlier", "xid", xid)
	conn, err := source.Server.Dial(ctx)
	if err != nil {
		return err
	}
	files, err := source.Server.Files(conn)
	conn.Close()
	if err != nil {
		return err
	}
	newest := slices.IndexFunc(files, func(f server.File) bool { return f.Name == commit.File })
	for i := newest; i >= 0 && b.prepared[xid] == nil; i-- {
		undecided, err := undecidedXA(ctx, source, files[i].Name, commit)
		if err != nil {
			return err
		}
		for found, pos := range undecided {
			if b.prepared[found] == nil {
				b.prepared[found] = &xaTransaction{xid: found, file: files[i].Name, pos: pos}
			}
		}
	}
	return nil
}

// undecidedXA returns, by xid, the positions of the transactions that a file prepares and neither
// commits nor rolls back. It reads no further than until.
func undecidedXA(ctx context.Context, source capture.Source, file string, until *binlog.Transaction) (map[string]int64, error) {
	undecided := map[string]int64{}
	var xid string
	err := binlog.Scan(ctx, source.Server, file, position.FirstEvent, func(e *binlog.Event, _ binlog.Step, tx *binlog.Transaction) (bool, error) {
		if file == until.File && e.Start >= until.Start {
			return false, nil
		}
		switch query := classifyXA(source, e); {
		case query.Class == ddl.XAEnd:
			xid = query.XID
		case query.Class == ddl.XACommit, query.Class == ddl.XARollback:
			delete(undecided, query.XID)
		case isPrepare(e):
			undecided[xid] = tx.Start
		}
		return true, nil
	})
	return undecided, err
}
