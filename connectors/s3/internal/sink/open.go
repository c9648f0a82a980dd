package sink

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
)

// cleanupTimeout keeps a slow store from holding up a rebalance while abandoned uploads are aborted.
const cleanupTimeout = 30 * time.Second

// assignment is a partition that the task has been given, with what its writer starts from.
type assignment struct {
	connect.Claim
	tracker *segment.Tracker[[]*object]
	stale   []replace.Object
}

// Open implements [connect.SinkTask].
func (t *Task) Open(ctx context.Context, claims []connect.Claim) error {
	assignments := make([]*assignment, len(claims))
	for i, claim := range claims {
		if t.writers[claim.TopicPartition] != nil {
			return fmt.Errorf("%w: %s was handed over twice", connect.ErrPartitionsLost, claim.TopicPartition)
		}
		tracker, err := segment.Resume[[]*object](claim)
		if err != nil {
			return t.cannotReplay(claim.TopicPartition, claim.Committed.Offset, err)
		}
		assignments[i] = &assignment{Claim: claim, tracker: tracker}
	}
	if err := (staleFinder{t.resources}).find(ctx, assignments); err != nil {
		return err
	}
	t.abortAbandonedUploads(ctx, claims)
	for _, a := range assignments {
		t.reportStart(a)
		t.writers[a.TopicPartition] = startWriter(ctx, t.resources, t.encoder, a)
	}
	return nil
}

func (t *Task) reportStart(a *assignment) {
	log := t.env.Logger.With("partition", a.String())
	committed := a.Committed.Offset
	if committed != connect.NoOffset && a.Start < committed {
		log.Warn("Reading starts before the committed offset, so objects may be overwritten", "committed", committed, "start", a.Start)
	}
	if replay := a.tracker.Replay(); replay != nil {
		log.Info("Replaying a pending segment", "first", replay.Start, "last", replay.End-1)
		t.metrics.replays.Add(1)
	}
	if len(a.stale) > 0 {
		log.Info("Replacing old objects as their records land again", "objects", len(a.stale), "first", a.stale[0].Key)
	}
}

// abortAbandonedUploads aborts what former owners of the partitions left unfinished. If this task
// has itself lost a partition by now, it may abort an upload of the new owner, who then only has to start over.
func (t *Task) abortAbandonedUploads(ctx context.Context, claims []connect.Claim) {
	names := &t.config.Partition.Names
	if len(claims) == 0 || t.cleanupRefused || !names.HasDirectories() {
		return
	}
	claimed := map[connect.TopicPartition]bool{}
	for _, claim := range claims {
		claimed[claim.TopicPartition] = true
	}
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	var abandoned []objectstore.Upload
	err := t.store.Unfinished(ctx, func(key string, upload objectstore.Upload) {
		if tp, _, ok := names.Origin(key); ok && claimed[tp] {
			abandoned = append(abandoned, upload)
		}
	})
	if err == nil {
		err = forEach(ctx, abandoned, func(ctx context.Context, upload objectstore.Upload) error { return upload.Abort(ctx) })
	}
	if err != nil {
		t.cleanupRefused = !connect.IsRetriable(err)
		t.env.Logger.Warn("Uploads that a kill left unfinished stay in the bucket; a lifecycle rule can remove them", "error", err)
	} else if len(abandoned) > 0 {
		t.env.Logger.Info("Aborted uploads that were left unfinished", "count", len(abandoned))
	}
}
