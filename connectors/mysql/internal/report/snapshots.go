package report

import (
	"iter"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// maxReadingGap is the most that the time between two batches counts for, so that a pause does not spoil the time left.
const maxReadingGap = 10 * time.Second

// Queue is the tables that snapshots have yet to finish. It never changes.
type Queue struct {
	Paused bool
	// Tables yields each with whether consumers have never had its rows. It is nil if there is none.
	Tables iter.Seq2[tabledef.TableID, bool]
}

// snapshots follows the tables that are read from when the queue fills until it is empty again. Reporter.mu guards it.
type snapshots struct {
	queue Queue
	// estimates are the server's, for the tables that wait.
	estimates map[tabledef.TableID]int64

	tablesDone int
	rowsDone   int64
	// justDone has been read, and is still in the queue.
	justDone string
	// rowsRead took the time spent, whose last part ended at lastRead.
	rowsRead int64
	spent    time.Duration
	lastRead time.Time
}

func (s *snapshots) addRead(rows int) {
	now := time.Now()
	if !s.lastRead.IsZero() {
		s.spent += min(now.Sub(s.lastRead), maxReadingGap)
	}
	s.rowsRead, s.lastRead = s.rowsRead+int64(rows), now
}

// SetQueue replaces the queue.
func (r *Reporter) SetQueue(q Queue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if q.Tables == nil {
		r.snapshots = snapshots{}
	}
	r.snapshots.queue, r.snapshots.justDone = q, ""
}

// EstimatesWanted signals when a report has lacked the size of a queued table.
func (r *Reporter) EstimatesWanted() <-chan struct{} { return r.estimatesWanted }

// Unestimated returns the queued tables of unknown size.
func (r *Reporter) Unestimated() (ids []tabledef.TableID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.visitQueued(func(id tabledef.TableID, _ bool, p connect.SnapshotProgress) {
		if p.EstimatedRows == nil {
			ids = append(ids, id)
		}
	})
	return ids
}

// SetEstimate takes the server's estimate of a queued table's rows.
func (r *Reporter) SetEstimate(id tabledef.TableID, rows int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.snapshots.estimates == nil {
		r.snapshots.estimates = map[tabledef.TableID]int64{}
	}
	r.snapshots.estimates[id] = rows
}

// visitQueued needs r.mu.
func (r *Reporter) visitQueued(visit func(id tabledef.TableID, isFirstLoad bool, p connect.SnapshotProgress)) {
	s := &r.snapshots
	if s.queue.Tables == nil {
		return
	}
	for id, isFirstLoad := range s.queue.Tables {
		name := r.Tables.fold(id.String())
		if name == s.justDone {
			continue
		}
		p := connect.SnapshotProgress{State: connect.SnapshotWaiting, Tables: 1}
		if estimate, known := s.estimates[id]; known {
			p.EstimatedRows = &estimate
		}
		if scan := r.scans[name]; scan != nil && scan.progress.State != Done {
			p = scan.report()
			if p.State == connect.SnapshotStopped { // It has been interrupted, and will go on.
				p.State = connect.SnapshotWaiting
			}
		}
		if s.queue.Paused {
			p.State, p.SecondsLeft = connect.SnapshotPaused, nil
		}
		visit(id, isFirstLoad, p)
	}
}

// snapshotProgress needs r.mu. It returns nil if the queue is empty.
func (r *Reporter) snapshotProgress() *connect.SnapshotProgress {
	s := &r.snapshots
	if s.queue.Tables == nil {
		return nil
	}
	all := &connect.SnapshotProgress{State: connect.SnapshotRunning, Tables: s.tablesDone, TablesDone: s.tablesDone, Rows: s.rowsDone}
	estimate, isEstimated := s.rowsDone, true
	r.visitQueued(func(_ tabledef.TableID, _ bool, p connect.SnapshotProgress) {
		all.Tables++
		all.Rows += p.Rows
		if p.EstimatedRows == nil {
			isEstimated = false
		} else {
			estimate += *p.EstimatedRows
		}
	})
	if s.queue.Paused {
		all.State = connect.SnapshotPaused
	}
	if !isEstimated {
		select {
		case r.estimatesWanted <- struct{}{}:
		default:
		}
		return all
	}
	all.EstimatedRows = &estimate
	// Once the rows have passed the estimate, nothing tells how many are left.
	if !s.queue.Paused && s.rowsRead > 0 && estimate > all.Rows {
		all.SecondsLeft = new(s.spent.Seconds() * float64(estimate-all.Rows) / float64(s.rowsRead))
	}
	return all
}
