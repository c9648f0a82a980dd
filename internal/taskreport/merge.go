package taskreport

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// Merge puts together the lists of a connector's tasks, several of which may work on one table.
// Give it the list of every task, since a table is only as fresh as its slowest task.
func Merge(lists ...Tables) (all Tables) {
	byName := map[string]connect.TableReport{}
	for _, list := range lists {
		all.At = earlierKnown(all.At, list.At)
		if list.CountedSince.After(all.CountedSince) {
			all.CountedSince = list.CountedSince
		}
		for _, table := range list.Tables {
			if known, exists := byName[table.Name]; exists {
				table = mergeTable(known, table)
			} else {
				table.Topics = slices.Clone(table.Topics)
			}
			byName[table.Name] = table
		}
	}
	all.Tables = slices.SortedFunc(maps.Values(byName), func(a, b connect.TableReport) int { return cmp.Compare(a.Name, b.Name) })
	for i := range all.Tables {
		slices.Sort(all.Tables[i].Topics)
		all.Tables[i].Topics = slices.Compact(all.Tables[i].Topics)
	}
	return all
}

func mergeTable(a, b connect.TableReport) connect.TableReport {
	a.Topics = append(a.Topics, b.Topics...)
	a.Snapshot = cmp.Or(a.Snapshot, b.Snapshot)
	if len(a.Shards) == 0 {
		a.Shards = b.Shards
	}
	a.Records += b.Records
	a.CompleteUntil = earlierKnown(a.CompleteUntil, b.CompleteUntil)
	if b.LandedUntil.Before(a.LandedUntil) { // Unknown is the earliest.
		a.LandedUntil = b.LandedUntil
	}
	for _, notice := range b.Notices {
		same := func(n connect.Notice) bool { return n.Table == notice.Table && n.Message == notice.Message }
		if !slices.ContainsFunc(a.Notices, same) {
			a.Notices = append(slices.Clip(a.Notices), notice)
		}
	}
	return a
}

func earlierKnown(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
