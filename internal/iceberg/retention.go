package iceberg

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// createdProperty marks the tables that Create has made.
const createdProperty = "millrace.created"

const (
	maxAgeProperty       = "history.expire.max-snapshot-age-ms"
	maxRefAgeProperty    = "history.expire.max-ref-age-ms"
	minSnapshotsProperty = "history.expire.min-snapshots-to-keep"

	defaultMaxAge = 5 * 24 * time.Hour // This is Iceberg's default.
	// defaultMaxSnapshots bounds the main branch of a table that sets no age, since every commit writes all snapshots again.
	defaultMaxSnapshots = 100
	// readerTime is how long a query may run on a snapshot that is not the latest any more.
	readerTime = time.Hour
)

// gcEnabled is false for a table that may share its files with another. As in Java, any value but true means that.
func gcEnabled(m *Metadata) bool {
	return strings.EqualFold(strings.TrimSpace(m.Properties.Get("gc.enabled", "true")), "true")
}

// keepsOthersHistory reports whether other engines' snapshots and files must stay. Nothing in Iceberg expires by itself,
// so the owner of a table that we did not create may rely on all of them, unless the table names an age.
func keepsOthersHistory(m *Metadata) bool {
	return m.Properties[createdProperty] != "true" && m.Properties[maxAgeProperty] == ""
}

// checkRetention keeps a limit such as 30d from being taken for the shorter default.
func checkRetention(m *Metadata) error {
	for _, name := range []string{maxAgeProperty, maxRefAgeProperty, minSnapshotsProperty} {
		if value, set := m.Properties[name]; set && m.Properties.GetInt64(name, -1) < 0 {
			return fmt.Errorf("no snapshot expires, since the table's property %s is %q; set it to a whole number", name, value)
		}
	}
	return nil
}

func maxAgeMillis(m *Metadata) int64 {
	return m.Properties.GetInt64(maxAgeProperty, defaultMaxAge.Milliseconds())
}

// gracePeriod is readerTime, unless the table asks for its snapshots to go sooner.
func gracePeriod(m *Metadata) time.Duration {
	return time.Duration(min(maxAgeMillis(m), readerTime.Milliseconds())) * time.Millisecond
}

// expirable returns the refs and snapshots that the table need not keep, by the retention policy in Iceberg's specification.
func expirable(m *Metadata, now time.Time) (refs []string, snapshots []*Snapshot) {
	age := func(s *Snapshot) int64 { return now.UnixMilli() - s.Millis }
	kept, referenced := map[int64]bool{}, map[int64]bool{}
	for name, ref := range m.Refs {
		maxRefAge := cmp.Or(ref.MaxRefAgeMillis, m.Properties.GetInt64(maxRefAgeProperty, math.MaxInt64))
		if name != MainBranch && age(m.Snapshot(ref.SnapshotID)) > maxRefAge {
			refs = append(refs, name)
			continue
		}
		kept[ref.SnapshotID] = true
		if ref.Type != "branch" {
			continue
		}
		ancestors := slices.Collect(m.Ancestors(ref.SnapshotID))
		count := slices.IndexFunc(ancestors, func(s *Snapshot) bool { return age(s) > cmp.Or(ref.MaxSnapshotAgeMillis, maxAgeMillis(m)) })
		if count < 0 {
			count = len(ancestors)
		}
		if name == MainBranch && ref.MaxSnapshotAgeMillis == 0 && m.Properties[maxAgeProperty] == "" {
			// Other writers find their own place in the history, so it is never cut short at a change of theirs.
			for count > defaultMaxSnapshots && (ancestors[count-1].Ours() || ancestors[count-1].Summary.Get("operation") == "replace") {
				count--
			}
		}
		count = max(count, cmp.Or(ref.MinSnapshotsToKeep, m.Properties.GetInt(minSnapshotsProperty, 1)))
		for i, snapshot := range ancestors {
			referenced[snapshot.ID] = true
			kept[snapshot.ID] = kept[snapshot.ID] || i < count
		}
	}
	for _, snapshot := range m.Snapshots {
		mayExpire := snapshot.Ours() || !keepsOthersHistory(m)
		if mayExpire && !kept[snapshot.ID] && (referenced[snapshot.ID] || age(snapshot) > maxAgeMillis(m)) {
			snapshots = append(snapshots, snapshot)
		}
	}
	slices.Sort(refs)
	return refs, snapshots
}

// readersDone returns the time after which no query can still be reading a snapshot that the table does not have.
// Each such snapshot stopped being the latest before the main branch's oldest one was made.
func readersDone(m *Metadata) time.Time {
	var oldest int64
	for snapshot := range m.Ancestors(m.HeadID()) {
		oldest = snapshot.Millis
	}
	return time.UnixMilli(oldest).Add(gracePeriod(m))
}
