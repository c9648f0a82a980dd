package kafka

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/rcrowley/go-metrics"
)

const dialTimeout = 5 * time.Second

// disableSaramaMetrics spares each connection histograms that nobody reads.
var disableSaramaMetrics = sync.OnceFunc(func() { metrics.UseNilMetrics = true })

// conn is a connection that carries one request at a time. It holds the socket
// because closing that is the only way to interrupt sarama.
type conn struct {
	// session is the socket, or TLS over it.
	socket, session net.Conn
	broker          *sarama.Broker
	idleSince       time.Time
	// loginEnd is when the broker may end the session, or zero if it never does.
	loginEnd time.Time
}

// Dial hands sarama the session that is already open.
func (c *conn) Dial(_, _ string) (net.Conn, error) { return c.session, nil }

func dial(ctx context.Context, config Config, address string) (*conn, error) {
	disableSaramaMetrics()
	settings := sarama.NewConfig()
	settings.Version = sarama.MaxVersion
	settings.ClientID = config.ClientID
	settings.Net.ReadTimeout = 24 * time.Hour // each request has its own deadline
	settings.Net.Proxy.Enable = true
	socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &conn{socket: socket, session: config.Security.WrapTLS(socket, address), broker: sarama.NewBroker(address)}
	settings.Net.Proxy.Dialer = c
	err = c.use(ctx, func(broker *sarama.Broker) (err error) {
		c.loginEnd, err = config.Security.LogIn(ctx, c.session, address, config.ClientID)
		if err != nil {
			return err
		}
		if err := broker.Open(settings); err != nil {
			return err
		}
		_, err = broker.Connected()
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("opening a session: %w", err)
	}
	return c, nil
}

// isReusable reports whether the broker is sure to have kept an idle connection.
func (c *conn) isReusable() bool {
	return time.Since(c.idleSince) < maxIdleTime && (c.loginEnd.IsZero() || time.Now().Before(c.loginEnd))
}

// use runs exchange until ctx ends. After an error the connection is closed.
func (c *conn) use(ctx context.Context, exchange func(*sarama.Broker) error) error {
	stopWatching := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	err := exchange(c.broker)
	if !stopWatching() {
		err = ctx.Err()
	}
	if err != nil {
		c.close()
	}
	return err
}

func (c *conn) close() {
	_ = c.socket.Close()
	_ = c.broker.Close()
}
