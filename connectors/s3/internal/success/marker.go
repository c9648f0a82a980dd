package success

import (
	"context"
	"fmt"
	"math"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

const (
	markerName = "_SUCCESS"
	// markerMetadata tells the sink's markers from those of other jobs.
	markerMetadata = "complete"
	// maxLookBack is how many directories a sink's first markers may reach back: a week, if they are hours.
	maxLookBack = 168
	maxRequests = 8
	// warnAfter is the number of failures in a row before one is logged. A source that is just starting causes fewer.
	warnAfter = 3
)

// Marker writes the markers of a whole connector. Writing one twice does no harm, so
// it needs no fencing against a former task that is still running.
type Marker struct {
	config   *Config
	names    *partition.Names
	calendar *partition.Calendar
	bucket   store.Browser
	env      *connect.SinkEnv

	// completeUntil is a time in the first directory that is not marked, or 0 if unknown.
	completeUntil int64
	pending       *target
	tables        tableFinder
	gauge         connect.Gauge
	preconditions []Precondition
}

// Complete is a directory of each table that is about to get its marker.
type Complete struct {
	// Tables are the prefixes of the tables' keys. Each ends in a slash.
	Tables []string
	// Path is the directory below each of them, such as dt=2026-03-01/hour=08.
	Path string
}

// Precondition does what must precede the markers of some directories, which are in order of time.
// watermark is the one that has closed them. After an error the markers wait, and it is called again.
type Precondition func(ctx context.Context, watermark time.Time, directories []Complete) error

// Require adds a precondition. Call it before Run.
func (m *Marker) Require(p Precondition) { m.preconditions = append(m.preconditions, p) }

// target is a watermark, and the end offsets that the topics had after it was read. The
// directories before the watermark are complete once the sink has committed those offsets.
type target struct {
	watermark int64
	ends      map[connect.TopicPartition]connect.Extent
}

// NewMarker returns a marker that has not looked at anything yet.
func NewMarker(config *Config, partitioner *partition.Config, bucket store.Browser, env *connect.SinkEnv) *Marker {
	return &Marker{
		config: config, names: &partitioner.Names, calendar: partitioner.Calendar(), bucket: bucket, env: env,
		tables: tableFinder{names: &partitioner.Names, bucket: bucket, isOurs: map[string]bool{}},
		gauge:  env.Metrics.Gauge("millrace_s3_complete_until_seconds", "A time in the first directory that has no _SUCCESS yet."),
	}
}

// Run marks until ctx ends. What keeps it from marking is logged, and does not stop the sink.
func (m *Marker) Run(ctx context.Context) {
	var failures int
	var warned time.Time
	for backoff.Sleep(ctx, m.config.interval) == nil {
		err := m.Step(ctx)
		failures++
		if err == nil {
			failures = 0
		} else if failures >= warnAfter && time.Since(warned) > time.Minute && ctx.Err() == nil {
			m.env.Logger.Warn("No directory can be marked complete", "cause", err)
			warned = time.Now()
		}
	}
}

// Step looks once, and marks what is complete.
func (m *Marker) Step(ctx context.Context) error {
	if m.pending == nil {
		if err := m.begin(ctx); err != nil || m.pending == nil {
			return err
		}
	}
	now, err := m.env.Upstream.Extents(ctx)
	if err != nil {
		return err
	}
	for tp, then := range m.pending.ends {
		if extent, exists := now[tp]; exists && !extent.Passed(min(then.End, extent.End)) {
			return nil
		}
	}
	if err := m.mark(ctx, m.pending); err != nil {
		return err
	}
	m.pending = nil
	return nil
}

// begin sets pending, if the watermark has passed a directory that is not marked.
func (m *Marker) begin(ctx context.Context) error {
	if m.completeUntil == 0 {
		metadata, err := m.bucket.Metadata(ctx, m.progressKey())
		if err != nil {
			return err
		}
		m.completeUntil, _ = strconv.ParseInt(metadata, 10, 64) // none is 0
		m.gauge.Set(float64(m.completeUntil) / 1000)
	}
	watermark, err := m.watermark(ctx)
	if err != nil {
		return err
	}
	if closed, _ := m.closed(watermark); len(closed) == 0 {
		return nil
	}
	ends, err := m.env.Upstream.Extents(ctx)
	if err == nil {
		m.pending = &target{watermark, ends}
	}
	return err
}

// progressKey names the empty object whose metadata holds completeUntil.
func (m *Marker) progressKey() string {
	return m.names.Prefix() + "_millrace-complete-" + url.PathEscape(m.env.Connector)
}

// watermark returns the lowest of the sources' watermarks.
func (m *Marker) watermark(ctx context.Context) (int64, error) {
	least := int64(math.MaxInt64)
	for _, source := range m.config.sources {
		positions, err := m.env.Upstream.SourceOffsets(ctx, source)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", Setting, err)
		}
		// An offset under a former topic.prefix stays behind for good, so the highest counts.
		var highest int64
		var setAside any
		for _, p := range positions {
			if watermark, _ := p.Offset[debezium.OffsetWatermark].(int64); watermark > highest {
				highest, setAside = watermark, p.Offset[debezium.OffsetSetAside]
			}
		}
		switch {
		case highest == 0:
			return 0, fmt.Errorf("%s has no watermark; it needs millrace.source.watermark=true, and to finish its snapshot", source)
		case setAside != nil:
			return 0, fmt.Errorf("%s has set a table aside, whose changes are missing; capture it again", source)
		}
		least = min(least, highest)
	}
	return least, nil
}

