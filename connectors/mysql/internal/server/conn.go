// Package server talks to a MySQL or MariaDB server: logging in, queries, raw
// packets, and what the server says about itself.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
)

// Options say how to reach a server.
type Options struct {
	Addr           string
	User, Password string
	// TLS is nil for plain connections. With TLSOptional, so is a connection to a
	// server that offers no TLS.
	TLS         *tls.Config
	TLSOptional bool
	// ConnectTimeout limits logging in. QueryTimeout, unless 0, limits the
	// silence while a query's answer is due.
	ConnectTimeout, QueryTimeout time.Duration
	// Statements run on each new connection.
	Statements []string
	// Waiting, unless nil, is told of each wait for the server, as connect.TaskEnv.Waiting is.
	Waiting func(what string) (done func())

	forUser bool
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
	release func() bool
}

// Dial logs in. Errors that may pass by themselves, here and from every method,
// are marked with connect.Retriable.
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
			if opts.forUser {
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

// Exec runs statements in order.
func (c *Conn) Exec(statements ...string) error {
	for _, statement := range statements {
		if _, err := c.Query(statement); err != nil {
			return err
		}
	}
	return nil
}

// Query returns a small result as text, with NULL as "".
func (c *Conn) Query(query string) ([][]string, error) {
	var rows [][]string
	err := c.Rows(query, func(packet []byte) error {
		var row []string
		for len(packet) > 0 {
			value, _, size, err := mysql.LengthEncodedString(packet)
			if err != nil {
				return err
			}
			row, packet = append(row, string(value)), packet[size:]
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// Row returns the first row of a result that must have so many columns.
func (c *Conn) Row(query string, columns int) ([]string, error) {
	rows, err := c.Query(query)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || len(rows[0]) < columns {
		return nil, fmt.Errorf("%s gave no answer to %s", c.addr, query)
	}
	return rows[0], nil
}

// Rows visits each row of a query as a text-protocol packet, which may be kept.
// After an error from visit, the connection can only be closed.
func (c *Conn) Rows(query string, visit func(packet []byte) error) error {
	packets, err := c.Command(mysql.COM_QUERY, []byte(query), 0)
	if err != nil {
		return err
	}
	c.socket.awaited = fmt.Sprintf("MySQL at %s to answer %.40s; its SHOW PROCESSLIST tells why", c.addr, query)
	defer func() { c.socket.awaited = "" }()
	for inRows, first := false, true; ; {
		packet, err := packets.Next()
		switch {
		case err != nil:
			return fmt.Errorf("%.120s: %w", query, err)
		case first && packet[0] == mysql.OK_HEADER, inRows && IsEOF(packet):
			packets.open = hasMoreResults(packet)
			if !packets.open {
				return nil
			}
			inRows, first = false, true
		case inRows:
			if err := visit(packet); err != nil {
				return err
			}
		default:
			inRows, first = IsEOF(packet), false // which ends the column definitions
		}
	}
}

// hasMoreResults reads the status in the packet that ends a result.
func hasMoreResults(end []byte) bool {
	status := end[min(3, len(end)):] // after an EOF's count of warnings
	if end[0] == mysql.OK_HEADER {
		_, status, _ = packed.CutInt(end[1:]) // the affected rows
		_, status, _ = packed.CutInt(status)  // the insert id
	}
	return len(status) > 0 && uint16(status[0])&mysql.SERVER_MORE_RESULTS_EXISTS != 0
}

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

// Quote returns name as an SQL identifier.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
