package gaps

import (
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// maxGapsOfAClass bounds the open gaps of a table that nobody mends.
const maxGapsOfAClass = 4

// tableState is what the records say of one table. Its methods leave the receiver unchanged, so that copies may share open.
type tableState struct {
	emptied, reloaded connect.Floor
	// reloadedSince is when the reload of that floor began, and reloadingSince when the latest did.
	reloadedSince, reloadingSince time.Time
	dropped                       bool
	// open lists the gaps that nothing has covered, oldest first.
	open      []openGap
	reload    Reload
	requested bool
	refused   string
}

type openGap struct {
	gap  connect.Gap
	kind Kind
	// order is empty for a gap that has no place in the binlog.
	order string
	// beforeReload means that the latest reload began after the gap was recorded.
	beforeReload bool
}

// sameClass reports whether two gaps concern the same readers, and whatever covers the later one covers the earlier too.
func (g openGap) sameClass(other openGap) bool {
	return g.kind == other.kind && (g.order == "") == (other.order == "") &&
		g.gap.OnlyRemovesRows == other.gap.OnlyRemovesRows && g.gap.Sink == other.gap.Sink
}

func (g openGap) isBelow(floor connect.Floor) bool { return g.order != "" && g.order < floor.Order }

// after returns the state after a record, and whether that differs.
func (s tableState) after(r *Record) (next tableState, changed bool) {
	switch r.Kind {
	case Emptied, Dropped:
		return s.afterEmptied(r)
	case Stale, Skipped, Lost:
		return s.afterGap(r)
	case ReloadBegan:
		s.reloadingSince = r.Recorded
		s.reload = Reload{Began: r.At, Intact: true}
		s.open = slices.Clone(s.open)
		for i := range s.open {
			s.open[i].beforeReload = true
		}
		return s, true
	case Reloaded:
		return s.afterReloaded(r)
	case MendRequested:
		changed = !s.requested && len(s.open) > 0
		s.requested = s.requested || changed
	case MendRefused:
		changed = s.refused != r.Cause && len(s.open) > 0
		if changed {
			s.refused = r.Cause
		}
	default:
	}
	return s, changed
}

func (s tableState) afterEmptied(r *Record) (tableState, bool) {
	if r.At.Order <= s.emptied.Order {
		return s, false
	}
	s.emptied = floorOf(r)
	// After a rewind, the table may be known to have rows above the record.
	isLatest := r.At.Order > s.reloaded.Order && !slices.ContainsFunc(s.open, func(g openGap) bool { return g.order > r.At.Order })
	s.dropped = r.Kind == Dropped && isLatest
	return s.without(func(g openGap) bool {
		if g.order == "" { // A dropped table cannot be reloaded, so its losses must end here.
			return isLatest && (g.kind != Lost || s.dropped)
		}
		return g.isBelow(s.emptied)
	}), true
}

func (s tableState) afterReloaded(r *Record) (tableState, bool) {
	if !s.isReloadingFrom(r.At) {
		return s, false
	}
	if r.At.Order > s.reloaded.Order {
		s.reloaded, s.reloadedSince = floorOf(r), s.reloadingSince
	}
	s.reload.Intact, s.requested, s.refused = false, false, ""
	s.dropped = s.dropped && r.At.Order < s.emptied.Order
	return s.without(func(g openGap) bool { return g.isBelow(s.reloaded) || g.order == "" && g.beforeReload }), true
}

func (s tableState) isReloadingFrom(at Place) bool {
	return s.reload.Intact && s.reload.Began.Order == at.Order
}

func (s tableState) afterGap(r *Record) (tableState, bool) {
	g := openGap{kind: r.Kind, order: r.At.Order, gap: connect.Gap{
		Cause: r.Cause, Recorded: r.Recorded, OnlyRemovesRows: r.OnlyRemovesRows, Sink: r.Sink,
	}}
	if s.dropped && (r.All || r.Kind != Stale) || g.isBelow(s.emptied) || g.isBelow(s.reloaded) {
		return s, false
	}
	var class []int
	for i, earlier := range s.open {
		if !earlier.sameClass(g) {
			continue
		}
		if s.standsFor(earlier, r) {
			return s, false
		}
		class = append(class, i)
	}
	s.open = append(slices.Clone(s.open), g)
	if len(class) == maxGapsOfAClass { // The oldest is kept, since it tells how long the table has been stale.
		s.open = slices.Delete(s.open, class[1], class[1]+1)
	}
	s.reload, s.dropped = s.reload.afterGap(r), false
	return s, true
}

// standsFor reports whether an open gap makes a record of its class needless.
func (s tableState) standsFor(earlier openGap, r *Record) bool {
	if earlier.order != "" {
		return r.At.Order <= earlier.order || r.Recurs && earlier.order >= s.reload.Began.Order
	}
	return !earlier.beforeReload && (r.Kind == Skipped || r.Kind == Stale && r.Cause == earlier.gap.Cause)
}

func (s tableState) without(isCovered func(openGap) bool) tableState {
	s.open = slices.DeleteFunc(slices.Clone(s.open), isCovered)
	if len(s.open) == 0 {
		s.open, s.requested, s.refused = nil, false, ""
	}
	return s
}

func floorOf(r *Record) connect.Floor {
	return connect.Floor{Order: r.At.Order, File: r.At.File, Pos: r.At.Pos, Recorded: r.Recorded}
}

func (s tableState) public(logReplaced bool) connect.TableGaps {
	t := connect.TableGaps{Emptied: s.emptied, Reloaded: s.reloaded, ReloadBegan: s.reloadedSince, MendRequested: s.requested, MendRefused: s.refused}
	if logReplaced {
		t.Emptied.File, t.Reloaded.File = "", ""
	}
	for _, g := range s.open {
		t.Stale = append(t.Stale, g.gap)
	}
	return t
}
