package incremental

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
)

const modelKeys = 6

var (
	modelTable  = connect.TableName{Database: "shop", Table: "items"}
	modelTables = []connect.TableName{modelTable}
)

// model is one table on a server, its binlog, Kafka and a sink. A [modelTask] runs the real queue, cursor,
// floors, planner and journal against it. Two things must hold whenever the task has caught up:
//   - Each live row has a record in Kafka at or above the floor, unless a gap after that floor's record has brought the row.
//   - If the table is not stale, the sink's latest records above the floors are the table.
type model struct {
	ctx     context.Context
	choose  func(n int) int
	planted bug
	now     time.Time
	err     error

	// rows holds each key's value. No two writes have the same value.
	rows      map[int]int
	lastValue int
	binlog    []modelEvent
	epoch     uint32

	history   connect.Log
	sink      *gaps.Journal
	delivered []modelRecord
	committed modelOffset
	task      *modelTask

	// unseen holds, for a key, the index of the last event that has changed it and given no record.
	unseen map[int]int
	// floorAfter is how many events the stream had read when the last floor was recorded.
	floorAfter int
}

// modelEvent is a transaction. It has changes, in which 0 deletes a key, or else it is a gap or a TRUNCATE.
type modelEvent struct {
	changes [][2]int
	gap     gaps.Record
}

type modelRecord struct {
	key, value int
	order      string
	// lost means that the sink has missed it.
	lost bool
}

type modelOffset struct {
	streamed int
	queue    string
}

// playHistory returns the first violation in one random history.
func playHistory(ctx context.Context, choose func(n int) int, planted bug) error {
	m := &model{ctx: ctx, choose: choose, planted: planted, now: time.Unix(1e9, 0), epoch: 1, rows: map[int]int{}, unseen: map[int]int{}}
	m.history, m.err = connecttest.NewEnv().Logs.OpenLog(ctx, connect.LogConfig{Topic: "history"})
	m.sink = gaps.NewJournal(m.history, "east")
	for range modelKeys {
		m.write()
	}
	m.restart(false)
	steps := []func(){
		m.write, m.write, m.writeGap, m.loseRecord, m.kill, m.editOffset, m.check, m.check, m.requestMend, m.requestMend,
		func() { m.task.streamEvent(m.oneIn(4)) },
		func() { m.task.requestSnapshot(m.oneIn(2)) },
		func() { m.task.stopOrFail() },
	}
	for i := 0; i < 120 && m.err == nil; i++ {
		m.now = m.now.Add(time.Duration(1+choose(20)) * time.Second)
		if step := choose(2 * len(steps)); step < len(steps) {
			steps[step]()
		} else {
			m.task.readChunk(true)
		}
	}
	m.finishMends()
	return m.err
}

func (m *model) oneIn(n int) bool { return m.choose(n) == n-1 }

func (m *model) fail(err error) { m.err = cmp.Or(m.err, err) }

func (m *model) randomKey() int { return 1 + m.choose(modelKeys) }

func (m *model) set(key int, deletes bool) [2]int {
	if deletes {
		delete(m.rows, key)
		return [2]int{key, 0}
	}
	m.lastValue++
	m.rows[key] = m.lastValue
	return [2]int{key, m.lastValue}
}

// write may also delete another key, as an update does that moves a row.
func (m *model) write() {
	key, other := m.randomKey(), m.randomKey()
	event := modelEvent{changes: [][2]int{m.set(key, m.oneIn(5))}}
	if other != key && m.oneIn(4) {
		event.changes = append(event.changes, m.set(other, true))
	}
	m.binlog = append(m.binlog, event)
}

