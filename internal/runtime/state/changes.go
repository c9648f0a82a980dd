package state

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

const (
	// keyChange starts a key of the status topic. Each change has a key of its own, so that two workers can record theirs at once.
	keyChange = "millrace-change-"
	// changesKept is for each connector, and removedChangesKept for all removed connectors together.
	changesKept, removedChangesKept = 20, 100
)

// Changes returns the latest changes that callers have made to a connector, newest first.
func (s *StatusStore) Changes(connector string) []consoleapi.Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := []consoleapi.Change{}
	for _, key := range newestFirst(s.changes[connector]) {
		changes = append(changes, s.changes[connector][key])
	}
	return changes[:min(len(changes), changesKept)]
}

// PutChange records a change, and deletes those that are too old to keep. configs tells which connectors exist.
func (s *StatusStore) PutChange(connector string, change consoleapi.Change, configs *Snapshot) {
	s.mu.Lock()
	outdated := outdatedChanges(s.changes, connector, change, configs)
	s.mu.Unlock()
	s.send(keyChange+rand.Text()+keyTopicConnector+connector, change)
	for _, key := range outdated {
		s.send(key, nil)
	}
}

// outdatedChanges returns the keys to delete when a change is added.
func outdatedChanges(all map[string]map[string]consoleapi.Change, connector string, added consoleapi.Change, configs *Snapshot) []string {
	own := newestFirst(all[connector])
	outdated := slices.Clone(own[min(len(own), changesKept-1):])
	// A script that repeats one action must not push out all the edits.
	if len(own) > 0 && isRepeat(all[connector][own[0]], added) {
		outdated = slices.Concat(own[:1], own[min(len(own), changesKept):])
	}
	removed := map[string]consoleapi.Change{}
	for name, changes := range all {
		if !configs.Has(ConnectorID(name)) && name != connector {
			maps.Copy(removed, changes)
		}
	}
	return append(outdated, newestFirst(removed)[min(len(removed), removedChangesKept):]...)
}

func isRepeat(a, b consoleapi.Change) bool {
	return a.User == b.User && a.Address == b.Address && a.Action == b.Action && a.Detail == b.Detail && a.Differences == nil && b.Differences == nil
}

func newestFirst(changes map[string]consoleapi.Change) []string {
	return slices.SortedFunc(maps.Keys(changes), func(a, b string) int { return cmp.Or(changes[b].At.Compare(changes[a].At), cmp.Compare(a, b)) })
}
