package incremental

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// keyDebezium lists the tables of an incremental snapshot that Debezium left unfinished.
const keyDebezium = "incremental_snapshot_collections"

// kind is why tables are loaded.
type kind string

const (
	initial     kind = "initial"
	added       kind = "added"
	incremental kind = "incremental"
	blocking    kind = "blocking"
)

// isFirstLoad reports whether consumers lack these rows until they come.
func (k kind) isFirstLoad() bool { return k == initial || k == added }

// queue is the work that is left. It travels in the offset, behind the rows that it leaves out.
type queue struct {
	Requests []*request `json:"requests,omitempty"`
	Paused   bool       `json:"paused,omitempty"`
	// NextSignal is the offset in the signal topic, or nil if that has never been read.
	NextSignal *int64 `json:"next_signal,omitempty"`
}

type request struct {
	ID   string `json:"id"`
	Kind kind   `json:"kind"`
	// Tables is never empty, and its elements never move, since an overview shares them. Cursor lies in the first.
	Tables []*target `json:"tables,omitempty"`
	List   list      `json:"list,omitzero"`
	Cursor cursor    `json:"cursor,omitzero"`
}

type target struct {
	Database  string `json:"db"`
	Name      string `json:"table"`
	Condition string `json:"where,omitempty"`
	// Stale means that the history may have missed DDL while the table was not captured.
	Stale bool `json:"stale,omitempty"`
}

func (t *target) id() tabledef.TableID { return tabledef.TableID{Database: t.Database, Name: t.Name} }

func (r *request) ids() []tabledef.TableID {
	ids := make([]tabledef.TableID, len(r.Tables))
	for i, t := range r.Tables {
		ids[i] = t.id()
	}
	return ids
}

func (l *Loader) notifier(r *request) capture.Notifier {
	n := capture.Notifier{Task: l.Task}
	if settings := l.Config.Notifications; settings.Topic != "" || settings.Log {
		n.Tables = r.ids()
	}
	if r.Kind == incremental {
		n.Signal = r.ID
	}
	return n
}

// cursor is the range that has yet to be read, of the key with a signature.
type cursor struct {
	Signature string       `json:"key"`
	After     keyset.Bound `json:"after"`
	Until     keyset.Bound `json:"until"`
	Rows      int64        `json:"rows"`
}

func targetsOf(ids []tabledef.TableID) []*target {
	targets := make([]*target, len(ids))
	for i, id := range ids {
		targets[i] = &target{Database: id.Database, Name: id.Name}
	}
	return targets
}

// add queues a request, unless it has no tables.
func (l *Loader) add(ctx context.Context, r *request) error {
	if len(r.Tables) == 0 {
		return nil
	}
	if sizeOf(r.Tables) > maxListSize {
		return errListTooLong
	}
	if err := errors.Join(l.attachAll(ctx), l.attach(ctx, r)); err != nil {
		return err
	}
	l.queue.Requests = append(l.queue.Requests, r)
	if len(l.queue.encode()) > maxQueueSize {
		l.queue.Requests = l.queue.Requests[:len(l.queue.Requests)-1]
		return errQueueFull
	}
	l.Report.Log.Info("queued a snapshot", "id", r.ID, "kind", string(r.Kind), "tables", len(r.Tables))
	l.notifier(r).Started()
	l.save()
	return nil
}

// staleTargets returns the queued tables whose definitions are in doubt.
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

// dropFirst takes a request's first table out of it.
func (l *Loader) dropFirst(r *request) {
	r.Tables, r.Cursor = r.Tables[1:], cursor{}
	r.List.Left--
	if r.List.Left <= 0 {
		r.List = list{}
	}
	l.save()
}

// drop takes any tables out of a request.
func (l *Loader) drop(r *request, drops func(*target) bool) {
	if drops(r.Tables[0]) {
		r.Cursor = cursor{}
	}
	r.Tables, r.List = slices.DeleteFunc(slices.Clone(r.Tables), drops), list{}
	l.save()
}

// save ends the requests that have no table left, puts the queue in later offsets, and shows it.
func (l *Loader) save() {
	l.queue.Requests = slices.DeleteFunc(l.queue.Requests, func(r *request) bool { return len(r.Tables) == 0 })
	l.Out.Carry(position.KeyQueue, l.queue.encode())
	shown, count := &overview{Paused: l.queue.Paused}, 0
	for _, r := range l.queue.Requests {
		shown.waiting, count = append(shown.waiting, r.Tables), count+len(r.Tables)
	}
	if old := l.overview.Swap(shown); count > 0 || old != nil && len(old.waiting) > 0 {
		l.Report.RemainingTables.Set(float64(count))
		l.Report.SnapshotRunning.Set(float64(min(count, 1)))
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// followRename keeps a table's rows wanted under its new name, where they are read from the start.
func (l *Loader) followRename(c ddl.Change) {
	for _, r := range l.queue.Requests {
		named := func(id tabledef.TableID) int {
			return slices.IndexFunc(r.Tables, func(t *target) bool { return l.Schema.Same(t.id(), id) })
		}
		switch from, to := named(c.PreviousID), named(c.ID); {
		case to == 0:
			r.Cursor = cursor{}
		case from >= 0 && to < 0 && l.Config.Filter.Captures(c.ID):
			r.Tables = append(r.Tables, &target{Database: c.ID.Database, Name: c.ID.Name, Condition: r.Tables[from].Condition})
		default:
			continue
		}
		l.save()
	}
}
