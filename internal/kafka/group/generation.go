package group

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// Generation is a membership from one rebalance to the next.
type Generation struct {
	ID         int32
	MemberID   string
	IsLeader   bool
	Protocol   string
	Assignment []byte
	// Preferred means that every round since the last generation has chosen the member's first protocol.
	Preferred bool

	client         *kafka.Client
	config         kafka.GroupConfig
	rebalancing    chan struct{}
	lost           chan struct{}
	stopHeartbeats func()
}

// Rebalancing is closed when the group asks its members to join again.
func (g *Generation) Rebalancing() <-chan struct{} { return g.rebalancing }

// Lost is closed when the group has dropped the member, or may have done so
// because no heartbeat got through within the session timeout.
func (g *Generation) Lost() <-chan struct{} { return g.lost }

func (g *Generation) startHeartbeats() {
	g.rebalancing = make(chan struct{})
	g.lost = make(chan struct{})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { g.heartbeatUntilLost(ctx) })
	g.stopHeartbeats = func() { cancel(); running.Wait() }
}

func (g *Generation) heartbeatUntilLost(ctx context.Context) {
	announceRebalance := sync.OnceFunc(func() { close(g.rebalancing) })
	expiry := time.Now().Add(g.config.SessionTimeout)
	for backoff.Sleep(ctx, g.config.HeartbeatInterval) == nil {
		sent := time.Now()
		err := g.heartbeat(ctx, expiry)
		if errors.Is(err, sarama.ErrRebalanceInProgress) {
			announceRebalance()
			err = nil
		}
		if err == nil {
			expiry = sent.Add(g.config.SessionTimeout)
		} else if !kafka.IsTransient(err) || time.Now().After(expiry) {
			close(g.lost)
			return
		}
	}
}

func (g *Generation) heartbeat(ctx context.Context, expiry time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, expiry)
	defer cancel()
	return g.client.Heartbeat(ctx, g.config.ID, g.MemberID, g.ID)
}

// Confirm asks the group whether this generation is still the latest.
func (g *Generation) Confirm(ctx context.Context) error {
	if err := g.heartbeat(ctx, time.Now().Add(g.config.SessionTimeout)); !errors.Is(err, sarama.ErrRebalanceInProgress) {
		return err
	}
	return nil
}

// Commit stores offsets as a member of this generation. It never retries: a
// repeat could overtake the first attempt, which might then undo a later commit.
// A refusal or an unknown outcome wraps [connect.ErrPartitionsLost].
func (g *Generation) Commit(ctx context.Context, commits kafka.Commits, epochs kafka.Epochs) error {
	err := g.client.Commit(ctx, g.config.ID, g.MemberID, g.ID, commits, epochs)
	if kafka.IsTransient(err) || errors.Is(err, sarama.ErrRebalanceInProgress) ||
		errors.Is(err, sarama.ErrIllegalGeneration) || errors.Is(err, sarama.ErrUnknownMemberId) {
		return fmt.Errorf("%w: %w", connect.ErrPartitionsLost, err)
	}
	return err
}
