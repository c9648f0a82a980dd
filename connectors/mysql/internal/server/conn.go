// Package server is the source's client for MySQL and MariaDB. It logs in, runs queries,
// reads raw packets, and asks the server about its settings, its tables and its binlog.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
)

// Options say how to reach a server.
type Options struct {
	Addr           string
	User, Password string
	// TLS is nil for unencrypted connections. TLSOptional falls back to an
	// unencrypted connection if the server offers no TLS.
	TLS         *tls.Config
	TLSOptional bool
	// ConnectTimeout limits logging in. QueryTimeout, unless 0, limits how
	// long the server may send nothing while it answers a query.
	ConnectTimeout, QueryTimeout time.Duration
	// Statements run on each new connection.
	Statements []string
	// Waiting, unless nil, is told of each wait for the server, as connect.TaskEnv.Waiting is.
	Waiting func(what string) (done func())

	// forUserSQL keeps the server's sql_mode, and allows several statements in one query.
	forUserSQL bool
}

func (o *Options) waiting(what string) (done func()) {
	if o.Waiting == nil {
		return func() {}
	}
	return o.Waiting(what)
}

// Conn is one session. It closes when the context given to [Dial] ends.
type Conn struct {
	addr    string
	client  *client.Conn
	socket  *socket
	packets *Packets
	// release stops the context from closing the connection.
	release func() bool
}

// Dial logs in. Transient errors, here and from every method, are marked
// with connect.Retriable.
func Dial(ctx context.Context, opts Options) (*Conn, error) {
	c, err := login(ctx, opts, opts.TLS)
	if err != nil && opts.TLSOptional && isTLSUnavailable(err) {
		c, err = login(ctx, opts, nil)
	}
	if err != nil {
		return nil, explainLogin(opts, err)
	}
	c.socket.silence = opts.QueryTimeout
	if err := c.setUpSession(opts); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func login(ctx context.Context, opts Options, secure *tls.Config) (*Conn, error) {
	defer opts.waiting("MySQL at " + opts.Addr + " to take a connection")()
	dialer := net.Dialer{
		Timeout:         opts.ConnectTimeout,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3},
	}
	raw, err := dialer.DialContext(ctx, "tcp", opts.Addr)
	if err != nil {
		return nil, err
	}
	c := &Conn{addr: opts.Addr, socket: newSocket(raw, opts.ConnectTimeout, opts.waiting)}
	c.release = context.AfterFunc(ctx, func() { _ = raw.Close() })
	dial := func(context.Context, string, string) (net.Conn, error) { return c.socket, nil }
	c.client, err = client.ConnectWithDialer(ctx, "tcp", opts.Addr, opts.User, opts.Password, "", dial,
		func(conn *client.Conn) error {
			conn.SetTLSConfig(secure)
			conn.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES) // Rows writes its own COM_QUERY.
			conn.UnsetCapability(mysql.CLIENT_DEPRECATE_EOF)
			if opts.forUserSQL {
				if err := errors.Join(conn.SetCapability(mysql.CLIENT_MULTI_STATEMENTS), conn.SetCapability(mysql.CLIENT_MULTI_RESULTS)); err != nil {
					return err
				}
			}
			conn.SetAttributes(map[string]string{"program_name": "millrace"})
			return conn.SetCollation("utf8mb4_general_ci") // known to every server
		})
	if err != nil {
		c.release()
		_ = raw.Close()
		return nil, errors.Join(err, c.socket.failure)
	}
	c.packets = &Packets{conn: c, source: c.client.Conn.Conn}
	return c, nil
}

// Close ends the session, which also releases its locks.
func (c *Conn) Close() {
	c.release()
	if !c.packets.open && c.socket.failure == nil {
		_ = c.send(mysql.COM_QUIT, nil) // keeps "Aborted connection" out of the server's log
	}
	_ = c.socket.Close()
}

// Addr returns the server's host and port.
func (c *Conn) Addr() string { return c.addr }

// Command sends a command and returns the packets of its answer. silence, unless
// 0, replaces the query timeout.
func (c *Conn) Command(command byte, payload []byte, silence time.Duration) (*Packets, error) {
	if silence > 0 {
		c.socket.silence = silence
	}
	c.packets.open = true
	if err := c.send(command, payload); err != nil {
		return nil, c.lost(err)
	}
	return c.packets, nil
}

func (c *Conn) send(command byte, payload []byte) error {
	c.client.ResetSequence()
	return c.client.WritePacket(append([]byte{0, 0, 0, 0, command}, payload...))
}
