// Package auth holds the security settings of the Kafka clients: TLS, and SASL logins. It reads them from Java's
// property names, applies them to both client libraries, and explains the failures that wrong settings cause.
package auth

import (
	"crypto/tls"
	"errors"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/keystore"
)

// Security is how a client and the brokers authenticate each other. The
// zero Security is PLAINTEXT.
type Security struct {
	tls   *tls.Config
	login *login
}

// Define implements [connect.Configurable]. Parsing reads the key and trust
// stores, so a restarted task finds renewed certificates.
func (s *Security) Define(d *connect.ConfigDef) {
	var (
		protocol string
		ssl      keystore.SSL
		sasl     saslSettings
	)
	connect.Enum(d, &protocol, "security.protocol", "Whether the brokers' listener wants TLS, and a login.",
		"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL").Default("PLAINTEXT")
	ssl.Define(d)
	sasl.define(d)
	d.Rule(func() {
		*s = Security{}
		if strings.HasPrefix(protocol, "SASL") {
			s.login = sasl.login(d)
		}
		if !strings.HasSuffix(protocol, "SSL") {
			return
		}
		var err error
		s.tls, err = ssl.Client()
		if bad, ok := errors.AsType[*connect.ConfigError](err); ok {
			d.Reject(bad.Problems[0].Key, bad.Problems[0].Reason)
		}
	})
}

// WrapTLS puts TLS over a socket, if the protocol has it. The handshake happens with the first request.
func (s *Security) WrapTLS(socket net.Conn, address string) net.Conn {
	if s.tls == nil {
		return socket
	}
	config := s.tls.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address) // the address is valid, since the socket is connected to it
	return tls.Client(socket, config)
}

// FranzOptions sets up franz-go's TLS and login.
func (s *Security) FranzOptions() []kgo.Opt {
	// By default franz-go blames a connection that closes early on wrong settings, and
	// fails the records. But a dying broker looks the same. Diagnose tells them apart.
	options := []kgo.Opt{kgo.AlwaysRetryEOF()}
	if s.tls != nil {
		options = append(options, kgo.DialTLSConfig(s.tls))
	}
	if s.login != nil {
		options = append(options, kgo.SASL(s.login))
	}
	return options
}
