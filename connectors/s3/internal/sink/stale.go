package sink

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
)

// staleFinder carries out millrace.replay.replace when partitions are opened.
type staleFinder struct{ *resources }

// find gives each partition the old objects that its segments are to replace.
func (f staleFinder) find(ctx context.Context, assignments []*assignment) error {
	var replacing, moved []*assignment
	for _, a := range assignments {
		switch {
		case !f.config.replace:
			a.tracker.SetStale(segment.Range{})
		case a.tracker.Moved():
			replacing = append(replacing, a)
			moved = append(moved, a)
		case a.tracker.Stale() != segment.Range{}:
			replacing = append(replacing, a)
		}
	}
	if len(replacing) == 0 {
		return nil
	}
	objects, err := f.listObjects(ctx, replacing)
	if err != nil {
		return err
	}
	for _, a := range replacing {
		objects[a.TopicPartition], err = f.fromSameLog(ctx, a.Claim, objects[a.TopicPartition])
		if err != nil {
			return err
		}
	}
	if err := f.planReplacing(ctx, moved, objects); err != nil {
		return err
	}
	for _, a := range replacing {
		stale := a.tracker.Stale()
		_, a.stale = replace.Split(objects[a.TopicPartition], stale.From)
		a.stale, _ = replace.Split(a.stale, stale.Until)
	}
	return nil
}

// listObjects goes through all of topics.dir, since transforms may have put a
// partition's objects under any topic.
func (f staleFinder) listObjects(ctx context.Context, assignments []*assignment) (map[connect.TopicPartition][]replace.Object, error) {
	names := &f.config.Partition.Names
	objects := map[connect.TopicPartition][]replace.Object{}
	for _, a := range assignments {
		objects[a.TopicPartition] = nil
	}
	err := f.store.List(ctx, names.Prefix(), func(key string) {
		if tp, start, ok := names.Origin(key); ok {
			if found, wanted := objects[tp]; wanted {
				objects[tp] = append(found, replace.Object{Key: key, Start: start})
			}
		}
	})
	for _, found := range objects {
		replace.Sort(found)
	}
	return objects, err
}

// fromSameLog leaves out the objects whose offsets stand for other records in Kafka. That takes a request for each
// object, so it looks only if the offsets were reused, or if the group has none, as after a topic is deleted.
func (f staleFinder) fromSameLog(ctx context.Context, claim connect.Claim, objects []replace.Object) ([]replace.Object, error) {
	uncommitted := claim.Committed.Offset == connect.NoOffset
	if !claim.Reused && !uncommitted {
		return objects, nil
	}
	var fromOtherLog sync.Map
	err := forEach(ctx, objects, func(ctx context.Context, o replace.Object) error {
		text, err := f.store.Metadata(ctx, o.Key)
		metadata, _ := segment.ParseObjectMetadata(text)
		switch {
		case err != nil:
			return err
		case !metadata.SameLog(claim):
			fromOtherLog.Store(o, true)
		case metadata.LogID == "":
			return withRewind(fmt.Errorf("%s does not say which topic of that name it came from, and the sink has no offset for %s, as after a topic is deleted. "+
				"If the topic still has the object's records, run millrace rewind %s --to %s:%d:%d. "+
				"Otherwise set %s=false", o.Key, claim, f.env.Connector, claim.Topic, claim.Partition, claim.Start, replace.Setting), claim.TopicPartition, claim.Start)
		}
		return nil
	})
	return slices.DeleteFunc(objects, func(o replace.Object) bool {
		_, found := fromOtherLog.Load(o)
		return found
	}), err
}

// planReplacing commits where each moved partition starts, and what is stale from
// there. If that is not where reading was to start, it returns ErrPartitionsLost,
// so that the worker claims the partitions again.
func (f staleFinder) planReplacing(ctx context.Context, moved []*assignment, objects map[connect.TopicPartition][]replace.Object) error {
	var shifted atomic.Int64
	err := forEach(ctx, moved, func(ctx context.Context, a *assignment) error {
		start, err := f.planPartition(ctx, a, objects[a.TopicPartition])
		if start != a.Start {
			shifted.Add(1)
		}
		return err
	})
	if err == nil && shifted.Load() > 0 {
		return fmt.Errorf("%w: %d partitions now start at the edge of their old objects", connect.ErrPartitionsLost, shifted.Load())
	}
	return err
}

func (f staleFinder) planPartition(ctx context.Context, a *assignment, objects []replace.Object) (start int64, _ error) {
	plan, err := replace.Choose(a.Claim, objects, func(key string) (string, error) { return f.store.Metadata(ctx, key) })
	if err != nil {
		return 0, err
	}
	log := f.env.Logger.With("partition", a.String(), "start", plan.Start)
	if plan.Start != a.Start {
		log.Info("The offset lay within old objects, and moves to their edge", "offset", a.Start)
	}
	if plan.Unknown != "" {
		log.Warn("An object from another sink stays, and any of its records from the start on land twice", "key", plan.Unknown)
	}
	var stale segment.Range
	if _, rest := replace.Split(objects, plan.Start); len(rest) > 0 {
		stale = segment.Range{From: plan.Start, Until: rest[len(rest)-1].Start + 1}
	}
	a.tracker.SetStale(stale)
	return plan.Start, f.commits.commit(ctx, a.TopicPartition, segment.IdleCommit(plan.Start, stale))
}
