package group

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// dealPartitions spreads partitions evenly over all topics, since tables mostly have one partition each. It moves
// as few from their owners as it can, and leaves those out, so that each owner can finish before the next one starts.
func dealPartitions(subscribers map[string][]string, metadata *kafka.Metadata, owners map[connect.TopicPartition]string) map[string][]connect.TopicPartition {
	d := deal{subscribers: subscribers, shares: map[string][]connect.TopicPartition{}}
	var free []connect.TopicPartition
	for _, topic := range slices.Sorted(maps.Keys(subscribers)) {
		for _, tp := range metadata.PartitionsOf(topic) {
			if owner, owned := owners[tp]; owned && slices.Contains(subscribers[topic], owner) {
				d.give(tp, owner)
			} else {
				free = append(free, tp)
			}
		}
	}
	for _, tp := range free {
		d.give(tp, d.idlest(tp.Topic))
	}
	for moved := true; moved; {
		moved = d.moveOne()
	}
	for member, share := range d.shares {
		d.shares[member] = slices.DeleteFunc(share, func(tp connect.TopicPartition) bool { return owners[tp] != "" && owners[tp] != member })
	}
	return d.shares
}

// deal is an assignment in the making.
type deal struct {
	subscribers map[string][]string
	shares      map[string][]connect.TopicPartition
}

func (d deal) give(tp connect.TopicPartition, member string) {
	d.shares[member] = append(d.shares[member], tp)
}

func (d deal) byLoad(a, b string) int {
	return cmp.Or(cmp.Compare(len(d.shares[a]), len(d.shares[b])), cmp.Compare(a, b))
}

func (d deal) idlest(topic string) string { return slices.MinFunc(d.subscribers[topic], d.byLoad) }

// moveOne takes the latest partition from the busiest member that can be relieved, and reports whether there is one.
func (d deal) moveOne() bool {
	for _, giver := range slices.Backward(slices.SortedFunc(maps.Keys(d.shares), d.byLoad)) {
		share := d.shares[giver]
		for i, tp := range slices.Backward(share) {
			if taker := d.idlest(tp.Topic); len(share) > len(d.shares[taker])+1 {
				d.shares[giver] = slices.Delete(share, i, i+1)
				d.give(tp, taker)
				return true
			}
		}
	}
	return false
}
