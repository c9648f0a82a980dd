package task

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

const (
	maxErrors    = 20
	maxErrorSize = 4 << 10
)

// errorLog holds the latest errors of the tasks that have run on a worker, oldest first. It is safe for concurrent use.
type errorLog struct {
	mu     sync.Mutex
	byTask map[state.WorkID][]taskreport.Error
}

// add returns the entry that it has made, or has counted the error in.
func (l *errorLog) add(id state.WorkID, message string, remedies []connect.Remedy, now time.Time) taskreport.Error {
	if len(message) > maxErrorSize {
		message = strings.ToValidUTF8(message[:maxErrorSize], "") + "… (the worker's log has the rest)"
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byTask == nil {
		l.byTask = map[state.WorkID][]taskreport.Error{}
	}
	all, entry := l.byTask[id], taskreport.Error{Message: message, First: now, Last: now, Count: 1, Remedies: remedies}
	if last := len(all) - 1; last >= 0 && all[last].Message == message {
		entry.First, entry.Count = all[last].First, all[last].Count+1
		all = all[:last]
	}
	l.byTask[id] = append(all[max(len(all)+1-maxErrors, 0):], entry)
	return entry
}

func (l *errorLog) newestFirst(id state.WorkID) []taskreport.Error {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := slices.Clone(l.byTask[id])
	slices.Reverse(all)
	return all
}

// keepOnly forgets the errors of connectors that have been deleted.
func (l *errorLog) keepOnly(connectors map[string]state.Connector) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.byTask, func(id state.WorkID, _ []taskreport.Error) bool {
		_, exists := connectors[id.Connector]
		return !exists
	})
}
