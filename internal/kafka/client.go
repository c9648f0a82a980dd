package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-cdc/millrace/internal/kafka/auth"
)

const (
	// maxIdleTime stays under the idle limits of brokers and load balancers.
	maxIdleTime      = 2 * time.Minute
	maxIdlePerBroker = 4
)

// Client sends requests to a cluster. Each request has a connection to itself,
// so a long join delays nothing else. It is safe for concurrent use.
//
// Requests name the newest version that they need, and sarama lowers it to what
// the broker speaks.
type Client struct {
	config       Config
	hasConnected atomic.Bool

	mu           sync.Mutex
	idle         map[string][]*conn // nil once closed
	knownBrokers []string
	coordinators map[string]string
}

// NewClient returns a client that connects when it is first used.
func NewClient(config Config) *Client {
	return &Client{config: config, idle: map[string][]*conn{}, coordinators: map[string]string{}}
}

// Close closes the idle connections, and busy ones as their requests end.
func (c *Client) Close() {
	c.mu.Lock()
	idle := c.idle
	c.idle = nil
	c.mu.Unlock()
	for _, conns := range idle {
		for _, conn := range conns {
			conn.close()
		}
	}
}

// call is one of sarama.Broker's request methods.
type call[Request, Reply any] func(*sarama.Broker, Request) (Reply, error)

// send makes one attempt at a request. extraWait is how long the broker may delay
// the reply on purpose, as it does during a rebalance.
func send[Q, R any](ctx context.Context, c *Client, address string, extraWait time.Duration, method call[Q, R], request Q) (reply R, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.RequestTimeout+extraWait)
	defer cancel()
	conn, err := c.takeConn(ctx, address)
	if err == nil {
		err = conn.use(ctx, func(broker *sarama.Broker) (err error) {
			reply, err = method(broker, request)
			return err
		})
	}
	if err != nil {
		err = cmp.Or(c.config.Security.Diagnose(ctx, address, err, c.hasConnected.Load()), err)
		return reply, fmt.Errorf("broker %s: %w", address, err)
	}
	c.hasConnected.Store(true)
	c.returnConn(address, conn)
	return reply, nil
}

// sendToAny tries the brokers in turn until one answers.
func sendToAny[Q, R any](ctx context.Context, c *Client, method call[Q, R], request Q) (reply R, err error) {
	var failures []error
	for _, address := range c.candidates() {
		reply, err = send(ctx, c, address, 0, method, request)
		if err == nil || ctx.Err() != nil {
			return reply, err
		}
		failures = append(failures, err)
	}
	if i := slices.IndexFunc(failures, func(err error) bool { return !IsTransient(err) }); i >= 0 {
		return reply, failures[i]
	}
	if i := slices.IndexFunc(failures, func(err error) bool { return errors.As(err, new(auth.OutageError)) }); i >= 0 {
		return reply, failures[i]
	}
	return reply, fmt.Errorf("no Kafka broker answers; check bootstrap.servers and security.protocol: %w", errors.Join(failures...))
}

// candidates lists every broker once. Those that have answered recently come first.
func (c *Client) candidates() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var connected, others []string
	seen := map[string]bool{}
	for _, addresses := range [][]string{c.knownBrokers, c.config.Brokers} {
		for _, address := range addresses {
			switch {
			case seen[address]:
			case len(c.idle[address]) > 0:
				connected = append(connected, address)
			default:
				others = append(others, address)
			}
			seen[address] = true
		}
	}
	return append(connected, others...)
}

func (c *Client) takeConn(ctx context.Context, address string) (*conn, error) {
	for {
		conn := c.popIdle(address)
		if conn == nil {
			return dial(ctx, c.config, address)
		}
		if conn.isReusable() {
			return conn, nil
		}
		conn.close()
	}
}

func (c *Client) popIdle(address string) *conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	conns := c.idle[address]
	if len(conns) == 0 {
		return nil
	}
	c.idle[address] = conns[:len(conns)-1]
	return conns[len(conns)-1]
}

func (c *Client) returnConn(address string, conn *conn) {
	conn.idleSince = time.Now()
	c.mu.Lock()
	keep := c.idle != nil && len(c.idle[address]) < maxIdlePerBroker
	if keep {
		c.idle[address] = append(c.idle[address], conn)
	}
	c.mu.Unlock()
	if !keep {
		conn.close()
	}
}
