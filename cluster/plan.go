package cluster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// peer is a member of the group. A worker that restarts has a new id, and may keep its URL.
type peer struct{ id, url string }

// share is one member's part in a round of assignment.
type share struct {
	peer
	// kept starts as all that the member says it owns.
	kept, assigned, revoked []state.WorkID
}

func (s *share) load(tasks bool) (n int) {
	for _, ids := range [][]state.WorkID{s.kept, s.assigned} {
		for _, id := range ids {
			if id.IsTask() == tasks {
				n++
			}
		}
	}
	return n
}

func (s *share) revoke(unwanted func(state.WorkID) bool) {
	s.kept = slices.DeleteFunc(s.kept, func(id state.WorkID) bool {
		if !unwanted(id) {
			return false
		}
		s.revoked = append(s.revoked, id)
		return true
	})
}

// planner shares out work while its worker leads. It uses no clock and no I/O.
type planner struct {
	maxDelay time.Duration

	members map[string]bool
	// owners also has the work that waits for a departed member.
	owners    map[state.WorkID]peer
	heldUntil time.Time
}

// cooperative fills in the shares, and returns how long work is still held for
// departed members. Work that must move is revoked in one round and assigned in
// the next, so that it never runs twice.
func (p *planner) cooperative(now time.Time, work []state.WorkID, shares []*share) (delay time.Duration) {
	slices.SortFunc(shares, func(a, b *share) int { return cmp.Compare(a.id, b.id) })
	claims := map[state.WorkID]int{}
	for _, s := range shares {
		for _, id := range s.kept {
			claims[id]++
		}
	}
	wanted := map[state.WorkID]bool{}
	var free []state.WorkID
	contested := false
	for _, id := range slices.SortedFunc(slices.Values(work), state.WorkID.Compare) {
		wanted[id], contested = true, contested || claims[id] > 1
		if claims[id] == 0 {
			free = append(free, id)
		}
	}
	for _, s := range shares {
		s.revoke(func(id state.WorkID) bool { return !wanted[id] || claims[id] > 1 })
	}
	free, held := p.hold(now, free, shares)
	for _, tasks := range []bool{false, true} {
		giveToLeastLoaded(free, shares, tasks)
		if len(held) == 0 && !contested {
			revokeExcess(shares, tasks)
		}
	}
	p.remember(shares, held)
	if len(held) == 0 {
		return 0
	}
	return max(p.heldUntil.Sub(now), time.Millisecond)
}

// hold keeps back the work of departed members, and passes it to newcomers that replace them.
func (p *planner) hold(now time.Time, unowned []state.WorkID, shares []*share) (free []state.WorkID, held map[peer][]state.WorkID) {
	if p.heldUntil.IsZero() {
		p.heldUntil = now.Add(p.maxDelay)
	}
	held = map[peer][]state.WorkID{}
	for _, id := range unowned {
		owner, known := p.owners[id]
		if known && now.Before(p.heldUntil) && !slices.ContainsFunc(shares, func(s *share) bool { return s.id == owner.id }) {
			held[owner] = append(held[owner], id)
		} else {
			free = append(free, id)
		}
	}
	departed := slices.SortedFunc(maps.Keys(held), func(a, b peer) int { return cmp.Compare(a.id, b.id) })
	for _, sameURL := range []bool{true, false} {
		for _, gone := range departed {
			heir := slices.IndexFunc(shares, func(s *share) bool {
				return !p.members[s.id] && len(s.kept)+len(s.assigned) == 0 && (s.url == gone.url || !sameURL)
			})
			if heir >= 0 && held[gone] != nil {
				shares[heir].assigned = held[gone]
				delete(held, gone)
			}
		}
	}
	if len(held) == 0 {
		p.heldUntil = time.Time{}
	}
	return free, held
}

func loadsOf(shares []*share, tasks bool) []int {
	loads := make([]int, len(shares))
	for i, s := range shares {
		loads[i] = s.load(tasks)
	}
	return loads
}

func giveToLeastLoaded(free []state.WorkID, shares []*share, tasks bool) {
	loads := loadsOf(shares, tasks)
	for _, id := range free {
		if id.IsTask() == tasks {
			least := slices.Index(loads, slices.Min(loads))
			shares[least].assigned = append(shares[least].assigned, id)
			loads[least]++
		}
	}
}

// revokeExcess takes the highest task numbers first. Sources mostly have one
// task and cost more to move, so they tend to stay.
func revokeExcess(shares []*share, tasks bool) {
	loads, total := loadsOf(shares, tasks), 0
	for _, load := range loads {
		total += load
	}
	var surplus []state.WorkID
	spare := total % len(shares)
	for i, s := range shares {
		excess := loads[i] - total/len(shares)
		if excess > 0 && spare > 0 {
			excess, spare = excess-1, spare-1
		}
		slices.SortFunc(s.kept, func(a, b state.WorkID) int { return cmp.Or(cmp.Compare(b.Task, a.Task), b.Compare(a)) })
		isExcess := func(id state.WorkID) bool {
			if id.IsTask() != tasks || excess <= 0 {
				return false
			}
			excess--
			return true
		}
		s.revoke(isExcess)
		// A newcomer may have inherited more than its share. That runs nowhere yet, so it can move at once.
		s.assigned = slices.DeleteFunc(s.assigned, func(id state.WorkID) bool {
			if !isExcess(id) {
				return false
			}
			surplus = append(surplus, id)
			return true
		})
	}
	giveToLeastLoaded(surplus, shares, tasks)
}

// roundRobin is the eager protocol's plan, for members that have stopped everything.
func (p *planner) roundRobin(work []state.WorkID, shares []*share) {
	slices.SortFunc(shares, func(a, b *share) int { return cmp.Compare(a.id, b.id) })
	turn := 0
	for _, tasks := range []bool{false, true} {
		for _, id := range slices.SortedFunc(slices.Values(work), state.WorkID.Compare) {
			if id.IsTask() == tasks {
				s := shares[turn%len(shares)]
				s.assigned, turn = append(s.assigned, id), turn+1
			}
		}
	}
	p.heldUntil = time.Time{}
	p.remember(shares, nil)
}

func (p *planner) remember(shares []*share, held map[peer][]state.WorkID) {
	p.members, p.owners = map[string]bool{}, map[state.WorkID]peer{}
	for _, s := range shares {
		p.members[s.id] = true
		for _, id := range slices.Concat(s.kept, s.assigned) {
			p.owners[id] = s.peer
		}
	}
	for gone, ids := range held {
		for _, id := range ids {
			p.owners[id] = gone
		}
	}
}

// ownerURLs returns where each piece of work runs. Held work is left out.
func (p *planner) ownerURLs() map[state.WorkID]string {
	urls := map[state.WorkID]string{}
	for id, owner := range p.owners {
		if p.members[owner.id] {
			urls[id] = owner.url
		}
	}
	return urls
}
