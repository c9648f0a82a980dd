package report

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Tables lists the tables that are captured at present. It is safe for concurrent use.
type Tables struct {
	// FoldsNames means that the server takes every name in lower case. It is set before the first table is added.
	FoldsNames bool

	mu     sync.Mutex
	byName map[string]*capturedTable
}

type capturedTable struct {
	topic string
	rows  atomic.Int64
}

// Add lists a table, given as database.table, and returns the count of its rows that have been read.
func (t *Tables) Add(name, topic string) *atomic.Int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	name = t.fold(name)
	if t.byName == nil {
		t.byName = map[string]*capturedTable{}
	}
	if t.byName[name] == nil {
		t.byName[name] = &capturedTable{topic: topic}
	}
	return &t.byName[name].rows
}

// Remove takes a table off the list.
func (t *Tables) Remove(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byName, t.fold(name))
}

// Clear empties the list.
func (t *Tables) Clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.byName)
}

func (t *Tables) fold(name string) string {
	if t.FoldsNames {
		return strings.ToLower(name)
	}
	return name
}

func (t *Tables) all() map[string]*capturedTable {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.byName)
}

// countWith counts the listed tables together with some others, which may be listed too.
func (t *Tables) countWith(others []string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.byName) + len(slices.DeleteFunc(others, func(name string) bool { return t.byName[t.fold(name)] != nil }))
}
