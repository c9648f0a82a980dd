package gaps

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// Journal appends gap records to a schema history, and follows those that others append.
// It is a [connect.GapLog], and any goroutine may use it. It knows only its own records until it has read the log.
type Journal struct {
	log    connect.Log
	prefix string

	// logMu is held while the log is read or written, and guards next, the offset to read from.
	logMu sync.Mutex
	next  int64

	// mu guards the rest, and is never held during I/O.
	mu   sync.Mutex
	fold *fold
	// inLogOrder is nil unless fold has taken in records that have not been read back. It is the state without them.
	inLogOrder *fold
	// definitions is the offset after the last entry that may define a table or its values.
	definitions int64
	// known is what Known returns, or nil if the state may have changed since.
	known *connect.Gaps
}

// NewJournal returns the journal of the connector with a topic.prefix. The caller closes historyLog.
func NewJournal(historyLog connect.Log, prefix string) *Journal {
	return &Journal{log: historyLog, prefix: prefix, fold: newFold()}
}

// Read takes in the records that are new since the last call.
func (j *Journal) Read(ctx context.Context) error {
	j.logMu.Lock()
	defer j.logMu.Unlock()
	return j.read(ctx)
}

func (j *Journal) read(ctx context.Context) error {
	next, err := j.log.Read(ctx, j.next, func(entry connect.LogRecord) error {
		j.takeIn(entry)
		return nil
	})
	if err != nil {
		return fmt.Errorf("reading gaps from the schema history: %w", err)
	}
	j.next = next
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.inLogOrder != nil {
		j.fold, j.inLogOrder, j.known = j.inLogOrder, nil, nil
	}
	return nil
}

// Observe takes in an entry that another reader has come to, on its way through the whole log. Read goes on after it.
func (j *Journal) Observe(entry connect.LogRecord) {
	j.logMu.Lock()
	defer j.logMu.Unlock()
	if entry.Offset >= j.next {
		j.takeIn(entry)
	}
}

func (j *Journal) takeIn(entry connect.LogRecord) {
	r, isGap := Decode(j.prefix, entry.Value)
	j.mu.Lock()
	defer j.mu.Unlock()
	state := cmp.Or(j.inLogOrder, j.fold)
	if entry.Offset < j.next { // The topic has been created again.
		*state = *newFold()
	}
	j.next, j.known = entry.Offset+1, nil
	if isGap {
		state.apply(&r)
	}
	if !isGap || r.Kind == Started {
		j.definitions = j.next
	}
}

// Append returns once Kafka has the records. It leaves out what would change nothing, and then does no I/O.
func (j *Journal) Append(ctx context.Context, records ...Record) error {
	if len(j.news(records)) == 0 {
		return nil
	}
	j.logMu.Lock()
	defer j.logMu.Unlock()
	records = j.news(records)
	var entries []connect.LogRecord
	mustReadBack := false
	for i := range records {
		r := &records[i]
		r.Recorded = time.UnixMilli(time.Now().UnixMilli()).UTC()
		entries = append(entries, encode(j.prefix, *r)...)
		mustReadBack = mustReadBack || !r.mayApplyEarly()
	}
	if len(entries) == 0 {
		return nil
	}
	if err := j.log.Append(ctx, entries...); err != nil {
		return fmt.Errorf("writing a gap to the schema history: %w", err)
	}
	if mustReadBack {
		return j.read(ctx)
	}
	// The stream is spared the wait for a read. The next read puts these in their place among the records of sinks.
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.inLogOrder == nil {
		j.inLogOrder = j.fold.clone()
	}
	j.known = nil
	for i := range records {
		j.fold.apply(&records[i])
	}
	return nil
}

// mayApplyEarly reports whether a record's effect follows from its place in the binlog, and not from its place in the log.
func (r *Record) mayApplyEarly() bool {
	return r.At.Order != "" && (r.Kind == Emptied || r.Kind == Dropped || r.Kind == Stale)
}

func (j *Journal) news(records []Record) (news []Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, r := range records {
		r.Cause = shortened(r.Cause)
		reduced, isNews := j.fold.news(r)
		if isNews {
			news = append(news, reduced)
		}
	}
	return news
}

// Gaps reads what is new, and returns the state of all tables.
func (j *Journal) Gaps(ctx context.Context) (*connect.Gaps, error) {
	if err := j.Read(ctx); err != nil {
		return nil, err
	}
	return j.Known(), nil
}

// Known is Gaps without reading the log.
func (j *Journal) Known() *connect.Gaps {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.known == nil {
		j.known = j.fold.gaps()
		j.known.Definitions = j.definitions
	}
	return j.known
}

// RequestMend implements [connect.GapLog]. It does nothing for a table that is not stale.
func (j *Journal) RequestMend(ctx context.Context, tables []connect.TableName) error {
	if err := j.Read(ctx); err != nil {
		return err
	}
	return j.Append(ctx, Record{Kind: MendRequested, Tables: tables})
}

// ReportLoss implements [connect.GapLog].
func (j *Journal) ReportLoss(ctx context.Context, loss connect.Loss) error {
	if err := j.Read(ctx); err != nil {
		return err
	}
	return j.Append(ctx, Record{Kind: Lost, Tables: loss.Tables, Cause: loss.Cause, Sink: loss.Sink, LossID: loss.ID})
}
