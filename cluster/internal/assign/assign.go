// Package assign decides which worker runs which connectors and tasks. It uses no clock and no I/O.
package assign

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// Member is a member of the group. A worker that restarts has a new ID, and may keep its URL.
type Member struct{ ID, URL string }

func (m Member) compare(other Member) int { return cmp.Compare(m.ID, other.ID) }

// Share is one member's part in a round of assignment.
type Share struct {
	Member
	// Kept starts as all that the member says it owns. The planner moves to Revoked what the member must stop.
	Kept    []state.WorkID
	Revoked []state.WorkID
	// Assigned is what the member must start.
	Assigned []state.WorkID
}

func (s *Share) revoke(unwanted func(state.WorkID) bool) {
	var revoked []state.WorkID
	s.Kept, revoked = partition(s.Kept, unwanted)
	s.Revoked = append(s.Revoked, revoked...)
}

// partition calls take once for each id, in order.
func partition(ids []state.WorkID, take func(state.WorkID) bool) (left, taken []state.WorkID) {
	for _, id := range ids {
		if take(id) {
			taken = append(taken, id)
		} else {
			left = append(left, id)
		}
	}
	return left, taken
}

// Planner shares out the work, and remembers the last round. A worker starts with a new one each time it becomes the leader.
type Planner struct {
	// MaxDelay is how long the work of a departed member is held for its return.
	MaxDelay time.Duration

	memberIDs map[string]bool
	// owners also has the work that is held for a departed member.
	owners    map[state.WorkID]Member
	heldUntil time.Time
}

// Cooperative fills in the shares, and returns how much longer any work is held for departed members.
// Work that must move is revoked in one round and assigned in the next, so that it never runs twice.
func (p *Planner) Cooperative(now time.Time, work []state.WorkID, shares []*Share) (delay time.Duration) {
	sortByID(shares)
	claims := map[state.WorkID]int{}
	for _, s := range shares {
		for _, id := range s.Kept {
			claims[id]++
		}
	}
	exists := map[state.WorkID]bool{}
	var unowned []state.WorkID
	anyClaimedTwice := false
	for _, id := range sorted(work) {
		exists[id] = true
		switch {
		case claims[id] == 0:
			unowned = append(unowned, id)
		case claims[id] > 1:
			anyClaimedTwice = true
		}
	}
	for _, s := range shares {
		s.revoke(func(id state.WorkID) bool { return !exists[id] || claims[id] > 1 })
	}
	free, held := p.hold(now, unowned, shares)
	for _, k := range kinds {
		giveToLeastLoaded(free, shares, k)
		// While some work is still to be assigned, the loads are not final, and moving work to even them would be wasted.
		if len(held) == 0 && !anyClaimedTwice {
			revokeExcess(shares, k)
		}
	}
	p.remember(shares, held)
	if len(held) == 0 {
		return 0
	}
	return max(p.heldUntil.Sub(now), time.Millisecond)
}

// hold splits unowned work into what any member may take, and what waits for the departed member that ran it.
func (p *Planner) hold(now time.Time, unowned []state.WorkID, shares []*Share) (free []state.WorkID, held map[Member][]state.WorkID) {
	if p.heldUntil.IsZero() {
		p.heldUntil = now.Add(p.MaxDelay)
	}
	held = map[Member][]state.WorkID{}
	for _, id := range unowned {
		owner, known := p.owners[id]
		hasDeparted := known && !slices.ContainsFunc(shares, func(s *Share) bool { return s.ID == owner.ID })
		if hasDeparted && now.Before(p.heldUntil) {
			held[owner] = append(held[owner], id)
		} else {
			free = append(free, id)
		}
	}
	// A new member with a departed one's URL is that worker after a restart, so it chooses first.
	p.giveToReplacements(held, shares, func(departed, joined Member) bool { return joined.URL == departed.URL })
	p.giveToReplacements(held, shares, func(_, _ Member) bool { return true })
	if len(held) == 0 {
		p.heldUntil = time.Time{}
	}
	return free, held
}

// giveToReplacements moves the held work of each departed member to a member that has just joined and has no work.
func (p *Planner) giveToReplacements(held map[Member][]state.WorkID, shares []*Share, mayReplace func(departed, joined Member) bool) {
	for _, departed := range slices.SortedFunc(maps.Keys(held), Member.compare) {
		i := slices.IndexFunc(shares, func(s *Share) bool {
			isNew := !p.memberIDs[s.ID]
			return isNew && len(s.Kept)+len(s.Assigned) == 0 && mayReplace(departed, s.Member)
		})
		if i >= 0 {
			shares[i].Assigned = held[departed]
			delete(held, departed)
		}
	}
}

// RoundRobin fills in the shares under the eager protocol, where the members have stopped all their work.
func (p *Planner) RoundRobin(work []state.WorkID, shares []*Share) {
	sortByID(shares)
	next := 0
	for _, k := range kinds {
		for _, id := range sorted(work) {
			if kindOf(id) == k {
				s := shares[next%len(shares)]
				s.Assigned = append(s.Assigned, id)
				next++
			}
		}
	}
	p.heldUntil = time.Time{}
	p.remember(shares, nil)
}

func (p *Planner) remember(shares []*Share, held map[Member][]state.WorkID) {
	p.memberIDs = map[string]bool{}
	p.owners = map[state.WorkID]Member{}
	for _, s := range shares {
		p.memberIDs[s.ID] = true
		for _, id := range slices.Concat(s.Kept, s.Assigned) {
			p.owners[id] = s.Member
		}
	}
	for departed, ids := range held {
		for _, id := range ids {
			p.owners[id] = departed
		}
	}
}

// OwnerURLs returns where each connector and task runs after the last round. Held work is left out.
func (p *Planner) OwnerURLs() map[state.WorkID]string {
	urls := map[state.WorkID]string{}
	for id, owner := range p.owners {
		if p.memberIDs[owner.ID] {
			urls[id] = owner.URL
		}
	}
	return urls
}

func sortByID(shares []*Share) {
	slices.SortFunc(shares, func(a, b *Share) int { return a.compare(b.Member) })
}

func sorted(work []state.WorkID) []state.WorkID {
	return slices.SortedFunc(slices.Values(work), state.WorkID.Compare)
}
