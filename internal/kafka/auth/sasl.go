package auth

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	keyMechanism = "sasl.mechanism"
	keyJAAS      = "sasl.jaas.config"

	jaasExample = `org.apache.kafka.common.security.scram.ScramLoginModule required username="…" password="…";`
)

var mechanisms = []string{sarama.SASLTypePlaintext, sarama.SASLTypeSCRAMSHA256, sarama.SASLTypeSCRAMSHA512}

// saslSettings are checked only when the protocol has SASL.
type saslSettings struct {
	mechanism, jaas string
}

func (s *saslSettings) define(d *connect.ConfigDef) {
	d.String(&s.mechanism, keyMechanism, "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.")
	d.Password(&s.jaas, keyJAAS, "The login, as "+jaasExample)
}

func (s *saslSettings) login(d *connect.ConfigDef) *login {
	for _, name := range []string{"sasl.client.callback.handler.class", "sasl.login.callback.handler.class", "sasl.login.class"} {
		if d.Props().Get(name) != "" {
			d.Reject(name, "Java classes cannot run here; give the user name and password in "+keyJAAS)
		}
	}
	l := &login{mechanism: strings.ToUpper(s.mechanism)}
	if l.mechanism == "" {
		l.mechanism = "GSSAPI, which is Java's default,"
	}
	if !slices.Contains(mechanisms, l.mechanism) {
		d.Reject(keyMechanism, l.mechanism+" is not supported by Millrace; use one of "+strings.Join(mechanisms, ", "))
		return nil
	}
	if s.jaas == "" {
		d.Reject(keyJAAS, "a value is required, since the JVM's JAAS file is not read; write "+jaasExample)
		return nil
	}
	if err := l.readJAAS(s.jaas); err != nil {
		d.Reject(keyJAAS, fmt.Sprintf("%v; write %s", err, jaasExample))
		return nil
	}
	return l
}

// login is a SASL mechanism and the credentials for it.
type login struct {
	mechanism      string
	user, password string
	// isToken means that user and password are a delegation token's id and HMAC.
	isToken bool
}

func (l *login) franzMechanism() sasl.Mechanism {
	credentials := scram.Auth{User: l.user, Pass: l.password, IsToken: l.isToken}
	switch l.mechanism {
	case sarama.SASLTypeSCRAMSHA256:
		return credentials.AsSha256Mechanism()
	case sarama.SASLTypeSCRAMSHA512:
		return credentials.AsSha512Mechanism()
	default:
		return plain.Auth{User: l.user, Pass: l.password}.AsMechanism()
	}
}

func (l *login) applyToSarama(settings *sarama.Config) {
	config := &settings.Net.SASL
	config.Enable = true
	config.Mechanism = sarama.SASLMechanism(l.mechanism)
	config.User, config.Password = l.user, l.password
	config.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramExchange{mechanism: l.franzMechanism()} }
}

// scramExchange adapts franz-go's SCRAM to sarama, which has none of its own.
type scramExchange struct {
	mechanism sasl.Mechanism
	session   sasl.Session
	done      bool
}

func (e *scramExchange) Begin(_, _, _ string) error { return nil }

func (e *scramExchange) Step(challenge string) (string, error) {
	var (
		response []byte
		err      error
	)
	if e.session == nil {
		e.session, response, err = e.mechanism.Authenticate(context.Background(), "")
	} else {
		e.done, response, err = e.session.Challenge([]byte(challenge))
	}
	return string(response), err
}

func (e *scramExchange) Done() bool { return e.done }
