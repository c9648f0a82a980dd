package config

import (
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/patterns"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// Connection says how to reach the server.
type Connection struct {
	host, user, password, statements string
	port                             int
	connectTimeout, queryTimeout     time.Duration
	tls                              tlsSettings
	readOnly                         bool
}

func (c *Connection) define(d *connect.ConfigDef, flavor Flavor) {
	d.String(&c.host, "database.hostname", "Host name or address of the server.").Required()
	d.Int(&c.port, "database.port", "Port of the server.").Min(1).Max(1<<16 - 1).Default("3306")
	d.String(&c.user, "database.user", "Account to log in with.").Required()
	d.Password(&c.password, "database.password", "Password of the account.")
	d.Millis(&c.connectTimeout, "connect.timeout.ms", "How long to wait for a connection.").Min(1).Default("30000")
	d.Millis(&c.queryTimeout, "database.query.timeout.ms", "How long to wait for data from a query; 0 for no limit.").Min(0).Default("600000")
	d.String(&c.statements, "database.initial.statements",
		"Statements to run on each connection, separated by semicolons. Write ;; for a semicolon inside a statement.")
	c.tls.define(d, flavor)
}

// Addr returns the server's host:port.
func (c *Connection) Addr() string {
	return net.JoinHostPort(strings.Trim(c.host, "[]"), strconv.Itoa(c.port))
}

// Options returns the options for logging in. The key stores are read here and not during
// validation, since only the worker that runs the task needs to have them.
func (c *Connection) Options() (server.Options, error) {
	host := strings.Trim(c.host, "[]")
	secure, err := c.tls.load(host)
	statements := patterns.Split(c.statements, ";", ";;")
	if c.readOnly {
		statements = readOnlyStatements(statements)
	}
	return server.Options{
		Addr: c.Addr(), User: c.user, Password: c.password,
		TLS: secure, TLSOptional: c.tls.isOptional(),
		ConnectTimeout: c.connectTimeout, QueryTimeout: c.queryTimeout,
		Statements: statements,
	}, err
}
