package task

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/state"
)

const (
	// progressInterval is how often a sink's offsets are copied to the status topic.
	progressInterval = 10 * time.Minute
	statusTimeout    = 30 * time.Second
)

// findGap returns the offsets that a claim passes over.
func findGap(claim connect.Claim, remembered state.Progress) (_ state.Gap, found bool) {
	gap := state.Gap{Topic: claim.Topic, Partition: claim.Partition, First: claim.Committed.Offset, Last: claim.Start - 1, Cause: state.GapRetention}
	if gap.First == connect.NoOffset {
		gap.First, gap.Cause = remembered.Offset, state.GapExpiry
	}
	return gap, gap.First != connect.NoOffset && gap.First <= gap.Last
}

// noteGaps returns once the gaps are stored, since the next commit erases the evidence.
func (s *sinkRun) noteGaps(claims []connect.Claim) error {
	ctx, cancel := context.WithTimeout(s.running, statusTimeout)
	defer cancel()
	statuses, connector := s.host.Stores.Statuses, s.job.ID.Connector
	if err := statuses.ReadToEnd(ctx); err != nil {
		return kafka.ForTask(err)
	}
	var gaps []state.Gap
	for _, claim := range claims {
		remembered, _ := statuses.Progress(connector, claim.TopicPartition)
		if gap, found := findGap(claim, remembered); found {
			gap.Task, gap.FoundMs = s.job.ID.Task, time.Now().UnixMilli()
			gaps = append(gaps, gap)
			s.logger.Error("records were removed from Kafka before the sink read them; the task's status says what to do",
				"partition", claim.String(), "first_missing", gap.First, "last_missing", gap.Last)
		}
	}
	if err := statuses.NoteGaps(ctx, connector, gaps); err != nil {
		return kafka.ForTask(fmt.Errorf("noting missed records in the status topic: %w", err))
	}
	return nil
}

// saveProgress only warns, since older progress merely makes a later gap look wider.
func (s *sinkRun) saveProgress() {
	ctx, cancel := context.WithTimeout(s.life, leaveTimeout)
	defer cancel()
	statuses, connector := s.host.Stores.Statuses, s.job.ID.Connector
	var all []state.Progress
	for tp, offset := range s.backlog.commits() {
		progress, _ := statuses.Progress(connector, tp)
		progress.Offset = offset
		all = append(all, progress)
	}
	if err := statuses.PutProgress(ctx, connector, all); err != nil && s.life.Err() == nil {
		s.logger.Warn("cannot note the sink's progress in the status topic", "error", err)
	}
}
