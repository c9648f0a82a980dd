package incremental

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mend"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

// bug is a mistake that a [modelTask] makes on purpose.
type bug string

const (
	noBug             bug = ""
	floorAfterFilter  bug = "a filtered read raises the floor"
	floorAfterFailure bug = "a read that is stopped or fails raises the floor"
	floorBeforeAck    bug = "the floor is recorded before Kafka has the rows"
	floorAtTheEnd     bug = "the floor is where the read has ended"
	unreportedSkip    bug = "a chunk's skipped row is not recorded"
	rowsBelowFloor    bug = "rows follow the server's clock when it is set back"
	floorDespiteGap   bug = "a gap that adds rows lets a read raise the floor"
)

const modelFile = "binlog.000001"

var (
	modelConfig = sync.OnceValue(func() *config.Config { return parseConfig(connect.Props{}) })
	modelKey    = &keyset.Key{Signature: "id", Columns: []string{"id"}}
	errKilled   = errors.New("killed")
)

// modelTask is all that a kill loses.
type modelTask struct {
	m        *model
	source   capture.Source
	queue    queue
	planner  mend.Planner
	streamed int
	// pending holds the records and offsets that Kafka has yet to acknowledge, in order.
	pending []any
}

func (m *model) restart(offsetWasEdited bool) {
	q, err := parseQueue(connect.SourceOffset{position.KeyQueue: m.committed.queue})
	m.fail(err)
	if offsetWasEdited {
		q.forgetFloors()
		m.committed.queue = q.encode()
	}
	source := capture.Source{Config: modelConfig(), Gaps: gaps.NewJournal(m.history, "east")}
	m.fail(source.Gaps.Read(m.ctx))
	m.task = &modelTask{m: m, source: source, queue: q, streamed: m.committed.streamed}
}

func (t *modelTask) acknowledge(count int) {
	for _, entry := range t.pending[:count] {
		switch entry := entry.(type) {
		case modelRecord:
			t.m.delivered = append(t.m.delivered, entry)
		case modelOffset:
			t.m.committed = entry
		}
	}
	t.pending = t.pending[count:]
}

func (t *modelTask) saveOffset() {
	t.queue.Requests = slices.DeleteFunc(t.queue.Requests, func(r *request) bool { return len(r.Tables) == 0 })
	t.pending = append(t.pending, modelOffset{t.streamed, t.queue.encode()})
}

func (t *modelTask) position() position.Position {
	return position.Position{File: modelFile, Pos: int64(t.streamed)}
}

func (t *modelTask) record(r gaps.Record, order position.Order) {
	r.Tables, r.At = modelTables, gaps.PlaceAt(order, modelFile, order.Pos)
	t.m.fail(t.source.Gaps.Append(t.m.ctx, r))
}

func (t *modelTask) recordSkip() {
	t.m.fail(t.source.Gaps.Append(t.m.ctx, gaps.Record{Kind: gaps.Skipped, Tables: modelTables, Cause: "a skipped record"}))
}

func (t *modelTask) emit(key, value int, order position.Order) {
	t.pending = append(t.pending, modelRecord{key: key, value: value, order: string(order.Append(nil, 0))})
}

func (t *modelTask) streamEvent(skips bool) {
	if t.streamed == len(t.m.binlog) {
		return
	}
	event, order := t.m.binlog[t.streamed], position.OrderOfChange(t.m.epoch, modelFile, int64(t.streamed), 0)
	switch {
	case event.changes == nil:
		event.gap.Recurs = event.gap.Recurs || t.m.planted == floorDespiteGap
		t.record(event.gap, order)
	case skips:
		t.m.markUnseen(t.streamed)
		t.recordSkip()
	default:
		for _, change := range event.changes {
			t.emit(change[0], change[1], order)
		}
	}
	t.streamed++
	t.saveOffset()
}

func (t *modelTask) catchUp() {
	for t.streamed < len(t.m.binlog) {
		t.streamEvent(false)
	}
}

func (t *modelTask) enqueue(k kind, condition string) {
	t.queue.insert(&request{ID: "1", Kind: k, Tables: []*target{{Database: modelTable.Database, Name: modelTable.Table, Condition: condition}}})
	t.saveOffset()
}

func (t *modelTask) requestSnapshot(filtered bool) {
	switch {
	case len(t.queue.Requests) > 1:
	case filtered:
		t.enqueue(kindIncremental, "the key is even")
	default:
		t.enqueue(kindIncremental, "")
	}
}

func (t *modelTask) planMend() {
	t.m.fail(t.source.Gaps.Read(t.m.ctx))
	table := mend.Table{Name: modelTable, Gaps: t.source.Gaps.Known().Of(modelTable), Queued: len(t.queue.mends()) > 0}
	if len(table.Gaps.Stale) == 0 {
		return
	}
	plan := t.planner.Plan(t.m.now, []mend.Table{table})
	for name, reason := range plan.Refusals {
		t.m.fail(t.source.Gaps.RefuseMend(t.m.ctx, reason, name))
	}
	if plan.Next != nil {
		t.enqueue(kindMend, "")
	}
}

