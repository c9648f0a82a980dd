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

// taskKey tells a task from that of a deleted connector with the same name.
type taskKey struct {
	id state.WorkID
	// created is [state.Connector.Created].
	created int64
}

// stopKey names one stop of a connector.
type stopKey struct {
	connector string
	// resized is [state.Connector.Resized].
	resized int64
}

func stopOf(c state.Connector) stopKey { return stopKey{c.Name, c.Resized} }

// past is what a worker remembers of the tasks that have run on it. It is safe for concurrent use.
type past struct {
	mu sync.Mutex
	// errors are oldest first.
	errors map[taskKey][]taskreport.Error
	// doubts has the tables that were stale or suspect when a connector was stopped.
	doubts map[stopKey]taskreport.Tables
}

// addError returns the entry that it has made, or has counted the error in.
func (p *past) addError(key taskKey, message string, remedies []connect.Remedy, now time.Time) taskreport.Error {
	if len(message) > maxErrorSize {
		message = strings.ToValidUTF8(message[:maxErrorSize], "") + "… (the worker's log has the rest)"
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.errors == nil {
		p.errors = map[taskKey][]taskreport.Error{}
	}
	all, entry := p.errors[key], taskreport.Error{Message: message, First: now, Last: now, Count: 1, Remedies: remedies}
	if last := len(all) - 1; last >= 0 && all[last].Message == message {
		entry.First, entry.Count = all[last].First, all[last].Count+1
		all = all[:last]
	}
	p.errors[key] = append(all[max(len(all)+1-maxErrors, 0):], entry)
	return entry
}

func (p *past) latestErrors(key taskKey) []taskreport.Error {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := slices.Clone(p.errors[key])
	slices.Reverse(all)
	return all
}

// addDoubts takes the list of one of a connector's tasks.
func (p *past) addDoubts(key stopKey, list taskreport.Tables) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.doubts == nil {
		p.doubts = map[stopKey]taskreport.Tables{}
	}
	p.doubts[key] = taskreport.Merge(p.doubts[key], list)
}

func (p *past) lastDoubts(key stopKey) taskreport.Tables {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.doubts[key]
}

func (p *past) forgetOutdated(connectors map[string]state.Connector) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.errors, func(key taskKey, _ []taskreport.Error) bool {
		return connectors[key.id.Connector].Created != key.created
	})
	maps.DeleteFunc(p.doubts, func(key stopKey, _ taskreport.Tables) bool { return stopOf(connectors[key.connector]) != key })
}
