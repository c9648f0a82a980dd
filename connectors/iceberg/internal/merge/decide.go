package merge

import (
	"bytes"
	"cmp"
	"slices"
)

// change is an upsert or a delete that is not below its shard's floor.
type change struct {
	order []byte
	shard *shardLimits
	// place is the change's in its [changeSet].
	place    uint32
	isDelete bool
}

// shardLimits are the orders below which a shard's changes are dropped.
type shardLimits struct {
	source string
	// place is the shard's in its [changeSet].
	place uint32
	// These are [shardState.Floor] and [shardState.Horizon].
	floor, horizon string
	// least is the least order among the changes at hand, and deleted the greatest among the deletes that they apply.
	least, deleted []byte
}

// rememberedDelete is a delete that has been applied.
type rememberedDelete struct {
	order []byte
	// removed is the order of the row that it removed from a table without a key. It is empty if that row has not arrived yet.
	removed []byte
}

// keyHistory is all that is known of one key. In a table without a key, that is of one shard's equal rows.
type keyHistory struct {
	changes []*change
	// stored has the orders of the live rows. With a key there is at most one, unless another engine has added rows.
	stored [][]byte
	// remembered is oldest first.
	remembered []rememberedDelete
}

// decision is what becomes of a [keyHistory].
type decision struct {
	// remove has places in stored.
	remove   []int
	write    []writtenRow
	remember []rememberedDelete
}

// writtenRow is a change's row, with an order that may not be its own.
type writtenRow struct {
	change *change
	order  []byte
}

func (d *decision) reset() { d.remove, d.write, d.remember = d.remove[:0], d.write[:0], d.remember[:0] }

// compareRanks ranks by order. A delete and an upsert with one order are the halves of an update, so the upsert is the later.
func compareRanks(a []byte, aIsDelete bool, b []byte, bIsDelete bool) int {
	switch byOrder := bytes.Compare(a, b); {
	case byOrder != 0 || aIsDelete == bIsDelete:
		return byOrder
	case aIsDelete:
		return -1
	}
	return 1
}

// decideByKey applies the latest change, unless the table has seen a later one.
func decideByKey(h *keyHistory, d *decision) {
	latest := slices.MaxFunc(h.changes, func(a, b *change) int { return compareRanks(a.order, a.isDelete, b.order, b.isDelete) })
	for _, order := range h.stored {
		if bytes.Compare(latest.order, order) <= 0 {
			return
		}
	}
	for _, r := range h.remembered {
		if compareRanks(latest.order, latest.isDelete, r.order, true) <= 0 {
			return
		}
	}
	if len(h.stored) == 0 && string(latest.order) <= latest.shard.horizon {
		return
	}
	for i := range h.stored {
		d.remove = append(d.remove, i)
	}
	if latest.isDelete {
		d.remember = append(d.remember, rememberedDelete{order: latest.order})
	} else {
		d.write = append(d.write, writtenRow{latest, latest.order})
	}
}

// event is the addition or the removal of one of a number of equal rows.
type event struct {
	order    []byte
	isDelete bool
	origin   origin
	// index is the event's place among those of its origin.
	index int
}

type origin uint8

const (
	fromStored origin = iota
	fromRemembered
	fromChange
)

// decideByCount goes through the events in their order, and lets each delete remove the latest row before it. So the rows
// that remain do not depend on the order of arrival, and a floor that comes later leaves exactly the rows above it.
func decideByCount(h *keyHistory, d *decision) {
	var rows []event
	for _, e := range eventsOf(h) {
		if !e.isDelete {
			rows = append(rows, e)
			continue
		}
		var removed []byte
		if last := len(rows) - 1; last >= 0 {
			removed = rows[last].order
			if rows[last].origin == fromStored {
				d.remove = append(d.remove, rows[last].index)
			}
			rows = rows[:last]
		}
		if e.origin == fromChange || !bytes.Equal(removed, h.remembered[e.index].removed) {
			d.remember = append(d.remember, rememberedDelete{e.order, removed})
		}
	}
	for _, e := range rows {
		switch e.origin {
		case fromChange:
			d.write = append(d.write, writtenRow{h.changes[e.index], e.order})
		case fromRemembered: // Its delete has taken an equal row that arrived late.
			d.write = append(d.write, writtenRow{h.changes[0], e.order})
		case fromStored:
		}
	}
}

// eventsOf returns the events in order, each once. It leaves out the deletes before the
// first change, with the rows that they removed, since no change can come between those.
func eventsOf(h *keyHistory) (events []event) {
	limits := h.changes[0].shard
	var first []byte
	for i, c := range h.changes {
		if string(c.order) > limits.horizon {
			events = append(events, event{c.order, c.isDelete, fromChange, i})
			if first == nil || bytes.Compare(c.order, first) < 0 {
				first = c.order
			}
		}
	}
	if len(events) == 0 {
		return nil
	}
	for i, order := range h.stored {
		events = append(events, event{order, false, fromStored, i})
	}
	seen := map[string]bool{}
	for i, r := range slices.Backward(h.remembered) {
		if bytes.Compare(r.order, first) < 0 || seen[string(r.order)] {
			continue
		}
		seen[string(r.order)] = true
		events = append(events, event{r.order, true, fromRemembered, i})
		if len(r.removed) > 0 && string(r.removed) >= limits.floor {
			events = append(events, event{r.removed, false, fromRemembered, i})
		}
	}
	slices.SortFunc(events, func(a, b event) int {
		return cmp.Or(compareRanks(a.order, a.isDelete, b.order, b.isDelete), cmp.Compare(a.origin, b.origin))
	})
	return slices.CompactFunc(events, func(a, b event) bool {
		return a.isDelete == b.isDelete && bytes.Equal(a.order, b.order) && (a.origin == fromChange || b.origin == fromChange)
	})
}
