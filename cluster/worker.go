// Package cluster is one worker of a Connect cluster: it takes part in the group, runs its share of the connectors
// and tasks, and changes the cluster's state on request. It is part of the millrace program: other modules cannot name the types it takes.
//
// One goroutine, the loop, joins the group and starts and stops work. It alone has the types loop, assignor and runners, which
// need no lock: [Worker.Run] creates them and stores them nowhere. Every other type is safe for concurrent use.
// Requests run on their own goroutines. They read the view that the loop publishes after each rebalance,
// and reach the runners only by sending the loop a function to call.
package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-cdc/millrace/cluster/internal/gossip"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

const (
	// startTimeout is how long a starting worker tries to reach Kafka.
	startTimeout = time.Minute
	// leaveTimeout is how long a stopping worker tries to leave the group.
	leaveTimeout = 2 * time.Second
)

// Identity is how the other workers know this one.
type Identity struct {
	// ID is the advertised host:port.
	ID string
	// URL is that of the REST API, with a final slash.
	URL string
	// Bound is the address that this URL's listener is bound to.
	Bound netip.Addr
}

// Worker is one member of a cluster. Its exported fields serve the requests of the REST API.
type Worker struct {
	Group    *Group
	Configs  *Configs
	Statuses *Statuses
	Offsets  *Offsets
	Control  *Control
	Fencer   *Fencer
	Reports  *Reports

	config   *Config
	identity Identity
	loggers  *logging.Loggers
	logger   *slog.Logger
	client   *kafka.Client
	stores   *state.Stores
	host     *task.Host
	// gossip is nil if it is off.
	gossip *gossip.Node
	counts runnerCounts
}

// Open reaches Kafka and reads the cluster's state. Call [Worker.Run] next.
func Open(ctx context.Context, config *Config, identity Identity, toLeader LeaderClient, loggers *logging.Loggers) (*Worker, error) {
	w := &Worker{config: config, identity: identity, loggers: loggers, logger: loggers.Named("millrace.cluster")}
	info, err := w.openGossip()
	if err != nil {
		return nil, err
	}
	client := config.state.Clients.Admin
	client.ClientID = info.clientID(client.ClientID)
	w.client = kafka.NewClient(client)
	kafkaClusterID, err := w.reachKafka(ctx)
	if err == nil {
		w.stores, err = state.Open(ctx, &config.state, loggers.Named("millrace.state"))
	}
	if err != nil {
		w.disconnect()
		return nil, err
	}
	w.host = &task.Host{
		Config: config.tasks, Spec: &config.Spec, State: &config.state, Stores: w.stores, Loggers: loggers,
		Memory: connect.NewBudget(config.tasks.MemoryBytes), Metrics: &task.Metrics{},
	}

	store := w.stores.Configs
	w.Group = &Group{id: config.group.ID, kafkaClusterID: kafkaClusterID, ownURL: identity.URL, client: w.client, store: store}
	w.Group.view.since = time.Now()
	leader := &leaderAccess{group: w.Group, store: store, client: toLeader}
	w.Configs = &Configs{spec: &config.Spec, store: store, group: w.Group, leader: leader, logger: w.logger}
	w.Statuses = &Statuses{config: config, workerID: identity.ID, store: w.stores.Statuses, configs: w.Configs, group: w.Group}
	w.Reports = &Reports{host: w.host, readingHistory: semaphore.NewWeighted(1)}
	w.Fencer = &Fencer{host: w.host, store: store, group: w.Group, leader: leader}
	w.Offsets = &Offsets{host: w.host, configs: w.Configs, leader: leader, fencer: w.Fencer}
	w.Control = &Control{store: store, configs: w.Configs, statuses: w.Statuses, group: w.Group, leader: leader, calls: make(chan func(*runners))}
	return w, nil
}

func (w *Worker) reachKafka(ctx context.Context) (kafkaClusterID string, err error) {
	brokers := strings.Join(w.config.state.Clients.Admin.Brokers, ",")
	w.logger.Info("connecting to Kafka", "bootstrap.servers", brokers)
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	layout, err := w.client.Metadata(ctx, []string{})
	if err != nil {
		return "", fmt.Errorf("cannot reach Kafka at %s; check bootstrap.servers and security.protocol: %w", brokers, err)
	}
	return layout.ClusterID, nil
}

// Run does the worker's share of the work until ctx ends. Then it stops its tasks, which commit, and leaves the group.
func (w *Worker) Run(ctx context.Context) error {
	defer w.disconnect()
	defer w.stores.Close()
	l := newLoop(w)
	defer l.leave(context.WithoutCancel(ctx))
	stopGossip := w.startGossip(ctx)
	defer stopGossip()
	var sampler sync.WaitGroup
	defer sampler.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sampler.Go(func() { w.Reports.sample(ctx) })
	return l.run(ctx)
}

func (w *Worker) disconnect() {
	w.client.Close()
	if w.gossip != nil {
		w.gossip.Close()
	}
}
