package register

import (
	"errors"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/catalog"
)

const (
	// recheckInterval is how soon the sink notices that someone has dropped or changed a table that gets no new partitions.
	recheckInterval = 5 * time.Minute
	maxRetryDelay   = 30 * time.Second
	// maxPending bounds the memory of a long outage.
	maxPending = 1000
)

// entry is one of the sink's directories, and what the catalog may still lack of it.
type entry struct {
	// name is the table's, and directory the prefix of its keys.
	name, directory string
	// definition is nil if there can be none. err then says why.
	definition *definition
	// pending holds the paths below the directory that may have no partition.
	pending map[string]bool
	// needsListing means that paths which are not pending may have none either.
	needsListing bool

	// err is the outcome of the last update, and next is when another is due.
	err   error
	next  time.Time
	retry backoff.Backoff
}

func newEntry(name, directory string) *entry {
	return &entry{name: name, directory: directory, pending: map[string]bool{}, needsListing: true, retry: backoff.Backoff{Min: interval, Max: maxRetryDelay}}
}

// addPath notes a directory that has an object.
func (e *entry) addPath(path string) {
	if len(e.pending) >= maxPending {
		e.needsListing = true
		return
	}
	e.pending[path] = true
}

// isDue leaves a table that has failed alone until its next attempt.
func (e *entry) isDue(now time.Time) bool {
	hasNews := e.err == nil && (e.needsListing || len(e.pending) > 0)
	return hasNews || !now.Before(e.next)
}

// finish takes the outcome of an update. An outage is not the table's fault, and leaves it due.
func (e *entry) finish(err error, now time.Time) {
	switch {
	case connect.IsRetriable(err):
		e.next = time.Time{}
	case err != nil:
		e.err, e.next = err, now.Add(e.retry.Next())
	default:
		e.err, e.next = nil, now.Add(recheckInterval)
		e.retry.Reset()
	}
}

// holdsMarkers reports whether markers wait for an error to pass. They do not wait for a table that the sink does not keep.
func holdsMarkers(err error) bool {
	return err != nil && !errors.Is(err, errClash) && !errors.Is(err, catalog.ErrUnfit)
}
