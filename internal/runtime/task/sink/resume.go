package sink

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// resumption is how a sink goes on with a partition.
type resumption struct {
	claim    connect.Claim
	position kafka.Position
	// progress is what to remember from here on.
	progress state.Progress
	// gap is what the sink has missed, or nil.
	gap *state.Gap
	// rewritten means that offsets which the sink has passed now name other records.
	rewritten bool
}

// resume decides where reading starts, from what Kafka says and the cluster remembers. It does no I/O.
func resume(now kafka.PartitionState, remembered state.Progress) (resumption, error) {
	sameTopic := now.TopicID != "" && now.TopicID == remembered.TopicID
	laterEpoch := now.LeaderEpoch != kafka.NoEpoch && now.CommitEpoch > now.LeaderEpoch
	if sameTopic && laterEpoch || now.TopicID != "" && now.TopicID == remembered.FormerTopicID {
		return resumption{}, connect.Retriable(fmt.Errorf("a broker describes %s as it was before the sink's last commit; "+
			"if this lasts, check that every broker reaches the controller", now))
	}
	committed := now.Committed.Offset
	// An operator's offset is taken as it is meant: for the topic of today.
	byOperator := remembered.Forgotten && now.CommitEpoch == kafka.NoEpoch
	r := resumption{claim: connect.Claim{TopicPartition: now.TopicPartition, Committed: now.Committed, Start: committed, Oldest: now.Oldest, End: now.End}}
	gap := state.Gap{Topic: now.Topic, Partition: now.Partition, Rewrites: remembered.Rewrites}
	switch {
	case laterEpoch || !sameTopic && now.TopicID != "" && remembered.TopicID != "" || committed == connect.NoOffset && remembered.Offset > now.End:
		gap.Cause, gap.First, gap.Last = state.GapRecreation, max(remembered.Offset, 0), max(remembered.Offset, 0)
		r.rewritten = true
		if !byOperator {
			r.claim.Start = connect.NoOffset
		}
	case now.EpochEnd != connect.NoOffset && now.EpochEnd < committed:
		gap.Cause, gap.First, gap.Last = state.GapTruncation, now.EpochEnd, committed-1
		r.rewritten, r.claim.Start = true, max(now.EpochEnd, now.Oldest)
	case committed > now.End && !byOperator: // with no epoch to tell where it was cut
		gap.Cause, gap.First, gap.Last = state.GapTruncation, now.End, committed-1
		r.rewritten = true
	case now.EpochEnd != connect.NoOffset && now.CommitEpoch != kafka.NoEpoch:
		r.claim.Unseen = max(now.End-now.EpochEnd, 0)
	}
	if r.claim.Start < now.Oldest || r.claim.Start > now.End {
		r.claim.Start = now.Reset
		if now.Reset == connect.NoOffset {
			return r, fmt.Errorf("the sink has no usable offset within %d..%d of %s and auto.offset.reset is none; "+
				"set an offset, or set consumer.override.auto.offset.reset", now.Oldest, now.End, now)
		}
	}
	if r.rewritten {
		r.gap, r.claim.Committed = &gap, connect.Commit{Offset: r.claim.Start}
	} else {
		r.gap = removed(gap, r.claim, remembered)
	}
	r.remember(now, remembered)
	return r, nil
}

// removed returns the offsets that a claim passes over, or nil.
func removed(gap state.Gap, claim connect.Claim, remembered state.Progress) *state.Gap {
	gap.Cause, gap.First, gap.Last = state.GapRetention, claim.Committed.Offset, claim.Start-1
	if gap.First == connect.NoOffset {
		gap.Cause, gap.First = state.GapExpiry, remembered.Offset
	}
	if gap.First == connect.NoOffset || gap.First > gap.Last {
		return nil
	}
	return &gap
}

func (r *resumption) remember(now kafka.PartitionState, remembered state.Progress) {
	r.position = kafka.Position{Offset: r.claim.Start, Epoch: now.LeaderEpoch, TopicID: now.TopicID}
	r.progress = remembered
	r.progress.Offset, r.progress.Epoch, r.progress.Forgotten = r.claim.Start, now.LeaderEpoch, false
	if now.TopicID != "" && now.TopicID != remembered.TopicID {
		r.progress.TopicID, r.progress.FormerTopicID = now.TopicID, remembered.TopicID
	}
	if r.rewritten {
		r.progress.Rewrites++
	}
	r.claim.Reused = r.progress.Rewrites > 0
	r.claim.LogID = r.progress.TopicID
	if r.claim.Reused {
		r.claim.LogID += fmt.Sprint(".", r.progress.Rewrites)
	}
}
