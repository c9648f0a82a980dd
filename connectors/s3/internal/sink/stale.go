package sink

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/cut"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
)

// findStale gives each partition the old objects that its cuts are to replace.
func (t *Task) findStale(ctx context.Context, openings []*opening) error {
	var replacing, moved []*opening
	for _, o := range openings {
		switch {
		case !t.config.replace:
			o.ledger.SetStale(cut.Span{})
		case o.ledger.Moved():
			replacing, moved = append(replacing, o), append(moved, o)
		case o.ledger.Stale() != cut.Span{}:
			replacing = append(replacing, o)
		}
	}
	if len(replacing) == 0 {
		return nil
	}
	objects, err := t.listObjects(ctx, replacing)
	if err != nil {
		return err
	}
	for _, o := range replacing {
		objects[o.TopicPartition], err = t.fromSameLog(ctx, o.Claim, objects[o.TopicPartition])
		if err != nil {
			return err
		}
	}
	if err := t.planReplacing(ctx, moved, objects); err != nil {
		return err
	}
	for _, o := range replacing {
		span := o.ledger.Stale()
		_, o.stale = replace.Split(objects[o.TopicPartition], span.From)
		o.stale, _ = replace.Split(o.stale, span.Until)
	}
	return nil
}

// listObjects goes through all of topics.dir, since transforms may have put a
// partition's objects under any topic.
func (t *Task) listObjects(ctx context.Context, openings []*opening) (map[connect.TopicPartition][]replace.Object, error) {
	names, objects := &t.config.Partition.Names, map[connect.TopicPartition][]replace.Object{}
	for _, o := range openings {
		objects[o.TopicPartition] = nil
	}
	err := t.store.List(ctx, names.Prefix(), func(key string) {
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

// fromSameLog leaves out the objects whose records Kafka no longer has at their offsets. It reads every
// note, so only where there may be such: Kafka drops a group's offset when the topic is deleted.
func (t *Task) fromSameLog(ctx context.Context, claim connect.Claim, objects []replace.Object) ([]replace.Object, error) {
	uncommitted := claim.Committed.Offset == connect.NoOffset
	if !claim.Reused && !uncommitted {
		return objects, nil
	}
	var foreign sync.Map
	err := forEach(ctx, objects, func(ctx context.Context, o replace.Object) error {
		text, err := t.store.Metadata(ctx, o.Key)
		switch note, _ := replace.ParseNote(text); {
		case err != nil:
			return err
		case !note.From(claim):
			foreign.Store(o, true)
		case note.LogID == "":
			return fmt.Errorf("%s does not say which topic of that name it came from, and the sink has no offset for %s, as after a topic is deleted. "+
				"If the topic still has the object's records, stop the connector, PATCH /connectors/%s/offsets with kafka_offset %d, and resume it. "+
				"Otherwise set %s=false", o.Key, claim, t.env.Connector, claim.Start, replace.Setting)
		}
		return nil
	})
	return slices.DeleteFunc(objects, func(o replace.Object) bool { _, is := foreign.Load(o); return is }), err
}

// planReplacing commits where each moved partition starts, and what is stale from
// there. If that is not where reading was to start, the partitions are claimed anew.
func (t *Task) planReplacing(ctx context.Context, moved []*opening, objects map[connect.TopicPartition][]replace.Object) error {
	var shifted atomic.Int64
	err := forEach(ctx, moved, func(ctx context.Context, o *opening) error {
		start, err := t.planPartition(ctx, o, objects[o.TopicPartition])
		if start != o.Start {
			shifted.Add(1)
		}
		return err
	})
	if err == nil && shifted.Load() > 0 {
		return fmt.Errorf("%w: %d partitions now start at the edge of their old objects", connect.ErrPartitionsLost, shifted.Load())
	}
	return err
}

func (t *Task) planPartition(ctx context.Context, o *opening, objects []replace.Object) (start int64, _ error) {
	plan, err := replace.Choose(o.Claim, objects, func(key string) (string, error) { return t.store.Metadata(ctx, key) })
	if err != nil {
		return 0, err
	}
	log := t.env.Logger.With("partition", o.String(), "start", plan.Start)
	if plan.Start != o.Start {
		log.Info("The offset lay within old objects, and moves to their edge", "offset", o.Start)
	}
	if plan.Unknown != "" {
		log.Warn("An object from another sink stays, and any of its records from the start on land twice", "key", plan.Unknown)
	}
	var stale cut.Span
	if _, rest := replace.Split(objects, plan.Start); len(rest) > 0 {
		stale = cut.Span{From: plan.Start, Until: rest[len(rest)-1].Start + 1}
	}
	o.ledger.SetStale(stale)
	return plan.Start, t.commits.commit(ctx, o.TopicPartition, cut.RestingCommit(plan.Start, stale))
}
