package mysql

import (
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// startFacts is what start-up has learned about the stored offset, the binlog and the schema
// history. A fact is gathered only where it matters, as the methods below say.
type startFacts struct {
	connector    string
	snapshot     config.Snapshot
	historyTopic string

	hasOffset bool
	// inResumableSnapshot means that the offset holds tables of an initial snapshot that are yet to be read in chunks.
	inResumableSnapshot bool
	// stored, watermark and undecidedXA are read from the offset, if usesOffset.
	stored      position.Stored
	watermark   int64
	undecidedXA string

	// start is where the offset lies in the binlog, if seeksOffset. With readsFromOldest, it is the start of the binlog.
	start resume.Start
	// unavailable says why the binlog does not hold all that follows the offset.
	unavailable error

	// history is what the schema history holds for start, if foundOffset.
	history history.Recovery
	// changedByLostDDL lists the tables whose columns were changed before start by DDL that is
	// neither in the history nor in the binlog, if mayHaveSkippedDDL.
	changedByLostDDL []tabledef.TableID
}

func (f *startFacts) usesOffset() bool {
	return f.hasOffset && (f.snapshot.Mode != config.Always || f.inResumableSnapshot)
}

func (f *startFacts) readsFromOldest() bool {
	return !f.usesOffset() && f.snapshot.Mode == config.Never
}

func (f *startFacts) seeksOffset() bool { return f.usesOffset() && !f.snapshot.SkipsBinlog }

func (f *startFacts) foundOffset() bool { return f.seeksOffset() && f.unavailable == nil }

// repeatsSnapshot reports whether the offset is that of a snapshot which was interrupted and must be taken again.
func (f *startFacts) repeatsSnapshot() bool {
	return f.stored.InSnapshot && f.snapshot.Mode != config.Never
}

func (f *startFacts) historyIsUsable() bool { return f.history.Applied > 0 && !f.history.Truncated }

// mayHaveSkippedDDL reports whether someone may have moved the offset past DDL that the history lacks.
func (f *startFacts) mayHaveSkippedDDL() bool {
	return f.foundOffset() && !f.stored.Untouched() && !f.repeatsSnapshot() && f.historyIsUsable()
}

// firstStep is what a task does before it streams.
type firstStep uint8

const (
	// noFirstStep streams from the plan's start at once.
	noFirstStep firstStep = iota
	// takeSnapshot takes a snapshot, and streams from its position.
	takeSnapshot
	// repeatSnapshot is takeSnapshot after an interrupted one, which began at the plan's start.
	// The changes in between are emitted first, since they may delete rows that were delivered.
	repeatSnapshot
	// rebuildHistory stores the server's current definitions as those at the plan's start.
	rebuildHistory
)

// plan says how a task starts.
type plan struct {
	first firstStep
	// start has no meaning with takeSnapshot, or if the task does not stream.
	start      resume.Start
	continuity capture.Continuity
	// watermark is in epoch milliseconds, or 0.
	watermark int64
	// undecidedXA is the offset's [position.KeyXA], if the task goes on from there.
	undecidedXA string
	// resumesTransaction means that the offset lies inside a transaction.
	resumesTransaction bool
	// gap, if its message is set, warns that changes will be missing.
	gap gapWarning
}

type gapWarning struct {
	message string
	// details are slog's pairs.
	details []any
}

// decide chooses how a task starts, or says why it cannot. It does no I/O.
func decide(f startFacts) (plan, error) {
	switch {
	case f.readsFromOldest():
		return plan{start: f.start}, nil
	case !f.usesOffset() && f.snapshot.Mode == config.Recovery:
		return plan{}, errors.New("snapshot.mode=recovery needs a stored offset, and there is none; use snapshot.mode=initial or no_data")
	case !f.usesOffset(), !f.seeksOffset() && f.repeatsSnapshot():
		return plan{first: takeSnapshot}, nil
	case !f.seeksOffset():
		return plan{}, nil // The snapshot is finished, and the task does not stream.
	case f.foundOffset():
		return decideFromOffset(f)
	case f.repeatsSnapshot() || f.snapshot.Renews:
		return plan{first: takeSnapshot, gap: gapWarning{
			message: "the binlog lacks what follows the offset, as after a purge, which calls for a new snapshot; rows deleted in between get no delete record, " +
				"so only a sink that names its sources drops them",
			details: []any{"cause", f.unavailable.Error()},
		}}, nil
	}
	return plan{}, remedy.NewSnapshot(fmt.Errorf("%w. To snapshot again, set snapshot.mode=when_needed, or run millrace reset %s", f.unavailable, f.connector))
}

// decideFromOffset handles an offset that the binlog holds. The schema history then decides.
func decideFromOffset(f startFacts) (plan, error) {
	p := plan{start: f.start, continuity: capture.ForeignOffset, resumesTransaction: f.start.Event > 0}
	if f.stored.Untouched() {
		p.continuity = capture.OwnOffset
		p.watermark, p.undecidedXA = f.watermark, f.undecidedXA
	}
	mode := f.snapshot.Mode
	historyIsLost := f.history.Records == 0 || f.history.Truncated
	switch {
	case f.repeatsSnapshot() && f.historyIsUsable():
		p.first = repeatSnapshot
	case f.repeatsSnapshot():
		p.first = takeSnapshot
		p.continuity, p.undecidedXA = capture.FreshStart, ""
		p.gap.message = "the schema history lacks the unfinished snapshot; rows deleted since then get no delete record"
	case f.historyIsUsable() && len(f.changedByLostDDL) == 0:
	case mode == config.Never && f.history.Applied == 0 && !f.history.Truncated: // The binlog alone defines the tables.
	case mode == config.Recovery, f.snapshot.Recovers && historyIsLost:
		p.first = rebuildHistory
	default:
		return plan{}, remedy.NewSnapshot(fmt.Errorf("%s. If no captured table has changed since that offset, set snapshot.mode=recovery to use today's definitions. "+
			"Otherwise run millrace reset %s to snapshot again", f.historyProblem(), f.connector))
	}
	return p, nil
}

// historyProblem says why the tables' definitions at the offset are unknown.
func (f *startFacts) historyProblem() string {
	topic, at := f.historyTopic, f.start.Position
	switch {
	case len(f.changedByLostDDL) > 0:
		return fmt.Sprintf("the columns of %v were changed before the offset %s, by DDL that is neither in the schema history "+
			"nor still in the binlog", f.changedByLostDDL, at)
	case f.history.Truncated:
		return fmt.Sprintf("the schema history topic %s has lost its first records, so the definitions at the offset %s are incomplete; "+
			"give the topic retention.ms=-1 and retention.bytes=-1", topic, at)
	case f.history.Records == 0:
		return fmt.Sprintf("the schema history topic %s holds no definitions for the offset %s; "+
			"it must never be deleted, compacted or expired", topic, at)
	}
	return fmt.Sprintf("the schema history topic %s begins after the offset %s, so the tables' definitions there are unknown; "+
		"move the offset to the first snapshot or later", topic, at)
}
