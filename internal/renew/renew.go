// Package renew keeps credentials that expire, such as tickets and tokens, so that all clients of a process share them.
package renew

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	fetchTimeout = 30 * time.Second
	// pause is the least time between two fetches. It keeps retrying clients from flooding the issuer.
	pause = time.Second
	// refusalPause follows the refusal of credentials that have worked. Frequent attempts could lock their account.
	refusalPause = 30 * time.Second
	logInterval  = 30 * time.Second
	// patience is how long a caller waits for a new value while the old one is still good.
	patience = 2 * time.Second
	// longestMargin is the most time before its expiry at which a value is given up. It covers a login in progress.
	longestMargin = 30 * time.Second
)

// logger is nil unless [LogTo] has been called.
var logger atomic.Pointer[slog.Logger]

// LogTo has all caches report their failures, which a client that retries or still has a value would not show.
func LogTo(l *slog.Logger) { logger.Store(l) }

// Lease is a value and the time in which it is valid.
type Lease[T any] struct {
	Value      T
	Start, End time.Time
}

// isFresh is true for the first four fifths of the lease, which is also when Java's clients renew.
func (l *Lease[T]) isFresh(now time.Time) bool { return now.Before(l.End.Add(-l.End.Sub(l.Start) / 5)) }

// IsUsable reports whether enough of the lease is left for a login.
func (l *Lease[T]) IsUsable(now time.Time) bool {
	return now.Before(l.End.Add(-min(l.End.Sub(l.Start)/20, longestMargin)))
}

// Fetch asks the issuer for a value.
type Fetch[T any] func(context.Context) (Lease[T], error)

// Cache holds one value for each key. The zero Cache is empty, and it is safe for concurrent use.
type Cache[K comparable, T any] struct {
	mu      sync.Mutex
	entries map[K]*entry[T]
}

type entry[T any] struct {
	lease Lease[T]
	// err is the outcome of the last fetch.
	err         error
	pausedUntil time.Time
	loggedAt    time.Time
	hasWorked   bool
	// fetching is closed when the running fetch ends, and is nil if there is none.
	fetching chan struct{}
}

// Get returns the value of a key, and fetches a new one once it is no longer fresh. Concurrent callers share one fetch.
// If that fails or is slow, the old value serves for as long as it is usable. Once a key has had a value, every
// error is retriable, since its settings are right: a keytab may be in the middle of being replaced, for example.
func (c *Cache[K, T]) Get(ctx context.Context, key K, fetch Fetch[T]) (value T, _ error) {
	e, fetching, hasFallback := c.startFetch(ctx, key, fetch)
	if fetching != nil {
		var impatient <-chan time.Time
		if hasFallback {
			impatient = time.After(patience)
		}
		if err := wait(ctx, fetching, impatient); err != nil {
			return value, err
		}
		if hasFallback && !c.isUsable(e) { // It has run out during the wait.
			if err := wait(ctx, fetching, nil); err != nil {
				return value, err
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.err != nil && !e.lease.IsUsable(time.Now()) {
		return value, e.err
	}
	return e.lease.Value, nil
}

func wait(ctx context.Context, fetching <-chan struct{}, impatient <-chan time.Time) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-fetching:
	case <-impatient:
	}
	return nil
}

func (c *Cache[K, T]) isUsable(e *entry[T]) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return e.lease.IsUsable(time.Now())
}

// startFetch starts a fetch if one is due and none runs.
func (c *Cache[K, T]) startFetch(ctx context.Context, key K, fetch Fetch[T]) (_ *entry[T], fetching <-chan struct{}, hasFallback bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[K]*entry[T]{}
	}
	if c.entries[key] == nil {
		c.entries[key] = &entry[T]{}
	}
	e, now := c.entries[key], time.Now()
	usable := e.lease.IsUsable(now)
	paused := now.Before(e.pausedUntil) && (usable || e.err != nil)
	if e.fetching == nil && !e.lease.isFresh(now) && !paused {
		e.fetching = make(chan struct{})
		go c.run(context.WithoutCancel(ctx), e, fetch) // Other callers wait for it, so it outlives this one.
	}
	return e, e.fetching, usable
}

func (c *Cache[K, T]) run(ctx context.Context, e *entry[T], fetch Fetch[T]) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var lease Lease[T]
	err := connect.Guard(func() (err error) {
		lease, err = fetch(ctx)
		return err
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	e.pausedUntil = time.Now().Add(pause)
	if err == nil {
		e.lease, e.hasWorked = lease, true
	} else if e.hasWorked && !connect.IsRetriable(err) {
		e.pausedUntil, err = time.Now().Add(refusalPause), connect.Retriable(err)
	}
	if log := logger.Load(); log != nil && err != nil && time.Since(e.loggedAt) > logInterval {
		e.loggedAt = time.Now()
		log.Warn("cannot get credentials for a login", "error", err)
	}
	close(e.fetching)
	e.err, e.fetching = err, nil
}

// Forget drops the values whose keys match, after a server has refused one. A value that has just been fetched stays.
func (c *Cache[K, T]) Forget(matches func(K) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, e := range c.entries {
		if matches(key) && e.fetching == nil && time.Now().After(e.pausedUntil) {
			c.entries[key] = &entry[T]{hasWorked: e.hasWorked} // A caller may still be reading the old entry.
		}
	}
}
