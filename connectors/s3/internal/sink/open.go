package sink

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/cut"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
)

// sweepTimeout keeps a slow store from holding up a rebalance over housekeeping.
const sweepTimeout = 30 * time.Second

// opening is a partition that has no writer yet.
type opening struct {
	connect.Claim
	ledger *cut.Ledger[[]*object]
	stale  []replace.Object
}

// Open implements [connect.SinkTask].
func (t *Task) Open(ctx context.Context, claims []connect.Claim) error {
	openings := make([]*opening, len(claims))
	for i, claim := range claims {
		if t.writers[claim.TopicPartition] != nil {
			return fmt.Errorf("%w: %s was handed over twice", connect.ErrPartitionsLost, claim.TopicPartition)
		}
		ledger, err := cut.Resume[[]*object](claim)
		if err != nil {
			return t.cannotReplay(claim.TopicPartition, claim.Committed.Offset, err)
		}
		openings[i] = &opening{Claim: claim, ledger: ledger}
	}
	if err := t.findStale(ctx, openings); err != nil {
		return err
	}
	t.sweepUploads(ctx, claims)
	for _, o := range openings {
		t.reportStart(o)
		t.writers[o.TopicPartition] = t.newWriter(ctx, o)
	}
	return nil
}

func (t *Task) reportStart(o *opening) {
	log, committed := t.env.Logger.With("partition", o.String()), o.Committed.Offset
	if committed != connect.NoOffset && o.Start < committed {
		log.Warn("Reading starts before the committed offset, so objects may be overwritten", "committed", committed, "start", o.Start)
	}
	if replay := o.ledger.Replay(); replay != nil {
		log.Info("Replaying a pending cut", "first", replay.Start, "last", replay.End-1)
		t.metrics.replays.Add(1)
	}
	if len(o.stale) > 0 {
		log.Info("Replacing old objects as their records land again", "objects", len(o.stale), "first", o.stale[0].Key)
	}
}

// sweepUploads aborts what former owners of the partitions left unfinished. If
// this task is the former owner by now, the present one only has to start over.
func (t *Task) sweepUploads(ctx context.Context, claims []connect.Claim) {
	names := &t.config.Partition.Names
	if len(claims) == 0 || t.sweepRefused || !names.HasDirectories() {
		return
	}
	claimed := map[connect.TopicPartition]bool{}
	for _, claim := range claims {
		claimed[claim.TopicPartition] = true
	}
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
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
		t.sweepRefused = !connect.IsRetriable(err)
		t.env.Logger.Warn("Uploads that a kill left unfinished stay in the bucket; a lifecycle rule can remove them", "error", err)
	} else if len(abandoned) > 0 {
		t.env.Logger.Info("Aborted uploads that were left unfinished", "count", len(abandoned))
	}
}
