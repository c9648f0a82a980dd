package group

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// subscription is what one member tells the leader of a rebalance.
type subscription struct {
	memberID string
	topics   map[string]bool
	// owned is the partitions that the member has open.
	owned []connect.TopicPartition
}

// unit is what is assigned as a whole: a named group of partitions, or one partition that is in no group.
type unit struct {
	partitions []connect.TopicPartition
	// candidates are the members that subscribe to the most of the partitions, which is normally all of them.
	candidates []string
	// owners are the members that have any part of the unit open. There are several if groups have just merged.
	owners []string
}

// assignPartitions returns each member's partitions. groups names the group of each partition, and must cover the owned
// ones too. The result depends on the arguments alone.
//
// The members' counts of units differ by at most one, over all topics together, since most tables have one partition.
// As few units as possible leave their owners. Those that do are assigned to nobody, so that the owner
// finishes them before the next rebalance gives them to another member.
func assignPartitions(members []subscription, partitions []connect.TopicPartition, groups map[connect.TopicPartition]string) map[string][]connect.TopicPartition {
	p := plan{}
	var unplaced []*unit
	for _, u := range unitsOf(members, partitions, groups) {
		if i := slices.IndexFunc(u.owners, func(owner string) bool { return slices.Contains(u.candidates, owner) }); i >= 0 {
			p.give(u, u.owners[i])
		} else {
			unplaced = append(unplaced, u)
		}
	}
	// Placing the largest first evens out the counts of partitions too.
	slices.SortStableFunc(unplaced, func(a, b *unit) int { return cmp.Compare(len(b.partitions), len(a.partitions)) })
	for _, u := range unplaced {
		p.give(u, p.leastLoaded(u))
	}
	for moved := true; moved; {
		moved = p.moveOne()
	}
	assignments := map[string][]connect.TopicPartition{}
	for _, member := range members {
		for _, u := range p[member.memberID].units {
			assignments[member.memberID] = append(assignments[member.memberID], u.availableTo(member)...)
		}
	}
	return assignments
}

// unitsOf returns the units that have a subscriber, in the order of their first partitions.
func unitsOf(members []subscription, partitions []connect.TopicPartition, groups map[connect.TopicPartition]string) []*unit {
	type key struct {
		group     string
		ungrouped connect.TopicPartition
	}
	keyOf := func(tp connect.TopicPartition) key {
		if groups[tp] == "" {
			return key{ungrouped: tp}
		}
		return key{group: groups[tp]}
	}
	var units []*unit
	byKey := map[key]*unit{}
	for _, tp := range slices.SortedFunc(slices.Values(partitions), connect.TopicPartition.Compare) {
		u := byKey[keyOf(tp)]
		if u == nil {
			u = new(unit)
			byKey[keyOf(tp)] = u
			units = append(units, u)
		}
		u.partitions = append(u.partitions, tp)
	}
	for _, member := range members {
		// An owned partition counts even if its topic is gone, since the owner may still be writing its records.
		for _, tp := range member.owned {
			if u := byKey[keyOf(tp)]; u != nil && !slices.Contains(u.owners, member.memberID) {
				u.owners = append(u.owners, member.memberID)
			}
		}
	}
	for _, u := range units {
		slices.Sort(u.owners)
		u.findCandidates(members)
	}
	return slices.DeleteFunc(units, func(u *unit) bool { return len(u.candidates) == 0 })
}

func (u *unit) findCandidates(members []subscription) {
	most := 1
	for _, member := range members {
		switch count := len(u.subscribedBy(member)); {
		case count > most:
			most = count
			u.candidates = []string{member.memberID}
		case count == most:
			u.candidates = append(u.candidates, member.memberID)
		}
	}
}

func (u *unit) subscribedBy(member subscription) []connect.TopicPartition {
	return slices.DeleteFunc(slices.Clone(u.partitions), func(tp connect.TopicPartition) bool { return !member.topics[tp.Topic] })
}

// availableTo returns the partitions that the unit's new member may have in this round.
// While another member has part of the unit open, it only keeps what it has.
func (u *unit) availableTo(member subscription) []connect.TopicPartition {
	partitions := u.subscribedBy(member)
	if slices.ContainsFunc(u.owners, func(owner string) bool { return owner != member.memberID }) {
		return slices.DeleteFunc(partitions, func(tp connect.TopicPartition) bool { return !slices.Contains(member.owned, tp) })
	}
	return partitions
}

// plan holds each member's load while an assignment is worked out.
type plan map[string]load

type load struct {
	units      []*unit
	partitions int
}

func (p plan) give(u *unit, member string) {
	p[member] = load{append(p[member].units, u), p[member].partitions + len(u.partitions)}
}

func (p plan) byLoad(a, b string) int {
	return cmp.Or(cmp.Compare(len(p[a].units), len(p[b].units)), cmp.Compare(p[a].partitions, p[b].partitions), cmp.Compare(a, b))
}

func (p plan) leastLoaded(u *unit) string { return slices.MinFunc(u.candidates, p.byLoad) }

// moveOne moves one unit to a member that has at least two fewer, and reports whether it could.
// It tries the busiest members first, and the units that they were given last, which they are least likely to have open.
func (p plan) moveOne() bool {
	for _, from := range slices.Backward(slices.SortedFunc(maps.Keys(p), p.byLoad)) {
		units := p[from].units
		for i, u := range slices.Backward(units) {
			if to := p.leastLoaded(u); len(units) > len(p[to].units)+1 {
				p[from] = load{slices.Delete(units, i, i+1), p[from].partitions - len(u.partitions)}
				p.give(u, to)
				return true
			}
		}
	}
	return false
}
