package incremental

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Every offset holds the queue. So a long list of tables is stored once, as an attachment, and
// the offset holds only how many of its tables are left.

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

// attachedList says that a request's first Left tables are the last ones of an attachment.
type attachedList struct {
	ID   string `json:"id"`
	Left int    `json:"left"`
	// Stale is how many of its last tables may still be stale.
	Stale int `json:"stale,omitempty"`
}

// parseQueue returns the queue without the tables in attachments, which loadAttachments adds.
func parseQueue(offset connect.SourceOffset) (q queue, err error) {
	if text, _ := offset[position.KeyQueue].(string); text != "" {
		err = json.Unmarshal([]byte(text), &q)
	}
	isDamaged := func(r *request) bool {
		return r == nil || r.List.Left < 0 || r.List.Left+len(r.Tables) == 0 || slices.Contains(r.Tables, nil)
	}
	if err != nil || slices.ContainsFunc(q.Requests, isDamaged) {
		return q, errDamagedQueue
	}
	return q, nil
}

// IsUnfinished reports whether an offset lies within a resumable initial snapshot.
func IsUnfinished(offset connect.SourceOffset) bool {
	q, err := parseQueue(offset)
	return err == nil && slices.ContainsFunc(q.Requests, func(r *request) bool { return r.Kind == kindInitial })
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

// attachIfLong moves a request's tables into an attachment, if they are too many to repeat in every offset.
func (s *scheduler) attachIfLong(ctx context.Context, r *request) error {
	if sizeOf(r.Tables[r.List.Left:]) <= maxInline {
		return nil
	}
	text, _ := json.Marshal(r.Tables) // Strings always encode.
	id, err := s.attachments.Store(ctx, text)
	if err == nil {
		r.List = attachedList{ID: id, Left: len(r.Tables), Stale: len(r.Tables)}
		r.countStale()
	}
	return fatal(err)
}

func (s *scheduler) attachLongLists(ctx context.Context) error {
	for _, r := range s.queue.Requests {
		if err := s.attachIfLong(ctx, r); err != nil {
			return err
		}
	}
	s.out.SetOffsetKey(position.KeyQueue, s.queue.encode())
	return nil
}

// countStale updates List.Stale. One number is enough, since definitions are read in the order of the tables.
func (r *request) countStale() {
	r.List.Stale = min(r.List.Stale, r.List.Left)
	for r.List.Stale > 0 && !r.Tables[r.List.Left-r.List.Stale].Stale {
		r.List.Stale--
	}
}

// loadAttachments completes a parsed queue.
func (s *scheduler) loadAttachments(ctx context.Context) error {
	for _, r := range s.queue.Requests {
		if r.List.Left == 0 {
			continue
		}
		text, err := s.attachments.Load(ctx, r.List.ID)
		if err != nil {
			return err
		}
		var all []*target
		switch {
		case text == nil:
			err = s.replaceLostList(ctx, r)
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

// replaceLostList handles an attachment that the schema history has lost. A first load then reads
// every table, so that no row stays missing.
func (s *scheduler) replaceLostList(ctx context.Context, r *request) error {
	r.List, r.Cursor = attachedList{}, cursor{}
	if !r.Kind.isFirstLoad() {
		s.source.Report.Warn(report.SkippedSnapshot, "", "the schema history has lost the tables of a snapshot; request it again", "id", r.ID)
		return nil
	}
	s.source.Report.Log.Warn("the schema history has lost the tables of a snapshot, so all tables are read", "id", r.ID)
	captured, err := capturedTables(ctx, s.source)
	r.Tables = snapshotTargets(s.source.Config, captured)
	return err
}

// keyDebezium is the offset key for the tables of an incremental snapshot that Debezium left unfinished.
const keyDebezium = "incremental_snapshot_collections"

// debeziumRequest returns that snapshot, or a request with no tables. Its first table is read
// from the start, since Debezium stores its progress as a serialized Java object.
func debeziumRequest(offset connect.SourceOffset, captured []tabledef.TableID) (*request, error) {
	id, _ := offset["incremental_snapshot_correlation_id"].(string)
	r := &request{ID: cmp.Or(id, uuid.NewString()), Kind: kindIncremental}
	text, _ := offset[keyDebezium].(string)
	if text == "" {
		return r, nil
	}
	var collections []struct {
		Table     string `json:"incremental_snapshot_collections_id"`
		Condition string `json:"incremental_snapshot_collections_additional_condition"`
	}
	if err := json.Unmarshal([]byte(text), &collections); err != nil {
		return nil, errors.New("the offset's " + keyDebezium + " cannot be read; remove that key, and request that snapshot again")
	}
	for _, c := range collections {
		if i := slices.IndexFunc(captured, func(id tabledef.TableID) bool { return id.String() == c.Table }); i >= 0 {
			r.Tables = append(r.Tables, &target{Database: captured[i].Database, Name: captured[i].Name, Condition: c.Condition})
		}
	}
	return r, nil
}
