package auth

import (
	"cmp"
	"context"
	"errors"
	"net"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/millrace-cdc/millrace/internal/kerberos"
)

const keyServiceName = "sasl.kerberos.service.name"

func kerberosLogin(entry jaasEntry, serviceName string) (*login, error) {
	options := entry.options
	credentials := kerberos.Credentials{
		Principal: options.Get("principal"),
		UseKeytab: entry.isTrue("useKeyTab") || options.Get("useKeyTab") == "" && options.Get("keyTab") != "", Keytab: options.Get("keyTab"),
		UseCache: entry.isTrue("useTicketCache"), Cache: options.Get("ticketCache"),
	}
	service := cmp.Or(serviceName, options.Get("serviceName"))
	switch {
	case !credentials.UseKeytab && !credentials.UseCache:
		return nil, errors.New("it has neither useKeyTab=true nor useTicketCache=true")
	case service == "":
		return nil, refusal{keyServiceName, "required with Kerberos; it is the first part of the brokers' principals, usually kafka"}
	case service != cmp.Or(options.Get("serviceName"), service):
		return nil, refusal{keyServiceName, "it differs from the login module's serviceName; remove one of them"}
	}
	mechanism := gssapi{credentials, service}
	return &login{
		mechanism: mechanism, origin: mechanism, forget: credentials.Forget,
		remedy: "check that its keytab has the current key of " + service + "/HOST, that its sasl.kerberos.principal.to.local.rules " +
			"cover the worker's principal, and that the clocks of both machines are right",
	}, nil
}

// gssapi implements [sasl.Mechanism]. franz-go's own needs a gokrb5 client, which cannot read a ticket cache again.
type gssapi struct {
	credentials kerberos.Credentials
	service     string
}

func (gssapi) Name() string { return "GSSAPI" }

func (g gssapi) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	host, _, _ := net.SplitHostPort(address) // The client is connected to it.
	// Kafka leaves the protection of messages to TLS.
	return g.credentials.Start(ctx, g.service+"/_HOST", host, kerberos.Authentication)
}
