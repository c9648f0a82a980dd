package load

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/catalog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

const (
	keyLists = "millrace_lists"
	// keyDebezium lists the tables of an incremental snapshot that Debezium left unfinished.
	keyDebezium = "incremental_snapshot_collections"
	// maxQueueSize leaves an offset well within a Kafka record.
	maxQueueSize = 512 << 10
)

var errQueueFull = fmt.Errorf("the tables that wait for a snapshot would take more than %d KiB of the offset; choose fewer at a time", maxQueueSize>>10)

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
	// Tables is never empty. Cursor lies in the first.
	Tables []*target `json:"tables"`
	Cursor cursor    `json:"cursor,omitzero"`
}

type target struct {
	Database  string `json:"db"`
	Name      string `json:"table"`
	Condition string `json:"where,omitempty"`
	// Stale means that the history may have missed DDL while the table was not captured.
	Stale bool `json:"stale,omitempty"`
}

func (t *target) id() catalog.TableID { return catalog.TableID{Database: t.Database, Name: t.Name} }

func (r *request) ids() []catalog.TableID {
	ids := make([]catalog.TableID, len(r.Tables))
	for i, t := range r.Tables {
		ids[i] = t.id()
	}
	return ids
}

func (l *Loader) notifier(r *request) capture.Notifier {
	n := capture.Notifier{Task: l.Task, Tables: r.ids()}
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

func targetsOf(ids []catalog.TableID) []*target {
	targets := make([]*target, len(ids))
	for i, id := range ids {
		targets[i] = &target{Database: id.Database, Name: id.Name}
	}
	return targets
}

func parseQueue(offset connect.SourceOffset) (q queue, err error) {
	if text, _ := offset[position.KeyQueue].(string); text != "" {
		err = json.Unmarshal([]byte(text), &q)
	}
	if err != nil || slices.ContainsFunc(q.Requests, func(r *request) bool { return r == nil || len(r.Tables) == 0 || slices.Contains(r.Tables, nil) }) {
		return q, fmt.Errorf("the offset's %s is damaged; remove that key, and request the unfinished snapshots again", position.KeyQueue)
	}
	return q, nil
}

// IsUnfinished reports whether an offset lies within a resumable initial snapshot.
func IsUnfinished(offset connect.SourceOffset) bool {
	q, err := parseQueue(offset)
	return err == nil && slices.ContainsFunc(q.Requests, func(r *request) bool { return r.Kind == initial })
}

func (q *queue) encode() string {
	if len(q.Requests) == 0 && !q.Paused && q.NextSignal == nil {
		return ""
	}
	text, _ := json.Marshal(q) // Strings and numbers always encode.
	return string(text)
}

// add queues a request, unless it has no tables.
func (l *Loader) add(r *request) error {
	if len(r.Tables) == 0 {
		return nil
	}
	if l.queue.Requests = append(l.queue.Requests, r); len(l.queue.encode()) > maxQueueSize {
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

// drop takes tables out of a request, which ends with its last.
func (l *Loader) drop(r *request, drops func(*target) bool) {
	if drops(r.Tables[0]) {
		r.Cursor = cursor{}
	}
	if r.Tables = slices.DeleteFunc(r.Tables, drops); len(r.Tables) == 0 {
		l.queue.Requests = slices.DeleteFunc(l.queue.Requests, func(other *request) bool { return other == r })
	}
	l.save()
}

// save puts the queue in later offsets, and shows it.
func (l *Loader) save() {
	l.Out.Carry(position.KeyQueue, l.queue.encode())
	shown := &overview{Paused: l.queue.Paused, Waiting: []string{}}
	for _, r := range l.queue.Requests {
		for _, t := range r.Tables {
			shown.Waiting = append(shown.Waiting, t.id().String())
		}
	}
	if old := l.overview.Swap(shown); len(shown.Waiting) > 0 || old != nil && len(old.Waiting) > 0 {
		l.Report.RemainingTables.Set(float64(len(shown.Waiting)))
		l.Report.SnapshotRunning.Set(float64(min(len(shown.Waiting), 1)))
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// followRename keeps a table's rows wanted under its new name, where they are read from the start.
func (l *Loader) followRename(c ddl.Change) {
	for _, r := range l.queue.Requests {
		named := func(id catalog.TableID) int {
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
