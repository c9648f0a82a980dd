package incremental

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Each offset holds the queue, so a long list of tables is stored once, as an attachment, and the offset counts what is left of it.

const (
	// maxInline is the most bytes of a list that offsets repeat.
	maxInline = 1 << 10
	// maxListSize bounds one request's tables with their conditions.
	maxListSize = 64 << 20
	// maxQueueSize leaves an offset well within a Kafka record.
	maxQueueSize = 512 << 10
)

var (
	errQueueFull    = fmt.Errorf("the requests that wait would take more than %d KiB of the offset; send this one when others have ended", maxQueueSize>>10)
	errListTooLong  = fmt.Errorf("its tables and their conditions take more than %d MiB; choose fewer at a time", maxListSize>>20)
	errDamagedQueue = fmt.Errorf("the offset's %s is damaged; remove that key, and request the unfinished snapshots again", position.KeyQueue)
)

// list says that a request's first tables are the last of an attachment.
type list struct {
	ID   string `json:"id"`
	Left int    `json:"left"`
	// Stale is how many of its last tables may still be stale.
	Stale int `json:"stale,omitempty"`
}

// parseQueue leaves out the tables that lie in attachments.
func parseQueue(offset connect.SourceOffset) (q queue, err error) {
	if text, _ := offset[position.KeyQueue].(string); text != "" {
		err = json.Unmarshal([]byte(text), &q)
	}
	if err != nil || slices.ContainsFunc(q.Requests, func(r *request) bool {
		return r == nil || r.List.Left < 0 || r.List.Left+len(r.Tables) == 0 || slices.Contains(r.Tables, nil)
	}) {
		return q, errDamagedQueue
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
	stored := *q
	stored.Requests = make([]*request, len(q.Requests))
	for i, r := range q.Requests {
		stored.Requests[i] = new(*r)
		stored.Requests[i].Tables = r.Tables[r.List.Left:]
	}
	text, _ := json.Marshal(stored) // Strings and numbers always encode.
	return string(text)
}

func sizeOf(targets []*target) (size int) {
	const overhead = 24
	for _, t := range targets {
		size += len(t.Database) + len(t.Name) + len(t.Condition) + overhead
	}
	return size
}

// attach takes a request's tables out of later offsets, if they are too many.
func (l *Loader) attach(ctx context.Context, r *request) error {
	if sizeOf(r.Tables[r.List.Left:]) <= maxInline {
		return nil
	}
	text, _ := json.Marshal(r.Tables) // Strings always encode.
	id, err := l.Attach(ctx, text)
	if err == nil {
		r.List = list{ID: id, Left: len(r.Tables), Stale: len(r.Tables)}
		r.countStale()
	}
	return asFatal(err)
}

func (l *Loader) attachAll(ctx context.Context) error {
	for _, r := range l.queue.Requests {
		if err := l.attach(ctx, r); err != nil {
			return err
		}
	}
	l.Out.Carry(position.KeyQueue, l.queue.encode())
	return nil
}

// countStale follows the definitions, which are found in the order of the tables.
func (r *request) countStale() {
	for r.List.Stale = min(r.List.Stale, r.List.Left); r.List.Stale > 0 && !r.Tables[r.List.Left-r.List.Stale].Stale; {
		r.List.Stale--
	}
}

// restore completes a parsed queue.
func (l *Loader) restore(ctx context.Context) error {
	for _, r := range l.queue.Requests {
		if r.List.Left == 0 {
			continue
		}
		text, err := l.Attachment(ctx, r.List.ID)
		if err != nil {
			return err
		}
		var all []*target
		switch {
		case text == nil:
			err = l.replaceLostList(ctx, r)
		case json.Unmarshal(text, &all) != nil, len(all) < r.List.Left, slices.Contains(all, nil):
			err = errDamagedQueue
		default:
			for i, t := range all {
				t.Stale = t.Stale && i >= len(all)-r.List.Stale
			}
			r.Tables = slices.Concat(all[len(all)-r.List.Left:], r.Tables)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replaceLostList serves a task whose schema history has been lost. A first load takes in every table, so that no row stays missing.
func (l *Loader) replaceLostList(ctx context.Context, r *request) error {
	r.List, r.Cursor = list{}, cursor{}
	if !r.Kind.isFirstLoad() {
		l.Report.Warn(report.SkippedSnapshot, "", "the schema history has lost the tables of a snapshot; request it again", "id", r.ID)
		return nil
	}
	l.Report.Log.Warn("the schema history has lost the tables of a snapshot, so all tables are read", "id", r.ID)
	captured, err := l.capturedTables(ctx)
	r.Tables = targetsOf(slices.DeleteFunc(captured, func(id tabledef.TableID) bool { return !l.Config.Filter.Snapshots(id) }))
	return err
}