func (t *modelTask) stopOrFail() {
	r := t.queue.current()
	if r == nil || !t.m.oneIn(2) {
		return
	}
	if t.m.planted == floorAfterFailure {
		t.m.fail(t.source.Gaps.FinishReload(t.m.ctx, r.Cursor.Floor.Place, modelTable))
	}
	t.end(r, mend.Interrupted)
}

func (t *modelTask) end(r *request, outcome mend.Outcome) {
	if r.Kind == kindMend {
		t.planner.Ended(t.m.now, modelTable, outcome)
	}
	r.remove(r.ids())
	t.saveOffset()
}

// readChunk does what a job does for one window. With faults, things happen in the window, and the task may die at the end.
func (t *modelTask) readChunk(faults bool) {
	m, r := t.m, t.queue.current()
	if r == nil {
		return
	}
	keeper := floorKeeper{source: t.source, kind: r.Kind, target: r.Tables[0], table: modelTable}
	if m.planted == floorAfterFilter {
		keeper.target = &target{}
	}
	c := keeper.resume(r.Cursor, modelKey)
	if !c.AllEmitted {
		t.catchUp()
		if c.Until == nil {
			var err error
			c, err = keeper.begin(m.ctx, m.epoch, t.position(), m.now)
			m.fail(err)
		}
		if !t.readWindow(keeper, &c, r.Tables[0].Condition != "", faults) {
			if keeper.isInVain(c) {
				t.end(r, keeper.whyNoFloor())
			}
			return
		}
		c.AllEmitted = c.isAtEnd()
		r.Cursor = c
		t.saveOffset()
	}
	if c.AllEmitted {
		t.finish(keeper, r, faults)
	}
}

func boundOf(key int) keyset.Bound { return keyset.Bound{strconv.Itoa(key)} }

// readWindow reports false if DDL has voided the window, or the read is a mend that is in vain.
func (t *modelTask) readWindow(keeper floorKeeper, c *cursor, filtered, faults bool) bool {
	m, opened := t.m, t.streamed
	meanwhile := func() {
		for faults && m.oneIn(3) {
			[]func(){m.write, m.write, m.writeGap}[m.choose(3)]()
		}
	}
	meanwhile()
	selected := maps.Clone(m.rows)
	keys := slices.Sorted(maps.Keys(selected))
	if c.Until == nil && len(keys) > 0 {
		c.Signature, c.Until = modelKey.Signature, boundOf(keys[len(keys)-1])
	}
	keys = slices.DeleteFunc(keys, func(key int) bool {
		return slices.Compare(boundOf(key), c.After) <= 0 || slices.Compare(boundOf(key), c.Until) > 0 || filtered && key%2 == 1
	})
	read := &chunk{keys: keyset.Range{After: c.After, Until: c.Until}}
	if limit := 1 + m.choose(3); len(keys) >= limit {
		keys, read.stoppedAt = keys[:limit], boundOf(keys[limit-1])
	}
	meanwhile()
	changed, altered := map[int]bool{}, false
	for _, event := range m.binlog[opened:] {
		altered = altered || event.changes == nil && !event.gap.Recurs
		for _, change := range event.changes {
			changed[change[0]] = true
		}
		t.streamEvent(faults && m.oneIn(10))
	}
	if altered || keeper.isInVain(*c) {
		return false
	}
	order := position.OrderOfRead(m.epoch, t.position(), m.now.UnixMicro()-int64(m.choose(2))) // The clock may have been set back.
	if m.planted != rowsBelowFloor {
		order = c.Floor.lift(order)
	}
	for _, key := range keys {
		switch {
		case changed[key]:
		case !faults || !m.oneIn(30):
			t.emit(key, selected[key], order)
		case m.planted != unreportedSkip:
			t.recordSkip()
		}
	}
	c.advance(read)
	return true
}

// finish may die before Kafka has the rows, before the floor's record, or after it.
func (t *modelTask) finish(keeper floorKeeper, r *request, faults bool) {
	m, c := t.m, r.Cursor
	dies := func() bool { return faults && m.oneIn(6) }
	if m.planted == floorAtTheEnd {
		var err error
		c, err = keeper.begin(m.ctx, m.epoch, t.position(), m.now)
		m.fail(err)
	}
	outcome, err := keeper.finish(m.ctx, c, func() (isSetAside bool, err error) {
		if dies() {
			return false, errKilled
		}
		if m.planted != floorBeforeAck {
			t.acknowledge(len(t.pending))
		}
		if dies() {
			return false, errKilled
		}
		return false, nil
	})
	if err == nil && outcome == mend.Reloaded {
		m.floorAfter = t.streamed
	}
	switch {
	case errors.Is(err, errKilled), err == nil && dies():
		m.kill()
	case err != nil:
		m.fail(err)
	default:
		t.end(r, outcome)
	}
}
