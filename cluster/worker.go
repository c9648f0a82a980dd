// Package cluster is one worker of a Connect cluster: it takes part in the group,
// runs its share of the connectors and tasks, and changes the cluster's state on
// request. It serves the millrace program; other modules cannot name the types it takes.
//
// One goroutine, the loop, joins the group and starts and stops work. Requests run
// on their own goroutines and see the group through the view that the loop publishes.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/cluster/internal/gossip"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

const (
	// startTimeout is how long a starting worker tries to reach Kafka.
	startTimeout = time.Minute
	// farewellTimeout bounds each of the last steps of a worker that stops.
	farewellTimeout = 2 * time.Second
	upkeepInterval  = 2 * time.Second
)

// Identity is how the other workers know this one.
type Identity struct {
	// ID is the advertised host:port, and URL that of the REST API with a final slash.
	ID, URL string
	// Bound is the address that this URL's listener has.
	Bound netip.Addr
}

// Leader is where a worker sends what only the leader may do.
type Leader struct {
	URL string
	// Key signs the request, unless it is nil.
	Key *state.SessionKey
}

// LeaderClient calls the leader's internal routes.
type LeaderClient interface {
	PutTasks(ctx context.Context, leader Leader, connector string, tasks []connect.Props) error
	Fence(ctx context.Context, leader Leader, connector string) error
}

// Worker is one member of a cluster. Its methods are safe for concurrent use.
type Worker struct {
	config    *Config
	identity  Identity
	toLeader  LeaderClient
	loggers   *logging.Loggers
	logger    *slog.Logger
	client    *kafka.Client
	clusterID string
	stores    *state.Stores
	host      *task.Host
	// gossip is nil if it is off.
	gossip *gossip.Node

	views                     viewBoard
	generation                atomic.Int32
	rebalances                atomic.Int64
	connectorCount, taskCount atomic.Int32
	// leading lets the leader check the stored state and change it as one step.
	leading sync.Mutex
	// calls are run by the loop.
	calls chan func()

	// Only the loop uses these.
	membership
	runners map[state.WorkID]runner
}

// Open reaches Kafka and reads the cluster's state. Call [Worker.Run] next.
func Open(ctx context.Context, config *Config, identity Identity, toLeader LeaderClient, loggers *logging.Loggers) (*Worker, error) {
	w := &Worker{
		config: config, identity: identity, toLeader: toLeader, loggers: loggers, logger: loggers.Named("millrace.cluster"),
		calls: make(chan func()), runners: map[state.WorkID]runner{},
	}
	own, err := w.openGossip()
	if err != nil {
		return nil, err
	}
	client := config.state.Clients.Admin
	client.ClientID = own.clientID(client.ClientID)
	w.client = kafka.NewClient(client)
	if err = w.reachKafka(ctx); err == nil {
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
	w.membership = membership{owned: map[state.WorkID]bool{}, planner: planner{maxDelay: config.maxDelay}}
	return w, nil
}

func (w *Worker) reachKafka(ctx context.Context) error {
	brokers := strings.Join(w.config.state.Clients.Admin.Brokers, ",")
	w.logger.Info("connecting to Kafka", "bootstrap.servers", brokers)
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	layout, err := w.client.Metadata(ctx, []string{})
	if err != nil {
		return fmt.Errorf("cannot reach Kafka at %s; check bootstrap.servers and security.protocol: %w", brokers, err)
	}
	w.clusterID = layout.ClusterID
	return nil
}

// KafkaClusterID returns the id of the Kafka cluster that holds the state.
func (w *Worker) KafkaClusterID() string { return w.clusterID }

// Run does the worker's share of the work until ctx ends. Then it stops its
// tasks, which commit, and leaves the group.
func (w *Worker) Run(ctx context.Context) error {
	w.member = group.NewMember(w.client, w.config.group, "connect")
	w.member.RemovePredecessors(isEarlierLife)
	defer w.shutDown(context.WithoutCancel(ctx))
	defer w.watchPeers(ctx)()
	delays := backoff.Backoff{Min: 50 * time.Millisecond, Max: 2 * time.Second}
	for w.lastContact = time.Now(); ctx.Err() == nil; {
		if err := w.stores.Err(); err != nil {
			return err
		}
		generation, err := w.join(ctx)
		switch {
		case err == nil:
			delays.Reset()
			w.serve(ctx, generation)
		case ctx.Err() != nil:
		case errors.Is(err, errStaleAssignment), errors.Is(err, group.ErrEvicted), kafka.IsTransient(err):
			level := slog.LevelWarn
			if !errors.Is(err, group.ErrEvicted) && time.Since(w.lastContact) < upkeepInterval { // a new broker has no coordinator at first
				level = slog.LevelDebug
			}
			w.logger.Log(ctx, level, "joining the group again", "reason", err)
			if errors.Is(err, group.ErrEvicted) || time.Since(w.lastContact) > w.config.group.SessionTimeout {
				w.disown()
			}
			_ = delays.Wait(ctx) // the loop checks
		default:
			return err
		}
	}
	return nil
}

// serve follows the config topic until it is time to join again.
func (w *Worker) serve(ctx context.Context, generation *group.Generation) {
	defer w.views.publish(nil)
	var delayOver <-chan time.Time
	if w.assignment.delay > 0 {
		delayOver = time.After(w.assignment.delay)
	}
	upkeep := time.NewTicker(upkeepInterval)
	defer upkeep.Stop()
	for announce := sync.OnceFunc(func() { w.announce(ctx, generation) }); ; {
		w.lastContact = time.Now()
		snapshot := w.stores.Configs.Snapshot()
		w.reconcile(snapshot)
		w.obey(w.stores.Configs.TakeRequests())
		if len(w.assignment.revoked) > 0 || snapshot.WorkOffset > w.assignment.configOffset {
			return
		}
		announce()
		if !w.awaitChange(ctx, generation, delayOver, upkeep.C) {
			return
		}
	}
}

// awaitChange returns true when the config topic has changed, and false when it is time to join again.
func (w *Worker) awaitChange(ctx context.Context, generation *group.Generation, delayOver, upkeep <-chan time.Time) bool {
	for {
		select {
		case <-w.stores.Configs.Changed():
			return true
		case call := <-w.calls:
			call()
		case <-upkeep:
			if w.stores.Err() != nil {
				return false
			}
			w.mendStatuses()
			if generation.IsLeader {
				w.lead(ctx)
			}
		case <-generation.Lost():
			w.logger.Warn("the worker has lost touch with the group, so it stops its tasks; others may have them already")
			w.views.publish(nil)
			w.disown()
			return false
		case <-generation.Rebalancing():
			w.lastContact = time.Now()
			return false
		case <-delayOver:
			w.lastContact = time.Now()
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// onLoop runs call on the loop, and waits for it.
func (w *Worker) onLoop(ctx context.Context, call func()) error {
	done := make(chan struct{})
	select {
	case w.calls <- func() { defer close(done); call() }:
		<-done
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *Worker) shutDown(ctx context.Context) {
	w.disown()
	w.flushStatuses(ctx)
	leaving, cancel := context.WithTimeout(ctx, farewellTimeout)
	defer cancel()
	if err := w.member.Leave(leaving); err != nil {
		w.logger.Warn("cannot leave the group, so it will wait for session.timeout.ms", "error", err)
	}
	w.stores.Close()
	w.disconnect()
}

func (w *Worker) disconnect() {
	w.client.Close()
	if w.gossip != nil {
		w.gossip.Close()
	}
}
