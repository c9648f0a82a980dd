package sink

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// resumption is the decision on where a sink goes on reading a partition. Nothing in this file does I/O.
type resumption struct {
	claim    connect.Claim
	position kafka.Position
	// progress is what to remember from here on.
	progress state.Progress
	// gap is what the sink has missed, or nil.
	gap *state.Gap
	// startsLate means that the sink has no earlier offset, and begins after the first record that the partition ever had.
	startsLate bool
	// rewritten means that offsets which the sink has passed have come to name other records.
	rewritten bool
	// replacesCommit means that the group's commit must be set to the start, or the next task would find the same gap.
	replacesCommit bool
}

// resume goes on from the group's commit. now is what Kafka says, and remembered is from the status topic.
func resume(now kafka.PartitionState, remembered state.Progress) (resumption, error) {
	r, err := findStart(now, remembered)
	if err != nil {
		return r, err
	}
	if r.rewritten {
		r.replacesCommit = true
		r.claim.Committed = connect.Commit{Offset: r.claim.Start}
	}
	r.complete(now, remembered)
	return r, nil
}

// keepDeletion turns an operator's deletion of the group's offset into a commit of the start. Otherwise
// a sink that keeps checkpoints would go back to them, if its task died before it had committed anything.
func (r *resumption) keepDeletion(remembered state.Progress) {
	if remembered.SetByOperator && r.claim.Committed.Offset == connect.NoOffset {
		r.replacesCommit = true
		r.claim.Committed = connect.Commit{Offset: r.claim.Start}
	}
}

// resumeAtCheckpoint goes on from a position that the sink has stored. That is checked as a commit would be.
func resumeAtCheckpoint(checkpoint kafka.Position, now kafka.PartitionState, remembered state.Progress) (resumption, error) {
	asCommitted := now
	asCommitted.Committed = connect.Commit{Offset: checkpoint.Offset}
	asCommitted.CommitEpoch = checkpoint.Epoch
	asRemembered := remembered
	asRemembered.Offset = checkpoint.Offset
	if checkpoint.TopicID != "" {
		asRemembered.TopicID = checkpoint.TopicID
	}
	// An offset that names no log refers to today's, as an operator's does.
	asRemembered.SetByOperator = checkpoint.TopicID == "" && checkpoint.Offset <= now.End
	r, err := findStart(asCommitted, asRemembered)
	if err != nil {
		return r, err
	}
	r.claim.Committed = now.Committed
	r.startsLate = r.startsLate && remembered.Offset == connect.NoOffset
	// Only the sink can replace its checkpoint. Until it does, each claim finds the same loss, which must count once.
	var lost string
	if r.rewritten {
		lost = fmt.Sprintf("%s:%d:%d", checkpoint.TopicID, checkpoint.Epoch, checkpoint.Offset)
		if lost == remembered.LostCheckpoint && now.TopicID == remembered.TopicID {
			r.rewritten = false
			r.gap = nil
		}
	}
	r.complete(now, remembered)
	r.progress.LostCheckpoint = lost
	return r, nil
}

// epochOfCommit returns the leader epoch of the group's commit. The status topic may know it where the commit does not say.
func epochOfCommit(now kafka.PartitionState, remembered state.Progress) int32 {
	if now.CommitEpoch == kafka.NoEpoch && now.Committed.Offset != connect.NoOffset && now.Committed.Offset == remembered.Offset {
		return remembered.Epoch
	}
	return now.CommitEpoch
}

// findStart fills in the start, and what is missed before it.
func findStart(now kafka.PartitionState, remembered state.Progress) (resumption, error) {
	var (
		committed   = now.Committed.Offset
		hasID       = now.TopicID != ""
		sameTopic   = hasID && now.TopicID == remembered.TopicID
		otherTopic  = hasID && remembered.TopicID != "" && !sameTopic
		formerTopic = hasID && now.TopicID == remembered.FormerTopicID
		// Within one topic, the leader epoch never falls.
		epochFell = now.LeaderEpoch != kafka.NoEpoch && now.CommitEpoch > now.LeaderEpoch
		// Kafka deletes a group's offsets with the topic.
		startedOver = committed == connect.NoOffset && remembered.Offset > now.End
		// An operator means an offset in the topic as it is today.
		byOperator = remembered.SetByOperator && now.CommitEpoch == kafka.NoEpoch
	)
	if sameTopic && epochFell || formerTopic {
		return resumption{}, connect.Retriable(fmt.Errorf("a broker describes %s as it was before the sink's last commit; "+
			"if this lasts, check that every broker reaches the controller", now))
	}
	r := resumption{claim: connect.Claim{TopicPartition: now.TopicPartition, Committed: now.Committed, Start: committed, Oldest: now.Oldest, End: now.End}}
	gapOf := func(cause state.GapCause, first, last int64) *state.Gap {
		return &state.Gap{Topic: now.Topic, Partition: now.Partition, Rewrites: remembered.Rewrites, Cause: cause, First: first, Last: last}
	}
	switch {
	case otherTopic || epochFell || startedOver:
		reached := max(remembered.Offset, 0)
		r.gap = gapOf(state.GapRecreation, reached, reached)
		if !byOperator {
			r.claim.Start = connect.NoOffset
		}
	case now.EpochEnd != connect.NoOffset && now.EpochEnd < committed:
		r.gap = gapOf(state.GapTruncation, now.EpochEnd, committed-1)
		r.claim.Start = max(now.EpochEnd, now.Oldest)
	case committed > now.End && !byOperator: // no epoch tells where it was truncated
		r.gap = gapOf(state.GapTruncation, now.End, committed-1)
	case now.EpochEnd != connect.NoOffset && now.CommitEpoch != kafka.NoEpoch:
		r.claim.Unseen = max(now.End-now.EpochEnd, 0)
	}
	r.rewritten = r.gap != nil
	if r.claim.Start < now.Oldest || r.claim.Start > now.End {
		r.claim.Start = now.Reset
		if now.Reset == connect.NoOffset {
			return r, fmt.Errorf("the sink has no usable offset within %d..%d of %s and auto.offset.reset is none; "+
				"set an offset, or set consumer.override.auto.offset.reset", now.Oldest, now.End, now)
		}
	}
	cause, reached := state.GapRetention, committed
	if committed == connect.NoOffset {
		cause, reached = state.GapExpiry, remembered.Offset
	}
	if !r.rewritten && reached != connect.NoOffset && reached < r.claim.Start {
		r.gap = gapOf(cause, reached, r.claim.Start-1)
	}
	r.startsLate = !r.rewritten && reached == connect.NoOffset && r.claim.Start > 0
	r.claim.Gap = r.gap != nil
	return r, nil
}

// complete fills in what follows from the start: the position, the progress to store and the log's id.
func (r *resumption) complete(now kafka.PartitionState, remembered state.Progress) {
	r.position = kafka.Position{Offset: r.claim.Start, Epoch: now.LeaderEpoch, TopicID: now.TopicID}
	r.progress = remembered
	r.progress.Offset = r.claim.Start
	r.progress.Epoch = now.LeaderEpoch
	r.progress.SetByOperator = false
	if now.TopicID != "" && now.TopicID != remembered.TopicID {
		r.progress.TopicID = now.TopicID
		r.progress.FormerTopicID = remembered.TopicID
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
