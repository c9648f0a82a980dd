package kafka

import (
	"crypto/tls"
	"errors"
	"net"
	"strings"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/keystore"
)

// Security is how a client proves itself to the brokers, and they to it. The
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

// protect puts TLS over a socket, if the protocol has it. The handshake comes with the first request.
func (s *Security) protect(socket net.Conn, address string) net.Conn {
	if s.tls == nil {
		return socket
	}
	config := s.tls.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address) // it has been dialled
	return tls.Client(socket, config)
}

func (s *Security) applyToSarama(settings *sarama.Config) {
	if s.login != nil {
		s.login.applyToSarama(settings)
	}
}

func (s *Security) franzOptions() []kgo.Opt {
	// By default franz-go takes a connection that ends early for wrong settings and
	// fails records, though a dying broker looks the same. diagnose tells them apart.
	options := []kgo.Opt{kgo.AlwaysRetryEOF()}
	if s.tls != nil {
		options = append(options, kgo.DialTLSConfig(s.tls))
	}
	if s.login != nil {
		options = append(options, kgo.SASL(s.login.franzMechanism()))
	}
	return options
}
