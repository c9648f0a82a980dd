package table

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// The sink's settings that a remedy names.
const (
	SourcesSetting  = "millrace.sources"
	MendSetting     = "millrace.mend"
	KeepRowsSetting = "millrace.keep.removed.rows"
)

// GapPolicy is what one sink does about its sources' gaps.
type GapPolicy struct {
	// Sink is the connector's name.
	Sink string
	// Mends means that the sink asks its sources to reload stale tables.
	Mends bool
	// IsMirror chooses the settings that a remedy names.
	IsMirror bool
	// KeepRemovedRows matches the tables, as database.table, that get no floor.
	KeepRemovedRows javaregex.List
}

// KeepsRemovedRows reports whether a table gets no floor. A regex that times out counts as a match, which hides no row.
func (p *GapPolicy) KeepsRemovedRows(name connect.TableName) bool {
	matches, err := p.KeepRemovedRows.Match(name.String())
	return matches || err != nil
}

// ShardTraits is what [GapPolicy.Decide] needs to know of a shard. It changes only with a definition or a config.
type ShardTraits struct {
	Dropped, KeepsRemovedRows bool
	// ReadsLand means that the rows of a snapshot or a reload land in the shard's table.
	ReadsLand bool
	// HasOrder means that the rows hold source.order.
	HasOrder bool
	// Comparable means that the rows say which shard they are from, and where in its log. A floor needs both.
	Comparable bool
}

// ShardGaps is the state of a shard's gaps, as one sink sees it.
type ShardGaps struct {
	Recorded connect.TableGaps
	// LogReplaced is that of [connect.Gaps].
	LogReplaced bool
	// Stored is the floor that the sink has stored before, which was safe then and so is still.
	Stored connect.Floor
	// ReloadLanded means that the sink has passed all rows of Recorded.Reloaded, and that
	// Recorded was read after the sink had reported any loss among them.
	ReloadLanded bool
}

// GapDecision is what follows from a shard's gaps.
type GapDecision struct {
	// Floor hides no live row.
	Floor connect.Floor
	// AwaitsReload means that Floor will rise once the last reload's rows have landed.
	AwaitsReload bool
	// NeedsMend means that the sink is to ask the source for a reload.
	NeedsMend bool
	// Suspicion is zero if the landed rows above Floor can be trusted.
	Suspicion Suspicion
}

// Suspicion says why a shard's rows may differ from MySQL's.
type Suspicion struct {
	Kind SuspicionKind `json:"kind"`
	// Cause also says what happens next, or what to do.
	Cause string `json:"cause"`
}

// SuspicionKind tells who has to act.
type SuspicionKind string

// The kinds of [Suspicion].
const (
	// Mending means that the source is to reload the table.
	Mending SuspicionKind = "mending"
	// Landing means that a reload's rows, or a floor, are on their way to the bucket.
	Landing SuspicionKind = "landing"
	// Refused means that the source will not reload the table.
	Refused SuspicionKind = "refused"
	// Blocked means that the table stays as it is until someone changes a setting, or reloads it.
	Blocked SuspicionKind = "blocked"
)

// Suspect is a shard whose landed rows may differ from MySQL's.
type Suspect struct {
	// Table is the name of the [Table].
	Table     string
	Shard     ShardID
	Suspicion Suspicion
}

func (s Suspect) String() string {
	return fmt.Sprintf("%s (%s): %s", s.Table, s.Shard, s.Suspicion.Cause)
}

// Decide returns a shard's floor, whether it needs a mend, and why it is suspect.
func (p *GapPolicy) Decide(shard ShardTraits, state ShardGaps) (d GapDecision) {
	recorded := state.Recorded
	// A dropped table cannot be reloaded, so nothing could end a suspicion of it.
	var gap *connect.Gap
	if !shard.Dropped {
		gap = p.firstGap(shard, recorded.Stale)
	}
	d.NeedsMend = gap != nil && p.Mends && shard.ReadsLand && !recorded.MendRequested && recorded.MendRefused == ""

	floor := HigherFloor(state.Stored, recorded.Emptied)
	reloadMissing := recorded.Reloaded.Order > floor.Order
	// If the reload's rows are not all there, the older rows below it may be the only copies.
	reloadIsWhole := shard.ReadsLand && !p.HasOpenLoss(recorded)
	if reloadMissing && reloadIsWhole && state.ReloadLanded {
		floor, reloadMissing = recorded.Reloaded, false
	}
	if state.LogReplaced {
		floor.File, floor.Pos = "", 0
	}
	if shard.Comparable && !shard.KeepsRemovedRows {
		d.Floor = floor
		d.AwaitsReload = reloadMissing && reloadIsWhole
	}

	switch {
	case shard.Dropped:
	case state.LogReplaced && !shard.HasOrder:
		d.Suspicion = Suspicion{Blocked, "its source has gone on in another binlog, so files and positions do not tell which row is the later; " +
			"set millrace.source.order=true on the source, add source.order to add.fields, and reload the table"}
	case (gap != nil || reloadMissing) && !shard.ReadsLand:
		d.Suspicion = Suspicion{Blocked, "a transform drops the rows of snapshots, so the table cannot be loaded whole; let records with op=r pass, and reload the table"}
	case gap != nil:
		d.Suspicion = p.suspicionOf(gap, recorded)
	case reloadMissing && p.IsMirror:
		d.Suspicion = Suspicion{Landing, "the rows of its last snapshot or reload have not all been committed yet"}
	case reloadMissing:
		d.Suspicion = Suspicion{Landing, "the rows of its last snapshot or reload have not all landed yet; rotate.schedule.interval.ms bounds the wait"}
	}
	return d
}

// HasOpenLoss reports whether the sink has missed records of a table that no reload has sent again.
func (p *GapPolicy) HasOpenLoss(recorded connect.TableGaps) bool {
	return slices.ContainsFunc(recorded.Stale, func(gap connect.Gap) bool { return gap.Sink == p.Sink })
}

// firstGap returns the oldest gap that concerns the sink, or nil.
func (p *GapPolicy) firstGap(shard ShardTraits, stale []connect.Gap) *connect.Gap {
	for i := range stale {
		gap := &stale[i]
		ofOtherSink := gap.Sink != "" && gap.Sink != p.Sink
		if !ofOtherSink && (!gap.OnlyRemovesRows || !shard.KeepsRemovedRows) {
			return gap
		}
	}
	return nil
}

func (p *GapPolicy) suspicionOf(gap *connect.Gap, recorded connect.TableGaps) Suspicion {
	switch {
	case recorded.MendRefused != "":
		return Suspicion{Refused, gap.Cause + "; the source will not reload it: " + recorded.MendRefused}
	case p.Mends || recorded.MendRequested:
		return Suspicion{Mending, gap.Cause + "; the source is to reload it"}
	case p.IsMirror:
		return Suspicion{Blocked, gap.Cause + "; reload the table, or have the sink do that with " + MendSetting + "=true"}
	}
	return Suspicion{Blocked, gap.Cause + "; reload the table, or have the sink do that with " + SourcesSetting + " and " + MendSetting + "=true"}
}
