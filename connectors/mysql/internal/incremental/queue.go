package incremental

import (
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// kind is the reason why tables are read.
type kind string

const (
	// kindInitial is a resumable initial snapshot.
	kindInitial kind = "initial"
	// kindAdded is for tables that are new to the include lists.
	kindAdded       kind = "added"
	kindIncremental kind = "incremental"
	kindBlocking    kind = "blocking"
	// kindMend reloads one stale table for a sink.
	kindMend kind = "mend"
)

// isFirstLoad reports whether consumers have never had these rows.
func (k kind) isFirstLoad() bool { return k == kindInitial || k == kindAdded }

// isIncremental reports whether consumers see the rows as those of an incremental snapshot.
func (k kind) isIncremental() bool { return k == kindIncremental || k == kindMend }

// queue holds the snapshots that are left to read. It is stored in the offset, so it is
// committed together with the rows that it has moved past.
type queue struct {
	Requests []*request `json:"requests,omitempty"`
	Paused   bool       `json:"paused,omitempty"`
	// NextSignal is the offset in the signal topic, or nil if that has never been read.
	NextSignal *int64 `json:"next_signal,omitempty"`
}

type request struct {
	ID   string `json:"id"`
	Kind kind   `json:"kind"`
	// Tables is never empty. Its elements are never overwritten, since the routes read them without the lock.
	Tables []*target    `json:"tables,omitempty"`
	List   attachedList `json:"list,omitzero"`
	// Cursor is the progress in the first table.
	Cursor cursor `json:"cursor,omitzero"`
}

// target is one table of a request. Only Stale ever changes.
type target struct {
	Database  string `json:"db"`
	Name      string `json:"table"`
	Condition string `json:"where,omitempty"`
	// Stale means that the history may have missed DDL while the table was not captured.
	Stale bool `json:"stale,omitempty"`
}

func (t *target) id() tabledef.TableID { return tabledef.TableID{Database: t.Database, Name: t.Name} }

func targetsOf(ids []tabledef.TableID) []*target {
	targets := make([]*target, len(ids))
	for i, id := range ids {
		targets[i] = &target{Database: id.Database, Name: id.Name}
	}
	return targets
}

func (r *request) ids() []tabledef.TableID {
	ids := make([]tabledef.TableID, len(r.Tables))
	for i, t := range r.Tables {
		ids[i] = t.id()
	}
	return ids
}

func (r *request) removeFirst() {
	r.Tables = r.Tables[1:]
	r.Cursor = cursor{}
	r.List.Left--
	if r.List.Left <= 0 {
		r.List = attachedList{}
	}
}

func (r *request) remove(ids []tabledef.TableID) {
	removed := map[tabledef.TableID]bool{}
	for _, id := range ids {
		removed[id] = true
	}
	if removed[r.Tables[0].id()] {
		r.Cursor = cursor{}
	}
	r.Tables = slices.DeleteFunc(slices.Clone(r.Tables), func(t *target) bool { return removed[t.id()] })
	r.List = attachedList{}
}

// insert puts a request after all others that are no mends. So a mend goes ahead of the earlier
// mends, which are of larger tables. A request that is overtaken keeps its cursor.
func (q *queue) insert(r *request) {
	i := slices.IndexFunc(q.Requests, func(other *request) bool { return other.Kind == kindMend })
	if i < 0 {
		i = len(q.Requests)
	}
	q.Requests = slices.Insert(q.Requests, i, r)
}

// mends returns the tables whose mends are queued.
func (q *queue) mends() (ids []tabledef.TableID) {
	for _, r := range q.Requests {
		if r.Kind == kindMend {
			ids = append(ids, r.ids()...)
		}
	}
	return ids
}

// forgetFloors is for when the stream may miss changes to rows that have been read.
func (q *queue) forgetFloors() {
	for _, r := range q.Requests {
		r.Cursor.Floor = floor{}
	}
}

// current returns the request whose first table is to be read now, or nil.
func (q *queue) current() *request {
	if q.Paused || len(q.Requests) == 0 {
		return nil
	}
	return q.Requests[0]
}

// isCurrent reports whether t is the table to read now.
func (q *queue) isCurrent(t *target) bool {
	r := q.current()
	return r != nil && r.Tables[0] == t
}

// restart prepares for a new initial snapshot, which replaces every first load. The other requests
// start their tables again, since changes to the rows that they have read may have been missed.
func (q *queue) restart() {
	q.Requests = slices.DeleteFunc(q.Requests, func(r *request) bool { return r.Kind.isFirstLoad() })
	for _, r := range q.Requests {
		r.Cursor = cursor{}
	}
}

// staleTargets returns the queued tables whose tracked definitions may be out of date.
func (q *queue) staleTargets() (stale []*target) {
	for _, r := range q.Requests {
		for _, t := range r.Tables {
			if t.Stale {
				stale = append(stale, t)
			}
		}
	}
	return stale
}

// markDefined records that a table's definition has been read from the server.
func (q *queue) markDefined(id tabledef.TableID) {
	for _, t := range q.staleTargets() {
		if t.id() == id {
			t.Stale = false
		}
	}
	for _, r := range q.Requests {
		r.countStale()
	}
}
