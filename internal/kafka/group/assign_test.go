package group

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

func TestAPartitionMovesOnlyForBalanceAndThroughARoundWithNoOwner(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		metadata, owners := &kafka.Metadata{Partitions: map[string]int32{}}, map[connect.TopicPartition]string{}
		members, total := []string{"m"}, 0
		round := func() (moved int) {
			subscribers, next := map[string][]string{}, map[connect.TopicPartition]string{}
			for topic := range metadata.Partitions {
				subscribers[topic] = members
			}
			for member, share := range assignUngrouped(subscribers, metadata, owners) {
				for _, tp := range share {
					if next[tp] != "" || owners[tp] != "" && owners[tp] != member {
						t.Fatalf("%s goes to %s while another member has it", tp, member)
					}
					next[tp] = member
				}
			}
			owners = next
			return total - len(next)
		}
		for step := range rapid.IntRange(1, 12).Draw(t, "steps") {
			mayMove := 0
			switch change := rapid.IntRange(0, 4).Draw(t, "change"); {
			case change == 0:
				members = append(members, fmt.Sprint("m", step))
				mayMove = total / len(members)
			case change == 1 && len(members) > 1:
				maps.DeleteFunc(owners, func(_ connect.TopicPartition, owner string) bool { return owner == members[0] })
				members = members[1:]
			default:
				metadata.Partitions[fmt.Sprint(rapid.IntRange(0, 9).Draw(t, "name"), step, "t", total)] = int32(change)
				total += change
			}
			if moved := round(); moved > mayMove || round() > 0 {
				t.Fatalf("%d partitions move, or two rounds do not settle: %v", moved, owners)
			}
			loads := make([]int, len(members))
			for _, owner := range owners {
				loads[slices.Index(members, owner)]++
			}
			if slices.Max(loads) > slices.Min(loads)+1 {
				t.Fatalf("uneven: %v", owners)
			}
		}
	})
}

func TestAnAssignmentIsCompleteAndEven(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching("[a-z]{1,2}")
		members := rapid.SliceOfNDistinct(name, 1, 6, rapid.ID).Draw(t, "members")
		metadata := &kafka.Metadata{Partitions: rapid.MapOf(name, rapid.Int32Range(0, 5)).Draw(t, "topics")}
		subscribers, total := map[string][]string{}, 0
		for topic, count := range metadata.Partitions {
			subscribers[topic], total = members, total+int(count)
		}
		shares, assigned := assignUngrouped(subscribers, metadata, nil), map[connect.TopicPartition]bool{}
		for _, member := range members {
			if extra := len(shares[member]) - total/len(members); extra != 0 && extra != 1 {
				t.Fatalf("uneven: %v", shares)
			}
			for _, tp := range shares[member] {
				if assigned[tp] {
					t.Fatalf("%s was assigned twice", tp)
				}
				assigned[tp] = true
			}
		}
		if len(assigned) != total {
			t.Fatalf("assigned %d of %d", len(assigned), total)
		}
	})
}

// assignUngrouped takes each topic's subscribers and each partition's owner.
func assignUngrouped(subscribers map[string][]string, metadata *kafka.Metadata, owners map[connect.TopicPartition]string) map[string][]connect.TopicPartition {
	byID := map[string]subscription{}
	var partitions []connect.TopicPartition
	for topic, ids := range subscribers {
		partitions = append(partitions, metadata.PartitionsOf(topic)...)
		for _, id := range ids {
			if byID[id].topics == nil {
				byID[id] = subscription{memberID: id, topics: map[string]bool{}}
			}
			byID[id].topics[topic] = true
		}
	}
	for tp, id := range owners {
		member := byID[id]
		member.owned = append(member.owned, tp)
		byID[id] = member
	}
	return assignPartitions(slices.Collect(maps.Values(byID)), partitions, nil)
}