func (m *Marker) closed(watermark int64) (_ []partition.Span, next int64) {
	if m.completeUntil == 0 {
		return m.calendar.Closed(watermark-maxLookBack*min(m.calendar.Duration(), 24*time.Hour.Milliseconds()), watermark)
	}
	return m.calendar.Closed(m.completeUntil, watermark)
}

// mark goes from old to new, and stores its progress last, so that the next task skips no directory.
func (m *Marker) mark(ctx context.Context, reached *target) error {
	spans, next := m.closed(reached.watermark)
	tables, err := m.tables.find(ctx, reached.ends, strings.Count(spans[0].Path, "/")+1)
	if err != nil || len(tables) == 0 {
		return err
	}
	if m.completeUntil == 0 {
		spans, err = m.sinceFirstObject(ctx, tables, spans)
		if err != nil {
			return err
		}
	}
	if err := m.meetPreconditions(ctx, reached.watermark, tables, spans); err != nil {
		return err
	}
	for _, span := range spans {
		group, ctx := connect.NewGroup(ctx)
		group.SetLimit(maxRequests)
		for _, table := range tables {
			group.Go(func() error {
				return m.bucket.Put(ctx, table+span.Path+"/"+markerName, markerMetadata, objectstore.Bytes(nil))
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		m.env.Logger.Info("Marked a directory complete", "directory", span.Path, "tables", len(tables))
	}
	if err := m.bucket.Put(ctx, m.progressKey(), strconv.FormatInt(next, 10), objectstore.Bytes(nil)); err != nil {
		return err
	}
	m.completeUntil = next
	m.gauge.Set(float64(next) / 1000)
	return nil
}

func (m *Marker) meetPreconditions(ctx context.Context, watermark int64, tables []string, spans []partition.Span) error {
	directories := make([]Complete, len(spans))
	for i, span := range spans {
		directories[i] = Complete{Tables: tables, Path: span.Path}
	}
	for _, meet := range m.preconditions {
		if err := meet(ctx, time.UnixMilli(watermark), directories); err != nil {
			return err
		}
	}
	return nil
}

// sinceFirstObject leaves out the spans from before any table had an object.
func (m *Marker) sinceFirstObject(ctx context.Context, tables []string, spans []partition.Span) ([]partition.Span, error) {
	for i, span := range spans {
		for _, table := range tables {
			if found, err := m.bucket.Search(ctx, table+span.Path+"/", func(string) bool { return true }); found || err != nil {
				return spans[i:], err
			}
		}
	}
	return nil, nil
}

// IsLate reports whether an object's directory is marked already.
func IsLate(ctx context.Context, bucket store.Store, key string) (bool, error) {
	directory, _ := path.Split(key)
	metadata, err := bucket.Metadata(ctx, directory+markerName)
	return metadata == markerMetadata, err
}
