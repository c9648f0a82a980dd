package warehouse

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

const (
	// sourceTimeout is for a whole round, which may read a long schema history.
	sourceTimeout = 5 * time.Minute
	maxRetryDelay = 5 * time.Second
)

// followers runs a [follower] for each of the sink's sources.
type followers struct {
	config   *Config
	env      *connect.TaskEnv
	upstream table.Upstream
	builder  *builder

	byConnector map[string]runningFollower
}

type runningFollower struct {
	follower *follower
	// stop returns when the follower has ended.
	stop func()
}

func newFollowers(config *Config, env *connect.SinkEnv, layout table.Layout) (*followers, error) {
	upstream, ok := env.Upstream.(table.Upstream)
	if !ok {
		return nil, errors.New("only a worker can show a sink its sources")
	}
	b := &builder{layout: layout, policy: new(config.Settings(env.Connector).Gaps)}
	return &followers{config: config, env: env.TaskEnv, upstream: upstream, builder: b, byConnector: map[string]runningFollower{}}, nil
}

// sources leaves out a named connector of another kind, which may still have a watermark for the markers.
func (fs *followers) sources() []string {
	if fs.config.isMirror {
		return fs.config.sources
	}
	tableSources := fs.upstream.TableSources()
	if fs.config.findsSources {
		return tableSources
	}
	return slices.DeleteFunc(slices.Clone(fs.config.sources), func(name string) bool {
		return fs.upstream.ConfigVersion(name) != "" && !slices.Contains(tableSources, name)
	})
}

// views starts and stops followers as the sources come and go, and returns what each knows. They end with ctx.
func (fs *followers) views(ctx context.Context) map[string]*sourceView {
	views := map[string]*sourceView{}
	for _, connector := range fs.sources() {
		if _, exists := fs.byConnector[connector]; !exists {
			fs.byConnector[connector] = fs.start(ctx, connector)
		}
		views[connector] = fs.byConnector[connector].follower.view.Load()
	}
	for connector, f := range fs.byConnector {
		if views[connector] == nil {
			f.stop()
			delete(fs.byConnector, connector)
		}
	}
	return views
}

func (fs *followers) start(ctx context.Context, connector string) runningFollower {
	ctx, cancel := context.WithCancel(ctx)
	f, ended := newFollower(connector, fs.upstream, fs.builder), make(chan struct{})
	f.readsOffset = fs.config.isMirror
	fs.env.Go(func() {
		defer close(ended)
		defer f.close()
		fs.run(ctx, f)
	})
	return runningFollower{f, func() {
		cancel()
		<-ended
	}}
}

func (fs *followers) stopAll() {
	for _, f := range fs.byConnector {
		f.stop()
	}
}

func (fs *followers) run(ctx context.Context, f *follower) {
	failure := Outage{Env: fs.env, What: "the tables and gaps of " + f.connector}
	defer failure.End()
	for delay := time.Duration(0); awaitRound(ctx, f, delay) == nil; {
		roundCtx, cancel := context.WithTimeout(ctx, sourceTimeout)
		done := fs.env.Waiting(failure.What + "; check its MySQL server and its schema history topic")
		err := f.round(roundCtx, time.Now())
		done()
		cancel()
		failure.Set(err, time.Now())
		delay = min(delay+interval, maxRetryDelay)
		if err == nil {
			delay = interval
		}
	}
}
