package register

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/success"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/table"
)

// interval is the time between two rounds.
const interval = 2 * time.Second

// Options are what a [Registrar] needs of its sink.
type Options struct {
	Config *Config
	Env    *connect.TaskEnv
	// Catalog is closed when [Registrar.Run] ends.
	Catalog catalog.Catalog
	Store   store.Store
	Names   *partition.Names
	// Bucket and Extension are those of the sink's [table.Files], and Zone is the views'.
	Bucket    table.Bucket
	Extension string
	Zone      javatime.Zone
}

// Registrar keeps the catalog for a whole connector. Each change follows from a comparison with what the catalog
// holds, so it stores no state, and it repairs what a former task 0 that is still running may do.
type Registrar struct {
	options Options
	// requests carries the markers' work to the goroutine of Run.
	requests chan markerRequest

	arrivedMu sync.Mutex
	// arrived holds the tables that are new or changed since the last round, by name.
	arrived map[string]*table.Table

	// Only the goroutine of Run uses the fields below.
	updater updater
	reports reportReader
	status  status
	// entries are keyed by directory.
	entries     map[string]*entry
	hasDatabase bool
}

type markerRequest struct {
	// paths holds, for each table's directory, the paths below it that are about to get markers.
	paths map[string][]string
	reply chan error
}

// NewRegistrar returns a registrar that has not looked at anything yet.
func NewRegistrar(o Options) *Registrar {
	return &Registrar{
		options: o, requests: make(chan markerRequest), arrived: map[string]*table.Table{}, entries: map[string]*entry{},
		updater: updater{catalog: o.Catalog, bucket: o.Store, env: o.Env}, status: newStatus(o.Env),
		reports: reportReader{bucket: o.Store, prefix: reportsPrefix(o.Names, o.Env.Connector), last: map[string]report{}},
	}
}

// SetTables implements warehouse.Destination.
func (r *Registrar) SetTables(tables []*table.Table) {
	r.arrivedMu.Lock()
	defer r.arrivedMu.Unlock()
	for _, t := range tables {
		r.arrived[t.Name] = t
	}
}

// AddPartitions is a [success.Precondition]: it returns nil once the directories have their partitions, even the
// empty ones. The tables that exist at the watermark must have been passed to SetTables.
func (r *Registrar) AddPartitions(ctx context.Context, _ time.Time, directories []success.Complete) error {
	request := markerRequest{paths: map[string][]string{}, reply: make(chan error, 1)}
	for _, complete := range directories {
		for _, directory := range complete.Tables {
			request.paths[directory] = append(request.paths[directory], complete.Path)
		}
	}
	select {
	case r.requests <- request:
		return <-request.reply
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run returns when ctx has ended. What goes wrong meanwhile is shown, and does not stop the sink.
func (r *Registrar) Run(ctx context.Context) {
	defer r.options.Catalog.Close()
	defer r.status.clear()
	retry := backoff.Backoff{Min: interval, Max: maxRetryDelay / 3}
	for delay := interval / 4; ; {
		var request markerRequest
		select {
		case request = <-r.requests:
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
		endWait := r.status.startRound()
		err := r.round(ctx, time.Now(), request.paths)
		endWait()
		if ctx.Err() == nil {
			r.status.show(err, r.sortedEntries(), time.Now())
		}
		if request.reply != nil {
			request.reply <- r.checkMarkable(err, request.paths)
		}
		if err == nil {
			retry.Reset()
		}
		delay = retry.Next()
	}
}

// round updates each table that is due, or has paths in toMark. It fails if the catalog or the bucket is out of reach.
func (r *Registrar) round(ctx context.Context, now time.Time, toMark map[string][]string) error {
	// A table that arrives later is listed later, so that listing finds the directories which this round ignores.
	found, reportsErr := r.reports.read(ctx)
	r.takeArrivals()
	r.takeNews(found)
	if !r.hasDatabase {
		if err := r.options.Catalog.CreateDatabase(ctx); err != nil {
			return err
		}
		r.hasDatabase = true
	}
	for _, e := range r.sortedEntries() {
		for _, path := range toMark[e.directory] {
			e.pending[path] = true
			e.next = time.Time{}
		}
		if !e.isDue(now) {
			continue
		}
		err := r.update(ctx, e)
		e.finish(err, now)
		if holdsMarkers(err) {
			r.hasDatabase = false // Someone may have dropped it.
		}
		if connect.IsRetriable(err) || ctx.Err() != nil {
			return err
		}
	}
	return reportsErr
}

// update brings one table up to date. If that is refused, a query must fail rather than get an outdated view's answer.
func (r *Registrar) update(ctx context.Context, e *entry) error {
	err := e.err
	if e.definition != nil {
		err = r.updater.update(ctx, e)
	} else {
		clear(e.pending) // There is no table to add them to, and one that is made later starts with a listing.
		e.needsListing = true
	}
	if err == nil || connect.IsRetriable(err) || ctx.Err() != nil {
		return err
	}
	return errors.Join(err, r.updater.dropOutdatedViews(ctx, e, r.options.mark(e.directory)))
}

func (r *Registrar) takeArrivals() {
	r.arrivedMu.Lock()
	arrived := r.arrived
	r.arrived = map[string]*table.Table{}
	r.arrivedMu.Unlock()
	for name, t := range arrived {
		directory := r.options.Names.Directory(name)
		e := r.entries[directory]
		if e == nil {
			e = newEntry(name, directory)
			r.entries[directory] = e
		}
		e.definition, e.err = r.options.define(t)
		e.next = time.Time{}
		if e.definition != nil {
			for _, note := range e.definition.notes {
				r.options.Env.WarnOnce("In the catalog's table for " + name + ", " + note)
			}
		}
	}
}

func (r *Registrar) takeNews(found news) {
	for _, e := range r.entries {
		e.needsListing = e.needsListing || found.incomplete
	}
	for _, directory := range found.directories {
		// A routed topic's name may have slashes, so any level may be a table's.
		for end := range len(directory) - 1 {
			if e := r.entries[directory[:end+1]]; e != nil {
				e.addPath(strings.TrimSuffix(directory[end+1:], "/"))
			}
		}
	}
}

// checkMarkable takes the outcome of a round that was given the paths.
func (r *Registrar) checkMarkable(roundErr error, paths map[string][]string) error {
	if roundErr != nil {
		return fmt.Errorf("the catalog lacks their partitions: %w", roundErr)
	}
	for _, e := range r.sortedEntries() {
		if len(paths[e.directory]) > 0 && holdsMarkers(e.err) {
			return fmt.Errorf("the catalog lacks partitions of %s: %w", e.name, e.err)
		}
	}
	return nil
}

func (r *Registrar) sortedEntries() []*entry {
	return slices.SortedFunc(maps.Values(r.entries), func(a, b *entry) int { return strings.Compare(a.directory, b.directory) })
}
