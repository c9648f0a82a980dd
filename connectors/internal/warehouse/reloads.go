package warehouse

import (
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// reloadTracker works out, for each table of one source, whether the sink has passed the rows of its last reload. It does no I/O.
type reloadTracker struct {
	pending map[connect.TableName]*pendingReload
	// passed holds the order of each table's last reload that the sink has passed. The map is replaced, never changed.
	passed map[connect.TableName]string
}

type pendingReload struct {
	order, topic string
	// ends are the ends of the topic's partitions at a time after the reload, or nil if they are not known yet.
	ends map[int32]int64
}

// follow notes the reloads that are new, and returns the topics of all that the sink has not passed.
func (t *reloadTracker) follow(shards []*shard, gaps *connect.Gaps) (topics []string) {
	previous := t.pending
	t.pending = map[connect.TableName]*pendingReload{}
	for _, s := range shards {
		name := s.id.Name()
		recorded := gaps.Of(name)
		if s.alone == nil || recorded.Reloaded.Order <= recorded.Emptied.Order || recorded.Reloaded.Order == t.passed[name] {
			continue
		}
		reload := previous[name]
		if reload == nil || reload.order != recorded.Reloaded.Order || reload.topic != s.topic() {
			reload = &pendingReload{order: recorded.Reloaded.Order, topic: s.topic()}
		}
		t.pending[name] = reload
		topics = append(topics, reload.topic)
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// observe takes the progress in those topics, which must have been read after the gaps.
func (t *reloadTracker) observe(progress map[connect.TopicPartition]table.Progress) {
	byTopic := map[string]map[int32]table.Progress{}
	for tp, p := range progress {
		if byTopic[tp.Topic] == nil {
			byTopic[tp.Topic] = map[int32]table.Progress{}
		}
		byTopic[tp.Topic][tp.Partition] = p
	}
	passed := map[connect.TableName]string{}
	for name, reload := range t.pending {
		if reload.advance(byTopic[reload.topic]) {
			passed[name] = reload.order
		}
	}
	if len(passed) > 0 {
		all := make(map[connect.TableName]string, len(t.passed)+len(passed))
		maps.Copy(all, t.passed)
		maps.Copy(all, passed)
		t.passed = all
	}
}

// advance reports whether the sink has passed the reload's rows.
func (r *pendingReload) advance(now map[int32]table.Progress) bool {
	if r.ends == nil || r.hasShrunk(now) {
		r.ends = make(map[int32]int64, len(now))
		for partition, p := range now {
			r.ends[partition] = p.End
		}
	}
	for partition, end := range r.ends {
		if now[partition].Settled < end {
			return false
		}
	}
	return true
}

// hasShrunk reports whether the topic was truncated or created again, so that the sink might never reach the ends.
func (r *pendingReload) hasShrunk(now map[int32]table.Progress) bool {
	for partition, end := range r.ends {
		if p, exists := now[partition]; !exists || p.End < end {
			return true
		}
	}
	return false
}
