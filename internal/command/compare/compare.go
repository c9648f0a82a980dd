// Package compare is `millrace compare`: it runs a live connector's config in Millrace's source, and compares the records with those in the
// connector's topics. It writes nothing to Kafka, the registry or the database.
//
// Our source starts at the live connector's last commit. Each record of either side waits until an equal one of the other comes.
// Those that are left at the end are the differences.
package compare

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
	"github.com/millrace-cdc/millrace/internal/runtime/route"
)

// liveConnector is the connector whose records are compared with ours. It may be Millrace's too.
type liveConnector struct {
	cluster   *pipeline.Cluster
	connector *pipeline.Connector
	shadow    connect.Shadow
	database  connect.Database
	release   release
	// own reads the workers' topics, and data the connector's.
	own, data *kafka.ConsumerConfig
}

// openLive logs in to the connector's database. The caller closes that.
func openLive(ctx context.Context, cluster *pipeline.Cluster, connector *pipeline.Connector) (_ *liveConnector, err error) {
	source, ok := connector.Instance.(connect.ShadowSource)
	if !ok {
		return nil, fmt.Errorf("%s is no MySQL or MariaDB source, and only those can be compared", connector.Name)
	}
	live := &liveConnector{cluster: cluster, connector: connector, shadow: source.Shadow(), release: currentRelease}
	var server restclient.Server
	if err := cluster.API.Get(ctx, "/", &server); err != nil {
		return nil, err
	}
	if !server.IsMillrace() {
		versions, err := cluster.API.PluginVersions(ctx)
		if err != nil {
			return nil, err
		}
		live.release = releaseOf(versions[connector.Spec.Plugin.Info().Class])
	}
	live.own, live.data, err = consumerConfigs(cluster.Worker, connector)
	if err != nil {
		return nil, err
	}
	live.database, err = live.shadow.OpenDatabase(ctx, live.logs())
	return live, err
}

func (l *liveConnector) logs() connect.LogOpener { return privateLogs{l.cluster.Logs()} }

func (l *liveConnector) isRunning(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	status, err := connectapi.Connector{API: l.cluster.API, Name: l.connector.Name}.Status(ctx)
	return err == nil && len(status.Tasks) > 0 && status.Tasks[0].State == "RUNNING"
}

// comparison is one run of the command.
type comparison struct {
	live           *liveConnector
	duration, wait time.Duration
	progress       io.Writer
}

// run returns a report along with an error, if the comparison has ended early.
func (c *comparison) run(ctx context.Context) (_ *report, err error) {
	live := c.live
	start, err := lastCommit(ctx, live, c.duration, c.progress)
	if err != nil {
		return nil, err
	}
	env := route.Env(live.connector.Name)
	env.Logs = live.logs()
	r, err := c.newRounds(ctx, start)
	if err != nil {
		return nil, err
	}
	defer r.topics.reader.client.Close()
	group, runCtx := connect.NewGroup(ctx)
	runCtx, stop := context.WithCancel(runCtx)
	defer stop()
	task, err := live.shadow.StartTask(runCtx, &connect.SourceEnv{TaskEnv: env, Offsets: start})
	if err != nil {
		return nil, fmt.Errorf("Millrace cannot start from the connector's offset: %w", err)
	}
	defer func() { err = errors.Join(err, task.Close()) }()
	r.output.differences = task.JavaDifferences()
	if replacesNulls(live.connector.Spec) {
		r.output.differences = append(slices.Clip(r.output.differences), nullDefault)
	}
	for _, topic := range task.OmittedTopics() {
		sample := connect.Record{Topic: topic, Partition: connect.NoPartition, Timestamp: connect.NoTimestamp}
		_, _ = r.output.trials.chain.Apply(&connect.Arena{}, &sample) // A router renames the topic even if a later transform fails.
		r.topics.omitted = append(r.topics.omitted, topic, sample.Topic)
	}
	if _, err := r.topics.ends(ctx); err != nil {
		return nil, err
	}
	fmt.Fprintf(c.progress, "Comparing for %v, from the offset that %s committed at %s.\n", c.duration, live.connector.Name, start.at.UTC().Format(time.RFC3339))
	group.Go(func() error {
		if err := task.Run(runCtx, r.output); err != nil {
			return fmt.Errorf("Millrace's task has stopped, where Java's goes on: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		defer stop()
		return r.run(runCtx, time.Now().Add(c.duration))
	})
	err = group.Wait()
	if ctx.Err() != nil { // After an interrupt, what has been compared so far stands.
		err = nil
	}
	return &report{r.board.settle(r.horizon), r.output.differences, hidesColumns(live.connector.Config)}, err
}

func (c *comparison) newRounds(ctx context.Context, start commit) (*rounds, error) {
	live := c.live
	var encoders [3]*encoder
	for i := range encoders {
		var err error
		encoders[i], err = newEncoder(ctx, live.connector.Spec)
		if err != nil {
			return nil, err
		}
	}
	b := newBoard(live.release, start.offset)
	return &rounds{
		live: live, board: b, wait: c.wait,
		output: &output{
			board: b, encoder: encoders[0], trials: encoders[1], fields: newFieldReader(false), live: live.release,
			tolerant: live.connector.Spec.Errors.Tolerated(),
		},
		topics: &javaTopics{live: live, reader: newReader(live.data), decoder: encoders[2], board: b, committed: start.at, began: time.Now()},
	}, nil
}
