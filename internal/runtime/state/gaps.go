package state

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// keyGap starts a key of the status topic. Java workers ignore keys that they do not know.
const keyGap = "millrace-gap-"

// GapCause is why a sink could not read some records.
type GapCause string

// The causes.
const (
	// GapRetention means that Kafka removed the records at the committed offset.
	GapRetention GapCause = "retention"
	// GapExpiry means that the group's offset was gone too, so the sink may have read some of the records.
	GapExpiry GapCause = "expiry"
	// GapTruncation means that an unclean leader election removed these offsets, which the sink had read, and any after them.
	GapTruncation GapCause = "truncation"
	// GapDeletion means that the topic was deleted while it had uncommitted records, from offset First on.
	GapDeletion GapCause = "deletion"
	// GapRecreation means that the topic was deleted and created again, and may have had such records.
	GapRecreation GapCause = "recreation"
)

// Gap is a run of offsets that a sink has passed without reading them.
type Gap struct {
	Topic     string   `json:"topic"`
	Partition int32    `json:"partition"`
	First     int64    `json:"first"`
	Last      int64    `json:"last"`
	Cause     GapCause `json:"cause"`
	// Rewrites is that of the partition's [Progress] before the gap.
	Rewrites int `json:"rewrites,omitempty"`
	// Task found the gap, at FoundMs.
	Task    int   `json:"task"`
	FoundMs int64 `json:"found_ms"`
	// An acknowledged gap is kept, since a sink that has committed nothing since would find it again.
	Acknowledged bool `json:"acknowledged"`
}

// TopicPartition returns the gap's partition.
func (g Gap) TopicPartition() connect.TopicPartition {
	return connect.TopicPartition{Topic: g.Topic, Partition: g.Partition}
}

// Offsets counts the offsets that were missed, or returns 1 if their number cannot be known.
func (g Gap) Offsets() int64 {
	if g.hasUnknownEnd() {
		return 1
	}
	return g.Last - g.First + 1
}

func (g Gap) hasUnknownEnd() bool { return g.Cause != GapRetention && g.Cause != GapExpiry }

func (g Gap) key(connector string) string {
	from := strconv.FormatInt(g.First, 10)
	if g.hasUnknownEnd() {
		from = string(g.Cause)
	}
	return fmt.Sprintf("%s%s:%d:%d:%s%s%s", keyGap, g.Topic, g.Partition, g.Rewrites, from, keyTopicConnector, connector)
}

// Gaps returns a connector's gaps that nobody has acknowledged, by partition and offset.
func (s *StatusStore) Gaps(connector string) []Gap {
	s.mu.Lock()
	gaps := slices.AppendSeq([]Gap{}, maps.Values(s.gaps[connector]))
	s.mu.Unlock()
	gaps = slices.DeleteFunc(gaps, func(g Gap) bool { return g.Acknowledged })
	slices.SortFunc(gaps, func(a, b Gap) int {
		return cmp.Or(a.TopicPartition().Compare(b.TopicPartition()), cmp.Compare(a.First, b.First))
	})
	return gaps
}

// PutGaps stores the parts of the gaps that are not known yet, and waits for Kafka.
func (s *StatusStore) PutGaps(ctx context.Context, connector string, gaps []Gap) error {
	return s.writeAndRead(ctx, s.gapMessages(connector, gaps)...)
}

func (s *StatusStore) gapMessages(connector string, gaps []Gap) (messages []*kafka.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.gaps[connector]
	// The sink has committed up to the start of each new gap, so it cannot find an earlier one again.
	passed := kafka.Offsets{}
	for _, gap := range gaps {
		passed[gap.TopicPartition()] = gap.First
		for !gap.hasUnknownEnd() && known[gap.key(connector)].Acknowledged {
			gap.First = max(known[gap.key(connector)].Last, gap.First) + 1
		}
		if stored, exists := known[gap.key(connector)]; gap.First <= gap.Last && (!exists || stored.Last < gap.Last) {
			messages = append(messages, s.message(gap.key(connector), gap))
		}
	}
	for key, stored := range known {
		if stored.Acknowledged && stored.Last < passed[stored.TopicPartition()] {
			messages = append(messages, s.message(key, nil))
		}
	}
	return messages
}

// AcknowledgeGaps records that an operator has seen a connector's gaps, and returns them.
func (s *StatusStore) AcknowledgeGaps(ctx context.Context, connector string) ([]Gap, error) {
	if err := s.ReadToEnd(ctx); err != nil {
		return nil, err
	}
	gaps := s.Gaps(connector)
	if err := s.writeAndRead(ctx, s.lossesOfDeleted(connector, gaps)...); err != nil {
		return nil, err
	}
	messages := make([]*kafka.Message, len(gaps))
	for i := range gaps {
		gaps[i].Acknowledged = true
		messages[i] = s.message(gaps[i].key(connector), gaps[i])
		if gaps[i].hasUnknownEnd() { // the sink cannot find it again
			messages[i].Value = nil
		}
	}
	return gaps, s.writeAndRead(ctx, messages...)
}
