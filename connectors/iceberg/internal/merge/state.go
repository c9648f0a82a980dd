package merge

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const (
	stateProperty = "millrace.merge.state"
	// commitEntry is the entry of a snapshot's summary that has [state.Commits].
	commitEntry = "millrace.merge.commit"
	// deletesEntry names the files of remembered deletes that a snapshot adds, so that they expire with it.
	deletesEntry = "millrace.merge.deletes"
	stateVersion = 1
)

const (
	// Deletes are remembered for rememberFor, but only the latest maxRemembered of them. The time is
	// less than the three days after which other engines take a file that they do not know for an orphan.
	rememberFor   = 24 * time.Hour
	maxRemembered = 1 << 20
	// maxClockSkew is how far the source's clock may be ahead of the worker's.
	maxClockSkew = 15 * time.Minute
)

// state is what a table stores besides its rows. It is one property, so it changes in the same commit as they do.
type state struct {
	Version int `json:"version"`
	// Commits counts the commits of rows. If it moves, another task has written the table.
	Commits int64 `json:"commits"`
	// Rows counts the live rows. If there are more or fewer, another engine has changed them.
	Rows int64 `json:"rows"`
	// Complete is the latest [Commit.Complete].
	Complete time.Time `json:"complete,omitzero"`
	// Shards has those with a floor or a delete.
	Shards []*shardState `json:"shards,omitempty"`
	// Deletes lists the files of remembered deletes, oldest first.
	Deletes []deletesFile `json:"deletes,omitempty"`
	// The data files up to the sequence number PurgeThrough may hold a dropped column.
	PurgeThrough int64 `json:"purgeThrough,omitempty"`
}

type shardState struct {
	Shard Shard `json:"shard"`
	// Every row below Floor is dead.
	Floor string `json:"floor,omitempty"`
	// Every change up to Horizon has been applied, and the deletes among them may have been forgotten.
	Horizon string `json:"horizon,omitempty"`
	// Deleted is the greatest order of a delete above Horizon, if there is one. Since is when the first such delete was applied.
	Deleted string    `json:"deleted,omitempty"`
	Since   time.Time `json:"since,omitzero"`
}

func (s *shardState) noteDelete(order string, now time.Time) {
	if s.Deleted == "" {
		s.Since = now
	}
	s.Deleted = max(s.Deleted, order)
}

// forget raises the horizon over the shard's deletes in a file. A shard that has
// joined the table since has none there, and may still have earlier changes to come.
func (s *shardState) forget(f deletesFile) {
	if s.Deleted == "" || s.Since.After(f.Last) {
		return
	}
	s.Horizon = max(s.Horizon, min(s.Deleted, f.Greatest[s.Shard.Source]))
	if s.Deleted <= s.Horizon {
		s.Deleted, s.Since = "", time.Time{}
	}
}

// deletesFile describes a file of remembered deletes.
type deletesFile struct {
	Location string `json:"location"`
	Count    int    `json:"count"`
	// First and Last are when its first and last deletes were applied.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Greatest has the greatest order of each source.
	Greatest map[string]string `json:"greatest"`
	// Lost means that the file is gone, or that the table's key has changed since.
	Lost bool `json:"lost,omitempty"`
}

func parseState(properties map[string]string) (state, error) {
	s := state{Version: stateVersion}
	text, found := properties[stateProperty]
	if !found {
		return s, nil
	}
	err := json.Unmarshal([]byte(text), &s)
	switch {
	case s.Version > stateVersion:
		return s, fmt.Errorf("a later release of Millrace has written the table, in version %d of the property %s; upgrade this worker", s.Version, stateProperty)
	case err != nil || slices.Contains(s.Shards, nil):
		return s, fmt.Errorf("the table's property %s has been edited; restore it from an earlier metadata file", stateProperty)
	}
	return s, nil
}

func (s *state) String() string {
	text, _ := json.Marshal(s) // These types cannot fail.
	return string(text)
}

// forget replaces the oldest remembered deletes by horizons. A horizon drops every earlier change of a key
// that has no row. That would lose a row from a lagging partition, so it waits until the table is complete.
func (s *state) forget(now time.Time) {
	count := 0
	for _, f := range s.Deletes {
		count += f.Count
	}
	for len(s.Deletes) > 0 {
		oldest := s.Deletes[0]
		due := now.Sub(oldest.Last) > rememberFor || count-oldest.Count >= maxRemembered ||
			slices.ContainsFunc(s.Deletes, func(f deletesFile) bool { return f.Lost })
		if !due || s.Complete.Sub(oldest.Last) < maxClockSkew {
			return
		}
		for _, shard := range s.Shards {
			shard.forget(oldest)
		}
		s.Deletes, count = s.Deletes[1:], count-oldest.Count
	}
}

// A file of remembered deletes stops growing at this size or age, so that its deletes can be forgotten in time.
const maxDeletesInFile, maxDeletesSpan = maxRemembered / 8, rememberFor / 4

// filesToAbsorb returns how many of the newest files are copied into one with count more deletes.
// A file is copied only into one of at least 1.5 times its size, which keeps both the files and the copies few.
func (s *state) filesToAbsorb(count int, now time.Time) (n int) {
	for _, f := range slices.Backward(s.Deletes) {
		if f.Lost || f.Count > 2*count || f.Count+count > maxDeletesInFile || now.Sub(f.First) > maxDeletesSpan {
			break
		}
		n, count = n+1, count+f.Count
	}
	return n
}
