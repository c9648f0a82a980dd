// Package icebergtest has a catalog and a store in memory, in which any request can fail.
package icebergtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// Fault is what becomes of a request.
type Fault int

// The faults. After each, the caller gets a retriable error, which for a commit is iceberg.ErrUnknownOutcome.
const (
	None        Fault = iota
	LostRequest       // It has no effect.
	LostReply         // It takes effect.
	LateRequest       // It takes effect at DeliverLate.
)

// Request is one call of the catalog or the store.
type Request struct {
	Operation string // "write", "read", "list", "delete", "create-namespace", "create", "load" or "commit"
	Target    string // A location, or a name in the catalog.
}

// ErrFault is in the error of each request that a Fault struck.
var ErrFault = errors.New("an injected fault")

// state is what all the clients of one warehouse share.
type state struct {
	mu         sync.Mutex
	files      map[string][]byte
	namespaces map[string]bool
	tables     map[iceberg.Name]*iceberg.Metadata
	late       []func() error
}

// Warehouse is an iceberg.Catalog, and the iceberg.FileIO of its tables.
type Warehouse struct {
	state *state
	now   func() time.Time
	fault func(Request) Fault
}

// New returns an empty warehouse. If now is nil, it uses the real time.
func New(now func() time.Time) *Warehouse {
	if now == nil {
		now = time.Now
	}
	return &Warehouse{now: now, state: &state{files: map[string][]byte{}, namespaces: map[string]bool{}, tables: map[iceberg.Name]*iceberg.Metadata{}}}
}

// WithFaults returns another client of the same warehouse, which calls fault before each request.
// To crash a process, fail all its requests from some step on. The function may use other clients, to let their commits
// come first. It may be called from several goroutines.
func (w *Warehouse) WithFaults(fault func(Request) Fault) *Warehouse {
	return &Warehouse{state: w.state, now: w.now, fault: fault}
}

// Clone returns a warehouse that starts with the same tables and files, and goes its own way.
func (w *Warehouse) Clone(now func() time.Time) *Warehouse {
	w.state.mu.Lock()
	defer w.state.mu.Unlock()
	return &Warehouse{now: now, state: &state{files: maps.Clone(w.state.files), namespaces: maps.Clone(w.state.namespaces), tables: maps.Clone(w.state.tables)}}
}

// DeliverLate carries out the requests that LateRequest has held back.
func (w *Warehouse) DeliverLate() {
	w.state.mu.Lock()
	defer w.state.mu.Unlock()
	for _, effect := range w.state.late {
		_ = effect() // Nobody waits for the reply.
	}
	w.state.late = nil
}

// Sizes returns the size of each file, by its location.
func (w *Warehouse) Sizes() map[string]int {
	w.state.mu.Lock()
	defer w.state.mu.Unlock()
	sizes := make(map[string]int, len(w.state.files))
	for location, content := range w.state.files {
		sizes[location] = len(content)
	}
	return sizes
}

// do carries out a request's effect under the lock, as its fault allows.
func (w *Warehouse) do(ctx context.Context, operation, target string, effect func() error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	fault := None
	if w.fault != nil {
		fault = w.fault(Request{Operation: operation, Target: target})
	}
	w.state.mu.Lock()
	defer w.state.mu.Unlock()
	switch fault {
	case None:
		return effect()
	case LostReply:
		_ = effect()
	case LateRequest:
		w.state.late = append(w.state.late, effect)
	}
	if operation == "commit" {
		return connect.Retriable(fmt.Errorf("%w: %w", iceberg.ErrUnknownOutcome, ErrFault))
	}
	return connect.Retriable(fmt.Errorf("%s %s: %w", operation, target, ErrFault))
}

// Write implements iceberg.FileIO.
func (w *Warehouse) Write(ctx context.Context, location string, content *io.SectionReader) error {
	stored := make([]byte, content.Size())
	_, err := io.ReadFull(io.NewSectionReader(content, 0, content.Size()), stored)
	if err != nil {
		return err
	}
	return w.do(ctx, "write", location, func() error {
		w.state.files[location] = stored
		return nil
	})
}

// Read implements iceberg.FileIO.
func (w *Warehouse) Read(ctx context.Context, location string, offset, length int64) ([]byte, error) {
	var content []byte
	err := w.do(ctx, "read", location, func() error {
		stored, found := w.state.files[location]
		if !found {
			return fmt.Errorf("%w: %s", iceberg.ErrNoSuchFile, location)
		}
		content = stored
		return nil
	})
	if err != nil {
		return nil, err
	}
	if length < 0 {
		length = int64(len(content)) - offset
	}
	if offset < 0 || length < 0 || offset+length > int64(len(content)) {
		return nil, fmt.Errorf("%s has no %d bytes at %d", location, length, offset)
	}
	return slices.Clone(content[offset : offset+length]), nil
}

// List implements iceberg.FileIO.
func (w *Warehouse) List(ctx context.Context, prefix string, visit func(location string)) error {
	var locations []string
	err := w.do(ctx, "list", prefix, func() error {
		locations = slices.Sorted(maps.Keys(w.state.files))
		return nil
	})
	if err != nil {
		return err
	}
	for _, location := range locations {
		if strings.HasPrefix(location, prefix) {
			visit(location)
		}
	}
	return nil
}

// Delete implements iceberg.FileIO.
func (w *Warehouse) Delete(ctx context.Context, location string) error {
	return w.do(ctx, "delete", location, func() error {
		delete(w.state.files, location)
		return nil
	})
}
