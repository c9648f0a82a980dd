package group

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
)

// simulation is a consumer group whose members behave as sink tasks do.
type simulation struct {
	members    []subscription
	partitions []connect.TopicPartition
	// groups still names the partitions of deleted topics, as a sink would.
	groups map[connect.TopicPartition]string
	serial int
}

func (s *simulation) unitOf(tp connect.TopicPartition) string {
	if s.groups[tp] == "" {
		return tp.String()
	}
	return s.groups[tp]
}

// owners returns the members that have part of each unit open.
func (s *simulation) owners() map[string][]string {
	owners := map[string][]string{}
	for _, member := range s.members {
		for _, tp := range member.owned {
			if unit := s.unitOf(tp); !slices.Contains(owners[unit], member.memberID) {
				owners[unit] = append(owners[unit], member.memberID)
			}
		}
	}
	return owners
}

// rebalance runs one round, and reports whether a member gave something up and so starts another.
func (s *simulation) rebalance(t *rapid.T) (again bool) {
	assigned := assignPartitions(s.members, s.partitions, s.groups)
	shuffled := assignPartitions(rapid.Permutation(s.members).Draw(t, "order"), rapid.Permutation(s.partitions).Draw(t, "order"), s.groups)
	if !maps.EqualFunc(assigned, shuffled, slices.Equal) {
		t.Fatalf("the order of the input matters: %v or %v", assigned, shuffled)
	}
	// The members act on a round at their own pace, so whoever had a unit before may have it still.
	mayHave := s.owners()
	for i := range s.members {
		member := &s.members[i]
		share := assigned[member.memberID]
		for _, tp := range share {
			unit := s.unitOf(tp)
			if !slices.Contains(mayHave[unit], member.memberID) {
				mayHave[unit] = append(mayHave[unit], member.memberID)
			}
			if !member.topics[tp.Topic] {
				t.Fatalf("%s gets %s without subscribing to it", member.memberID, tp)
			}
			if len(mayHave[unit]) > 1 && !slices.Contains(member.owned, tp) {
				t.Fatalf("%s opens %s while %v have parts of %s", member.memberID, tp, mayHave[unit], unit)
			}
		}
		kept := slices.DeleteFunc(slices.Clone(member.owned), func(tp connect.TopicPartition) bool { return !slices.Contains(share, tp) })
		if len(kept) < len(member.owned) {
			again = true
			share = kept // it opens nothing before the next round
		}
		member.owned = share
	}
	return again
}

// settle has every member see all topics, rebalances until nothing moves, and checks the outcome.
func (s *simulation) settle(t *rapid.T) {
	for i := range s.members {
		s.members[i].topics = map[string]bool{}
		for _, tp := range s.partitions {
			s.members[i].topics[tp.Topic] = true
		}
	}
	for rounds := 1; s.rebalance(t); rounds++ {
		if rounds == 2 {
			t.Fatalf("two rounds do not settle: %v", s.members)
		}
	}
	var open []connect.TopicPartition
	loads := map[string]int{}
	for _, member := range s.members {
		open = append(open, member.owned...)
		loads[member.memberID] = 0
	}
	if len(open) != len(s.partitions) {
		t.Fatalf("%v are open, of %v", open, s.partitions)
	}
	for unit, owners := range s.owners() {
		if len(owners) > 1 {
			t.Fatalf("%s is split over %v", unit, owners)
		}
		loads[owners[0]]++
	}
	if counts := slices.Collect(maps.Values(loads)); slices.Max(counts) > slices.Min(counts)+1 {
		t.Fatalf("uneven: %v", loads)
	}
}

// expectMoves settles, and checks that at most limit units have left a member that is still there.
func (s *simulation) expectMoves(t *rapid.T, limit int) {
	before := s.owners()
	s.settle(t)
	after := s.owners()
	maps.DeleteFunc(before, func(unit string, owners []string) bool { return slices.Equal(owners, after[unit]) })
	if len(before) > limit {
		t.Fatalf("%v have moved, where %d would do", before, limit)
	}
}

func (s *simulation) addMember() {
	s.serial++
	s.members = append(s.members, subscription{memberID: fmt.Sprint("m", s.serial)})
}

func (s *simulation) removeMember(t *rapid.T) {
	if len(s.members) > 1 {
		i := rapid.IntRange(0, len(s.members)-1).Draw(t, "member")
		s.members = slices.Delete(s.members, i, i+1)
	}
}

var someGroup = rapid.SampledFrom([]string{"", "a", "b", "c", "d", "e", "f", "g"})

func (s *simulation) addTopic(t *rapid.T) {
	s.serial++
	group := someGroup.Draw(t, "group")
	for partition := range rapid.Int32Range(1, 3).Draw(t, "partitions") {
		tp := connect.TopicPartition{Topic: fmt.Sprint("t", s.serial), Partition: partition}
		s.partitions = append(s.partitions, tp)
		s.groups[tp] = group
	}
}

func newSimulation() *simulation {
	s := &simulation{groups: map[connect.TopicPartition]string{}}
	s.addMember()
	return s
}

func TestGroupsMoveOnlyForBalance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation()
		t.Repeat(map[string]func(*rapid.T){
			"join": func(t *rapid.T) {
				s.addMember()
				s.expectMoves(t, len(s.owners())/len(s.members))
			},
			"leave": func(t *rapid.T) {
				s.removeMember(t)
				s.expectMoves(t, 0)
			},
			"topic": func(t *rapid.T) {
				s.addTopic(t)
				s.expectMoves(t, 0)
			},
		})
	})
}

func TestNoMemberOpensPartOfAGroupThatAnotherHasOpen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation()
		s.addTopic(t)
		somePartition := func(t *rapid.T) connect.TopicPartition { return rapid.SampledFrom(s.partitions).Draw(t, "partition") }
		t.Repeat(map[string]func(*rapid.T){
			"join":    func(*rapid.T) { s.addMember() },
			"leave":   s.removeMember,
			"topic":   s.addTopic,
			"regroup": func(t *rapid.T) { s.groups[somePartition(t)] = someGroup.Draw(t, "group") },
			"delete": func(t *rapid.T) {
				topic := somePartition(t).Topic
				s.partitions = slices.DeleteFunc(s.partitions, func(tp connect.TopicPartition) bool { return tp.Topic == topic })
				s.addTopic(t)
			},
			"a round with stale subscriptions": func(t *rapid.T) { s.rebalance(t) },
			"settle":                           s.settle,
		})
	})
}

func TestLargeGroupsGoToDifferentMembers(t *testing.T) {
	topics := map[string]bool{}
	groups := map[connect.TopicPartition]string{}
	for topic, size := range map[string]int32{"a": 8, "b": 1, "c": 8, "d": 1} {
		topics[topic] = true
		for partition := range size {
			groups[connect.TopicPartition{Topic: topic, Partition: partition}] = topic
		}
	}
	assigned := assignPartitions([]subscription{{memberID: "x", topics: topics}, {memberID: "y", topics: topics}}, slices.Collect(maps.Keys(groups)), groups)
	if len(assigned["x"]) != 9 || len(assigned["y"]) != 9 {
		t.Errorf("got %v", assigned)
	}
}
