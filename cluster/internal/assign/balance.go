package assign

import (
	"cmp"
	"slices"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// kind tells connectors from tasks. Each kind is spread evenly by itself, since a connector is far less work than a task.
type kind int

const (
	connectorKind kind = iota
	taskKind
)

var kinds = []kind{connectorKind, taskKind}

func kindOf(id state.WorkID) kind {
	if id.IsTask() {
		return taskKind
	}
	return connectorKind
}

// load counts the work of one kind that the member will run.
func (s *Share) load(k kind) (n int) {
	for _, id := range slices.Concat(s.Kept, s.Assigned) {
		if kindOf(id) == k {
			n++
		}
	}
	return n
}

func loadsOf(shares []*Share, k kind) []int {
	loads := make([]int, len(shares))
	for i, s := range shares {
		loads[i] = s.load(k)
	}
	return loads
}

func giveToLeastLoaded(free []state.WorkID, shares []*Share, k kind) {
	loads := loadsOf(shares, k)
	for _, id := range free {
		if kindOf(id) == k {
			least := slices.Index(loads, slices.Min(loads))
			shares[least].Assigned = append(shares[least].Assigned, id)
			loads[least]++
		}
	}
}

// revokeExcess takes work from the members that have more than an even share. It takes the highest
// task numbers first: a source costs more to move than a sink and mostly has one task, so it tends to stay.
func revokeExcess(shares []*Share, k kind) {
	loads := loadsOf(shares, k)
	total := 0
	for _, load := range loads {
		total += load
	}
	even := total / len(shares)
	remainder := total % len(shares) // So many members may keep one more.
	var notStarted []state.WorkID
	for i, s := range shares {
		excess := loads[i] - even
		if excess > 0 && remainder > 0 {
			excess--
			remainder--
		}
		takeExcess := func(id state.WorkID) bool {
			if kindOf(id) != k || excess <= 0 {
				return false
			}
			excess--
			return true
		}
		slices.SortFunc(s.Kept, func(a, b state.WorkID) int { return cmp.Or(cmp.Compare(b.Task, a.Task), b.Compare(a)) })
		s.revoke(takeExcess)
		// A new member may have got more than its share from the one it replaces. That work runs nowhere yet, so it can move at once.
		var taken []state.WorkID
		s.Assigned, taken = partition(s.Assigned, takeExcess)
		notStarted = append(notStarted, taken...)
	}
	giveToLeastLoaded(notStarted, shares, k)
}
