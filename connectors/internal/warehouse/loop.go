package warehouse

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/table"
)

const (
	// interval is the time between two rounds, of the loop and of each follower.
	interval = time.Second
	// awaitTimeout lets a few rounds pass.
	awaitTimeout = 5 * interval
	maxRequests  = 8
)

// Options are what a [Loop] needs of its sink.
type Options struct {
	Config *Config
	Env    *connect.SinkEnv
	// Layout is for the loop alone.
	Layout table.Layout
	Floors table.FloorStore
	// Destination may be nil.
	Destination Destination
}

// Loop puts together what each source's [follower] knows, and acts on it.
type Loop struct {
	options   Options
	policy    *table.GapPolicy
	followers *followers
	tables    tableSet
	floors    floorSync
	// outcome is that of the last decisions, which were made from the views with these versions.
	outcome  report
	versions viewVersions
	// handedOver means that the destination has every table of those views.
	handedOver bool
	// server has the last round's report, and is the one field that other goroutines read.
	server *reportServer
}

// NewLoop returns a loop that has not looked at anything yet, and serves its route.
func NewLoop(o Options) (*Loop, error) {
	fs, err := newFollowers(o.Config, o.Env, o.Layout)
	if err != nil {
		return nil, err
	}
	policy := fs.builder.policy
	return &Loop{
		options: o, policy: policy, followers: fs, tables: tableSet{builder: fs.builder},
		floors: floorSync{store: o.Floors, policy: policy, maxRequests: maxRequests}, server: newReportServer(o.Env.Routes),
	}, nil
}

// Reporter returns the tables and their suspects, as of the last round.
func (l *Loop) Reporter() connect.Reporter { return l.server }

// Run returns when ctx has ended. What goes wrong meanwhile is shown, and does not stop the sink.
func (l *Loop) Run(ctx context.Context) {
	defer l.followers.stopAll()
	env := l.options.Env.TaskEnv
	shown := gauges{metrics: env.Metrics}
	defer shown.show(&report{}) // The series outlast a restart of the task.
	failure := Outage{Env: env, What: "the bucket to store the floors"}
	defer failure.End()
	// Each round comes soon after the followers' own, which begin with the first.
	for delay := interval / 5; ; delay = interval {
		r := l.round(ctx, time.Now(), l.followers.views(ctx))
		shown.show(r)
		failure.Set(r.storeErr, time.Now())
		if backoff.Sleep(ctx, delay) != nil {
			return
		}
	}
}

func (l *Loop) round(ctx context.Context, now time.Time, views map[string]*sourceView) *report {
	l.tables.update(ctx, views)
	filesAsExpected := l.floors.load(ctx, now, l.tables.tables)
	if !l.versions.match(views) || !filesAsExpected || l.outcome.unstored > 0 || l.outcome.storeErr != nil {
		l.decideAndStore(ctx, now, views)
		l.handedOver = false
	}
	// The report lets markers pass, whose tables the destination must know by then.
	if l.options.Destination != nil && !l.handedOver {
		l.handOver(ctx, views)
		l.handedOver = len(l.tables.undelivered()) == 0
	}
	r := new(l.outcome)
	r.asOf = now
	for _, view := range views {
		if view.asOf.Before(r.asOf) {
			r.asOf = view.asOf
		}
	}
	l.server.report.Store(r)
	return r
}

func (l *Loop) decideAndStore(ctx context.Context, now time.Time, views map[string]*sourceView) {
	l.outcome, l.versions = l.tables.decide(views), versionsOf(views)
	l.floors.save(ctx, now, l.tables.tables)
	for _, t := range l.tables.tables {
		l.outcome.addFloorFile(t)
	}
	l.outcome.addSources(views)
}

// handOver holds back a table that may have shards in a source which has not been read, since it could lack columns.
func (l *Loop) handOver(ctx context.Context, views map[string]*sourceView) {
	due := l.tables.undelivered()
	allRead := true
	for _, view := range views {
		allRead = allRead && view.gaps != nil
	}
	if len(due) > 0 && !allRead {
		incomplete, err := l.tablesOfUnknownTopics(ctx)
		if err != nil {
			return // The source's outage is shown already, and this ends with it.
		}
		due = slices.DeleteFunc(due, func(t *sinkTable) bool { return incomplete[t.name] })
	}
	if len(due) == 0 {
		return
	}
	tables := make([]*table.Table, len(due))
	for i, t := range due {
		tables[i], t.handedOver = t.built.table, true
	}
	l.options.Destination.SetTables(tables)
}

// tablesOfUnknownTopics returns where the sink's topics land that belong to no known shard.
func (l *Loop) tablesOfUnknownTopics(ctx context.Context) (map[string]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, awaitTimeout)
	defer cancel()
	extents, err := l.options.Env.Upstream.Extents(ctx)
	if err != nil {
		return nil, err
	}
	known, tables := l.tables.topics(), map[string]bool{}
	for tp := range extents {
		if known[tp.Topic] {
			continue
		}
		name, err := l.options.Env.TopicRouter.RoutedTopic(tp.Topic)
		if err != nil {
			return nil, err
		}
		tables[name] = true
	}
	return tables, nil
}

// AwaitFloors returns nil once the floors are stored that precede a watermark which the sources have committed.
// It gives up after a few seconds, and says what is missing. Any goroutine may call it.
func (l *Loop) AwaitFloors(ctx context.Context, watermark time.Time) error {
	asked := time.Now()
	ctx, cancel := context.WithTimeout(ctx, awaitTimeout)
	defer cancel()
	for {
		err := l.server.report.Load().checkFloors(asked, watermark)
		if err == nil || backoff.Sleep(ctx, interval/10) != nil {
			return err
		}
	}
}
