package iceberg

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
)

// commitAttempts is how often one call of Commit asks the catalog.
const commitAttempts = 12

// attempt is one request for a commit.
type attempt struct {
	sequenceNumber int64
	files          []string // Its manifests and its manifest list.
	refused        bool     // The catalog answered with a conflict.
}

// Commit makes a change at once and at most once, on top of whatever other writers have committed.
//
// Every commit adds a snapshot, even if it changes only properties or the schema. The catalog can be asked to refuse a commit
// if the branch has moved, but not if a property has, so only a snapshot keeps a late request from undoing a later one.
//
// After ErrUnknownOutcome, the change's files must not be deleted or put in another change. Calling Commit again with the
// same Change finds out what happened, and goes on from there. After any other error, the change has not taken effect.
func (t *Table) Commit(ctx context.Context, change *Change) error {
	t.requests.Lock()
	defer t.requests.Unlock()
	if change.snapshotID == 0 {
		change.snapshotID = 1 + rand.Int64N(math.MaxInt64)
		change.schemaBase = t.Metadata()
		if change.Base != nil {
			change.schemaBase = change.Base.Metadata
		}
	}
	err := t.commit(ctx, change)
	if err == nil {
		return nil
	}
	if slices.ContainsFunc(change.sent, func(a attempt) bool { return !a.refused }) {
		// The cause is not wrapped, since a caller that found a conflict in it would take the change for undone.
		return connect.Retriable(fmt.Errorf("committing to %s: %w: %s", t.name, ErrUnknownOutcome, err.Error()))
	}
	return fmt.Errorf("committing to %s: %w", t.name, err)
}

func (t *Table) commit(ctx context.Context, change *Change) error {
	pause := backoff.Backoff{Min: 20 * time.Millisecond, Max: 2 * time.Second}
	var failure error
	for attempts := 0; ; attempts++ {
		if failure != nil || len(change.sent) > 0 {
			done, err := t.settle(ctx, change)
			if done || err != nil {
				return err
			}
		}
		if attempts == commitAttempts {
			return connect.Retriable(failure)
		}
		base := t.Metadata()
		sent, err := t.try(ctx, change, base)
		switch {
		case err == nil:
			return nil
		case sent && (errors.Is(err, ErrConflict) || errors.Is(err, ErrUnknownOutcome)):
		case !sent && errors.Is(err, ErrNoSuchFile) && attempts == 0: // Another writer may have expired the snapshot that we build on.
		default:
			return err
		}
		failure = err
		if attempts > 0 {
			_ = pause.Wait(ctx) // The next request reports an ended context.
		}
	}
}

// try makes one attempt, and reports whether it got as far as the catalog.
func (t *Table) try(ctx context.Context, change *Change, m *Metadata) (sent bool, _ error) {
	w := &snapshotWriter{table: t, snapshot: newSnapshot(m, change.snapshotID, t.now())}
	requirements, updates, err := t.prepare(ctx, change, m, w)
	if err != nil {
		t.discard(ctx, w.written)
		return false, err
	}
	err = t.send(ctx, requirements, updates)
	refused := errors.Is(err, ErrConflict)
	if err == nil || refused || errors.Is(err, ErrUnknownOutcome) || ctx.Err() != nil {
		change.sent = append(change.sent, attempt{sequenceNumber: w.snapshot.SequenceNumber, files: w.written, refused: refused})
	}
	return true, err
}

func newSnapshot(m *Metadata, id int64, now time.Time) *Snapshot {
	snapshot := &Snapshot{ID: id, SequenceNumber: m.LastSequenceNumber + 1, Millis: now.UnixMilli()}
	if parent := m.Head(); parent != nil {
		snapshot.ParentID, snapshot.Millis = &parent.ID, max(snapshot.Millis, parent.Millis+1)
	}
	return snapshot
}

// prepare checks the change against m, writes its manifests, and returns the request.
func (t *Table) prepare(ctx context.Context, change *Change, m *Metadata, w *snapshotWriter) ([]Requirement, []Update, error) {
	if m.Properties["encryption.key-id"] != "" {
		return nil, nil, errors.New("the table has the property encryption.key-id, and Millrace cannot encrypt its files: use another table")
	}
	if change.Check != nil {
		err := change.Check(m)
		if err != nil {
			return nil, nil, err
		}
	}
	err := change.checkAdded(m, time.UnixMilli(w.snapshot.Millis))
	if err != nil {
		return nil, nil, err
	}
	requirements, updates, err := change.schemaUpdates(m)
	if err != nil {
		return nil, nil, err
	}
	w.metadata, err = Apply(m, nil, updates, t.now())
	if err != nil {
		return nil, nil, err
	}
	var removed removal
	if change.touchesFiles() {
		current, err := t.files.load(ctx, t.IO(), m, m.Head())
		if err != nil {
			return nil, nil, err
		}
		removed, err = change.planRemoval(current)
		if err != nil {
			return nil, nil, err
		}
	}
	parent, err := t.files.manifestList(ctx, t.IO(), m.Head())
	if err != nil {
		return nil, nil, err
	}
	w.snapshot.SchemaID, w.snapshot.Summary = &w.metadata.CurrentSchemaID, NewSummary(summarize(change, removed, m.Head()))
	err = w.write(ctx, parent, change.Add, removed)
	if err != nil {
		return nil, nil, err
	}
	requirements = append(requirements, refUnchanged(m, MainBranch), Requirement{Type: AssertCurrentSchemaID, CurrentSchemaID: &m.CurrentSchemaID})
	return requirements, append(updates, change.snapshotUpdates(m, w.snapshot)...), nil
}

// settle loads the table, and finds out what became of the change's attempts.
func (t *Table) settle(ctx context.Context, change *Change) (done bool, _ error) {
	err := t.refresh(ctx)
	if err != nil {
		return false, err
	}
	m := t.Metadata()
	if tookEffect(m, change.snapshotID) {
		return true, nil
	}
	var open []attempt
	for _, a := range change.sent {
		switch {
		case slices.ContainsFunc(m.Snapshots, func(s *Snapshot) bool { return s.SequenceNumber == a.sequenceNumber }):
			t.discard(ctx, a.files) // Another snapshot has its sequence number, so it never can take effect.
		case a.refused:
		case m.LastSequenceNumber < a.sequenceNumber:
			open = append(open, a) // It may still arrive. The next attempt has the same number, so only one of them can succeed.
		default:
			return false, errors.New("the snapshots of that time have expired")
		}
	}
	change.sent = open
	return false, nil
}

func tookEffect(m *Metadata, snapshotID int64) bool {
	return slices.ContainsFunc(m.Snapshots, func(s *Snapshot) bool {
		return s.ID == snapshotID || s.ParentID != nil && *s.ParentID == snapshotID
	})
}

// discard deletes files that no snapshot can have. Those that it cannot delete are left to the removal of orphans.
func (t *Table) discard(ctx context.Context, locations []string) {
	for _, location := range locations {
		_ = t.IO().Delete(ctx, location)
	}
}
