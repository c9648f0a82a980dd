// Package access decides who may call the REST API. It checks logins, the signatures of other workers,
// the caller's address and the origin of a web page, and it writes the audit log.
package access

import (
	"net"

	"github.com/millrace-cdc/millrace/connect"
)

const loginRemedy = "turn on a login, with " + extensionsKey + "=" + basicAuth + " and " + LoginConfigKey

// ExposedWarning is what to tell the operator when [Config.Exposes] is true of a listener.
const ExposedWarning = "The REST API is open to the network with no login, so whoever reaches it can change and delete connectors. To close it, " +
	loginRemedy + ", or remove listeners."

// Config is the settings of access control.
type Config struct {
	// LocalOnly refuses callers on other machines, except the group's workers. It has no effect if there is a login.
	LocalOnly bool

	accounts accounts
	cors     corsPolicy
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	c.cors.define(d)
	c.accounts.define(d)
}

// HasLogin reports whether callers must log in.
func (c *Config) HasLogin() bool { return c.accounts.passwords != nil }

// Exposes reports whether a listener at this address takes changes from other machines with no login.
func (c *Config) Exposes(bound *net.TCPAddr) bool {
	return !c.HasLogin() && !c.LocalOnly && !bound.IP.IsLoopback()
}
