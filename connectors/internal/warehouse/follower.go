package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

const (
	// reopenInterval is how often a source that fails is opened again, in case a secret or an address has changed.
	reopenInterval = time.Minute
	// offsetInterval is how often a follower that readsOffset does so.
	offsetInterval = 3 * time.Second
)

// follower does all the I/O with one source, on a goroutine of its own, so that a source that is down delays no other.
type follower struct {
	connector string
	upstream  table.Upstream
	builder   *builder
	// readsOffset means that the view is to have completeUntil.
	readsOffset bool
	// Other goroutines use only view, published, which gets a signal for each new view, and wanted, on which they ask for one.
	view              atomic.Pointer[sourceView]
	published, wanted chan struct{}

	// source is nil until it has been opened, from the config of configVersion.
	source             *table.Source
	configVersion      string
	opened, offsetRead time.Time
	// definitions is that of the gaps before the shards were read, or nil if they have not been read from source.
	definitions *int64
	reloads     reloadTracker
	reported    reportedLosses
	// losses are those of the last round, and idle means that nothing is due until they or the gaps change.
	losses []table.TopicLoss
	idle   bool
}

func newFollower(connector string, upstream table.Upstream, b *builder) *follower {
	f := &follower{connector: connector, upstream: upstream, builder: b, published: make(chan struct{}, 1), wanted: make(chan struct{}, 1)}
	f.view.Store(&sourceView{})
	return f
}

// round reads the source once, sends it what is due, and publishes the result.
func (f *follower) round(ctx context.Context, now time.Time) error {
	next := *f.view.Load()
	var completeUntil time.Time
	err := f.open(ctx, now, next.err != nil)
	if err == nil {
		completeUntil = f.readOffset(ctx, now)
		err = f.read(ctx, now, &next)
	}
	if err != nil || next.err != nil {
		next.version++
	}
	next.err, next.undefined = err, nil
	if err != nil && !next.defined.Equal(now) {
		next.undefined = fmt.Errorf("the tables of %s cannot be read: %w", f.connector, err)
	}
	if err == nil {
		next.asOf, next.completeUntil = now, cmp.Or(completeUntil, next.completeUntil)
	}
	f.publish(&next)
	return err
}

func (f *follower) publish(view *sourceView) {
	f.view.Store(view)
	signal(f.published)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default: // The last signal has not been taken yet.
	}
}

// readOffset returns the time up to which the source has delivered, or zero. An error only delays that time.
func (f *follower) readOffset(ctx context.Context, now time.Time) time.Time {
	if !f.readsOffset || now.Sub(f.offsetRead) < offsetInterval {
		return time.Time{}
	}
	f.offsetRead = now
	positions, _ := f.upstream.SourceOffsets(ctx, f.connector)
	for _, p := range positions {
		if reflect.DeepEqual(p.Partition, f.source.Database.Partition()) {
			return f.source.Database.Progress(p.Offset).CompleteUntil
		}
	}
	return time.Time{}
}

func (f *follower) open(ctx context.Context, now time.Time, failing bool) error {
	version := f.upstream.ConfigVersion(f.connector)
	isCurrent := f.source != nil && version == f.configVersion
	if isCurrent && (!failing || now.Sub(f.opened) < reopenInterval) {
		return nil
	}
	f.opened = now
	source, err := f.upstream.OpenSource(ctx, f.connector, f.builder.layout)
	switch {
	case err != nil && isCurrent: // The gaps can be read while MySQL is down.
		return nil
	case err != nil:
		return err
	}
	f.close()
	f.source, f.configVersion = source, version
	f.definitions, f.reported, f.idle = nil, nil, false
	return nil
}

func (f *follower) close() {
	if f.source != nil {
		_ = f.source.Database.Close() // Each write has been acknowledged or has failed by now.
	}
}

// read updates view as far as it can. The order of its steps makes a reload's floor safe: the gaps tell that Kafka has
// the reload's rows, then the progress that the sink has passed them, and then the losses whether it has left any out.
func (f *follower) read(ctx context.Context, now time.Time, view *sourceView) error {
	gaps, err := f.source.Database.Gaps(ctx)
	if err != nil {
		return err
	}
	if f.idle && gaps == view.gaps && slices.Equal(f.losses, f.upstream.Losses()) {
		view.defined = now
		return nil
	}
	f.idle = false
	view.version++
	shardsErr := f.readShards(ctx, gaps.Definitions, view)
	if f.definitions == nil {
		return shardsErr
	}
	if shardsErr == nil {
		view.defined = now
	}
	view.gaps = gaps
	// Mends come first as well as last, since asking Kafka for the progress may take long.
	mendErr := f.requestMends(ctx, view)
	progressErr := f.readProgress(ctx, view)
	reported, lossErr := f.reportLosses(ctx, now, view)
	if lossErr == nil {
		view.passed = f.reloads.passed
	}
	if reported && mendErr == nil {
		mendErr = f.requestMends(ctx, view)
	}
	err = errors.Join(shardsErr, mendErr, progressErr, lossErr)
	f.idle = err == nil && !reported && len(f.reloads.pending) == 0 &&
		!slices.ContainsFunc(f.losses, func(loss table.TopicLoss) bool { return mayWait(loss, now) })
	return err
}

func (f *follower) readShards(ctx context.Context, definitions int64, view *sourceView) error {
	if f.definitions != nil && *f.definitions == definitions {
		return nil
	}
	shards, err := f.builder.shardsOf(ctx, f.source, view.shards)
	if err != nil {
		return fmt.Errorf("reading its tables: %w", err)
	}
	view.shards, f.definitions = shards, &definitions
	return nil
}

func (f *follower) readProgress(ctx context.Context, view *sourceView) error {
	topics := f.reloads.follow(view.shards, view.gaps)
	if len(topics) == 0 {
		return nil
	}
	progress, err := f.upstream.Progress(ctx, topics)
	if err != nil {
		return fmt.Errorf("finding out whether its reloads have landed: %w", err)
	}
	f.reloads.observe(progress)
	return nil
}

// reportLosses returns nil once the view's gaps show an open loss for each table that has a loss which no reload has covered.
func (f *follower) reportLosses(ctx context.Context, now time.Time, view *sourceView) (reported bool, _ error) {
	f.losses = f.upstream.Losses()
	f.reported = f.reported.only(f.losses)
	for {
		reports := f.reported.due(f.losses, view.shards, view.gaps, f.builder.policy, now)
		if len(reports) == 0 {
			return reported, nil
		}
		for _, report := range reports {
			if err := f.source.Database.ReportLoss(ctx, report); err != nil {
				return reported, fmt.Errorf("reporting a loss: %w", err)
			}
			f.reported.add(report)
		}
		gaps, err := f.source.Database.Gaps(ctx)
		if err != nil {
			return reported, err
		}
		view.gaps, reported = gaps, true
	}
}

func (f *follower) requestMends(ctx context.Context, view *sourceView) error {
	var names []connect.TableName
	for _, s := range view.shards {
		recorded := view.gaps.Of(s.id.Name())
		if s.alone != nil && len(recorded.Stale) > 0 && f.builder.policy.Decide(s.alone.traits[0], table.ShardGaps{Recorded: recorded}).NeedsMend {
			names = append(names, s.id.Name())
		}
	}
	if len(names) == 0 {
		return nil
	}
	if err := f.source.Database.RequestMend(ctx, names); err != nil {
		return fmt.Errorf("asking for a mend: %w", err)
	}
	return nil
}