func (m *model) writeGap() {
	gap, key := gaps.Record{Kind: gaps.Stale, Tables: modelTables, Cause: "a gap"}, m.randomKey()
	switch m.choose(5) {
	case 0:
		gap.OnlyRemovesRows = true
		m.set(key, true)
	case 1: // A cascade deletes or updates a row that exists.
		gap.Recurs = true
		m.set(key, m.rows[key] == 0 || m.oneIn(2))
	case 2:
		gap.Kind = gaps.Emptied
		clear(m.rows)
	default:
		m.set(key, m.oneIn(3))
		m.unseen[key] = len(m.binlog)
	}
	m.binlog = append(m.binlog, modelEvent{gap: gap})
}

func (m *model) loseRecord() {
	if len(m.delivered) > 0 && m.oneIn(2) {
		i := len(m.delivered) - 1 - m.choose(min(len(m.delivered), modelKeys))
		m.delivered[i].lost = true
		m.fail(m.sink.ReportLoss(m.ctx, connect.Loss{Sink: "lake", ID: m.now.String(), Tables: modelTables, Cause: "a loss"}))
	}
}

func (m *model) requestMend() {
	m.fail(m.sink.RequestMend(m.ctx, modelTables))
	m.task.planMend()
}

// kill loses some of what Kafka has not acknowledged. The next task may begin a new epoch.
func (m *model) kill() {
	m.task.acknowledge(m.choose(len(m.task.pending) + 1))
	if m.oneIn(4) {
		m.epoch++
	}
	m.restart(false)
}

// editOffset rewinds the offset, or moves it past changes as a purged binlog does.
func (m *model) editOffset() {
	if !m.oneIn(3) {
		return
	}
	to := m.choose(len(m.binlog) + 1)
	for i := m.committed.streamed; i < to; i++ {
		m.markUnseen(i)
	}
	if to > m.committed.streamed {
		m.fail(m.task.source.Gaps.Append(m.ctx, gaps.Record{Kind: gaps.Stale, All: true, Cause: "a purged binlog"}))
	}
	m.committed.streamed = to
	m.epoch += uint32(m.choose(2))
	m.restart(true)
}

func (m *model) markUnseen(event int) {
	for _, change := range m.binlog[event].changes {
		m.unseen[change[0]] = max(m.unseen[change[0]], event)
	}
}

// finishMends wants the table to become right once nothing else goes wrong.
func (m *model) finishMends() {
	for range 100 {
		m.now = m.now.Add(time.Hour)
		m.check()
		state := m.state()
		switch {
		case len(state.Stale) == 0 || m.err != nil:
			return
		case len(m.task.queue.Requests) > 0:
			m.task.readChunk(false)
		case state.MendRefused != "":
			m.task.requestSnapshot(false)
		default:
			m.requestMend()
		}
	}
	m.fail(fmt.Errorf("the table stays stale: %+v", m.state()))
}

func (m *model) state() connect.TableGaps {
	m.fail(m.sink.Read(m.ctx))
	return m.sink.Known().Of(modelTable)
}

func (m *model) check() {
	m.task.catchUp()
	m.task.acknowledge(len(m.task.pending))
	state := m.state()
	for key := range m.rows {
		event, isUnseen := m.unseen[key]
		isDelivered := slices.ContainsFunc(m.delivered, func(r modelRecord) bool { return r.key == key && r.value != 0 && r.order >= state.Reloaded.Order })
		if state.Reloaded.Order != "" && !isDelivered && (!isUnseen || event < m.floorAfter) {
			m.fail(fmt.Errorf("the floor %s hides the live row %d", state.Reloaded.Order, key))
		}
	}
	latest, shown := map[int]string{}, map[int]int{}
	for _, r := range m.delivered {
		if !r.lost && r.order >= max(state.Reloaded.Order, state.Emptied.Order, latest[r.key]) {
			latest[r.key], shown[r.key] = r.order, r.value
		}
	}
	maps.DeleteFunc(shown, func(_, value int) bool { return value == 0 })
	if len(state.Stale) == 0 && !maps.Equal(shown, m.rows) {
		m.fail(fmt.Errorf("the table is not stale, but the sink shows %v for %v", shown, m.rows))
	}
}
