package assign

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// simulation is a group whose members do as the leader says.
type simulation struct {
	planner Planner
	now     time.Time
	work    []state.WorkID
	owned   map[Member][]state.WorkID
}

func newSimulation(maxDelay time.Duration, work []state.WorkID, members ...Member) *simulation {
	s := &simulation{planner: Planner{MaxDelay: maxDelay}, now: time.Unix(1e9, 0), work: work, owned: map[Member][]state.WorkID{}}
	for _, member := range members {
		s.owned[member] = nil
	}
	return s
}

func workOf(name string, tasks int) (work []state.WorkID) {
	for task := state.ConnectorItself; task < tasks; task++ {
		work = append(work, state.WorkID{Connector: name, Task: task})
	}
	return work
}

// settle runs rounds until one revokes nothing, and returns all that was revoked.
func (s *simulation) settle(t rapid.TB) (revoked []state.WorkID, delay time.Duration) {
	for range 3 {
		var shares []*Share
		running := map[state.WorkID]bool{}
		for member, owned := range s.owned {
			shares = append(shares, &Share{Member: member, Kept: slices.Clone(owned)})
			for _, id := range owned {
				running[id] = true
			}
		}
		delay = s.planner.Cooperative(s.now, s.work, shares)
		before := len(revoked)
		for _, share := range shares {
			for _, id := range share.Assigned {
				if running[id] {
					t.Fatalf("%s is assigned while it still runs", id)
				}
				running[id] = true
			}
			kept := slices.DeleteFunc(s.owned[share.Member], func(id state.WorkID) bool { return slices.Contains(share.Revoked, id) })
			s.owned[share.Member] = append(kept, share.Assigned...)
			revoked = append(revoked, share.Revoked...)
		}
		if len(revoked) == before {
			return revoked, delay
		}
	}
	t.Fatalf("the group does not settle: %v", s.owned)
	return nil, 0
}

func (s *simulation) checkCompleteAndEven(t rapid.TB) {
	all := slices.SortedFunc(slices.Values(slices.Concat(slices.Collect(maps.Values(s.owned))...)), state.WorkID.Compare)
	if !slices.Equal(all, slices.SortedFunc(slices.Values(s.work), state.WorkID.Compare)) {
		t.Fatalf("the members own %v, want %v", s.owned, s.work)
	}
	for _, k := range kinds {
		var loads []int
		for _, owned := range s.owned {
			loads = append(loads, (&Share{Kept: owned}).load(k))
		}
		if slices.Max(loads)-slices.Min(loads) > 1 {
			t.Fatalf("uneven loads %v in %v", loads, s.owned)
		}
	}
}

func TestAnyHistorySettlesEvenlyAndRunsNothingTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		maxDelay := rapid.SampledFrom([]time.Duration{0, time.Minute}).Draw(t, "delay")
		s := newSimulation(maxDelay, nil, Member{"first", "first"})
		serial := 0
		anyMember := func(t *rapid.T) Member {
			members := slices.SortedFunc(maps.Keys(s.owned), Member.compare)
			return rapid.SampledFrom(members).Draw(t, "member")
		}
		t.Repeat(map[string]func(*rapid.T){
			"join": func(t *rapid.T) {
				serial++
				s.owned[Member{fmt.Sprint(serial), rapid.StringMatching("[abc]").Draw(t, "url")}] = nil
			},
			"leave": func(t *rapid.T) {
				if len(s.owned) > 1 {
					delete(s.owned, anyMember(t))
				}
			},
			"configure": func(t *rapid.T) {
				name := rapid.StringMatching("[p-t]").Draw(t, "connector")
				s.work = slices.DeleteFunc(s.work, func(id state.WorkID) bool { return id.Connector == name })
				s.work = append(s.work, workOf(name, rapid.IntRange(-1, 6).Draw(t, "tasks"))...)
			},
			"a zombie claims work": func(t *rapid.T) {
				if member := anyMember(t); len(s.work) > 0 {
					if id := rapid.SampledFrom(s.work).Draw(t, "work"); !slices.Contains(s.owned[member], id) {
						s.owned[member] = append(s.owned[member], id)
					}
				}
			},
			"new leader": func(*rapid.T) { s.planner = Planner{MaxDelay: maxDelay} },
			"rebalance": func(t *rapid.T) {
				_, delay := s.settle(t)
				if delay > maxDelay {
					t.Fatalf("work is held for %s", delay)
				}
				if delay == 0 {
					s.checkCompleteAndEven(t)
				}
				s.now = s.now.Add(rapid.SampledFrom([]time.Duration{0, time.Second, delay}).Draw(t, "wait"))
			},
		})
		_, delay := s.settle(t)
		s.now = s.now.Add(delay)
		s.settle(t)
		s.checkCompleteAndEven(t)
		if revoked, _ := s.settle(t); len(revoked) > 0 {
			t.Fatalf("a settled group moves %v", revoked)
		}
	})
}

func TestANewWorkerTakesNoMoreThanItsShareAndNewWorkMovesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tasks := rapid.IntRange(0, 40).Draw(t, "tasks")
		s := newSimulation(0, workOf("c", tasks), Member{ID: "0"})
		s.settle(t)
		for workers := 2; workers <= 6; workers++ {
			s.owned[Member{ID: fmt.Sprint(workers)}] = nil
			if revoked, _ := s.settle(t); len(revoked) != tasks/workers {
				t.Fatalf("worker %d of %d tasks moves %v", workers, tasks, revoked)
			}
		}
		s.work = append(s.work, workOf("more", rapid.IntRange(0, 9).Draw(t, "more"))...)
		if revoked, _ := s.settle(t); len(revoked) > 0 {
			t.Fatalf("a new connector moves %v", revoked)
		}
	})
}

func TestHeldWorkGoesToTheWorkerWithTheSameURL(t *testing.T) {
	stays, b, c := Member{"1", "a"}, Member{"2", "b"}, Member{"3", "c"}
	s := newSimulation(time.Minute, workOf("c", 6), stays, b, c)
	s.settle(t)
	ofC := s.owned[c]
	delete(s.owned, b)
	delete(s.owned, c)
	if _, delay := s.settle(t); delay != time.Minute || len(s.planner.OwnerURLs()) != len(s.owned[stays]) {
		t.Fatalf("the delay is %s, and the owners %v", delay, s.planner.OwnerURLs())
	}
	s.now = s.now.Add(20 * time.Second)
	restarted := Member{"4", "c"}
	s.owned[restarted] = nil
	if _, delay := s.settle(t); delay != 40*time.Second || !slices.Equal(s.owned[restarted], ofC) {
		t.Fatalf("the delay is %s, and the returned worker has %v, want %v", delay, s.owned[restarted], ofC)
	}
}

func TestRoundRobinAssignsConnectorsAndThenTasks(t *testing.T) {
	shares := []*Share{{Member: Member{ID: "2"}}, {Member: Member{ID: "1"}}}
	new(Planner).RoundRobin(slices.Concat(workOf("b", 1), workOf("a", 2), workOf("c", 0)), shares)
	if got := fmt.Sprint(shares[0].ID, shares[0].Assigned, shares[1].Assigned); got != "1[a c a-1] [b a-0 b-0]" {
		t.Error(got)
	}
}

func TestANewcomerInheritsNoMoreThanItsShare(t *testing.T) {
	gone := Member{"1", "a"}
	s := newSimulation(time.Minute, workOf("c", 6), gone)
	s.settle(t)
	s.owned = map[Member][]state.WorkID{{"2", "a"}: nil, {"3", "b"}: nil}
	s.settle(t)
	s.checkCompleteAndEven(t)
}
