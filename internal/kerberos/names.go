package kerberos

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/millrace-cdc/millrace/internal/java/sysprop"
)

const (
	// hostPattern stands for a host's name in a principal, as in Hadoop's settings.
	hostPattern = "_HOST"
	// allowedPrincipals is the system property that lists the services which may be met under another host's name.
	allowedPrincipals = "millrace.kerberos.allowed.principals"
)

type principal struct{ name, realm string }

func parsePrincipal(text string) principal {
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		return principal{text[:at], text[at+1:]}
	}
	return principal{name: text}
}

func (p principal) String() string { return strings.TrimSuffix(p.name+"@"+p.realm, "@") }

func (p principal) forLibrary() types.PrincipalName {
	return types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, p.name)
}

func ticketGranter(realm string) types.PrincipalName {
	return types.NewPrincipalName(nametype.KRB_NT_SRV_INST, "krbtgt/"+realm)
}

// clientPrincipal completes the principal of a login. It returns the zero principal for "".
func clientPrincipal(ctx context.Context, text string, p profile) (principal, error) {
	if text == "" {
		return principal{}, nil
	}
	client := parsePrincipal(text)
	if user, ok := strings.CutSuffix(client.name, "/"+hostPattern); ok {
		host, err := os.Hostname()
		if err != nil {
			return client, err
		}
		host = strings.ToLower(host)
		if !p.isOff("dns_canonicalize_hostname") {
			host = fullName(ctx, host)
		}
		client.name = user + "/" + host
	}
	client.realm = cmp.Or(client.realm, p.setting("default_realm"))
	if client.realm == "" {
		return client, fmt.Errorf("the principal %s has no realm, and krb5.conf no default_realm; write it as %[1]s@REALM", text)
	}
	return client, nil
}

// hostNames returns the names that a server's principal may have for a host, the likeliest first.
func hostNames(ctx context.Context, host string, p profile) []string {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	switch {
	case net.ParseIP(host) != nil:
		return append(confirmedNames(ctx, host), host)
	case p.isOff("dns_canonicalize_hostname"):
		return []string{host}
	case strings.EqualFold(p.setting("dns_canonicalize_hostname"), "fallback"):
		return union([]string{host, fullName(ctx, host)})
	}
	return union([]string{fullName(ctx, host), host})
}

// fullName adds its domain to a short name. As in Java, an alias for another name is not followed:
// whoever controls the alias could then collect tickets for that other host.
func fullName(ctx context.Context, host string) string {
	canonical, _ := net.DefaultResolver.LookupCNAME(ctx, host) // Without an answer, the name stays as it is.
	if canonical := strings.ToLower(canonical); strings.HasPrefix(canonical, host+".") {
		return strings.TrimSuffix(canonical, ".")
	}
	return host
}

// confirmedNames returns the names of an IP address that also lead back to it.
func confirmedNames(ctx context.Context, ip string) (confirmed []string) {
	names, _ := net.DefaultResolver.LookupAddr(ctx, ip) // An address need not have a name.
	for _, name := range names {
		if addresses, err := net.DefaultResolver.LookupHost(ctx, name); err == nil && slices.Contains(addresses, ip) {
			confirmed = append(confirmed, strings.ToLower(strings.TrimSuffix(name, ".")))
		}
	}
	return confirmed
}

// servicePrincipals returns the principals to try for a server. One that names another host must be allowed by the
// operator, since the server could use the ticket to log in there. Their realms may be empty.
func servicePrincipals(text string, hosts []string, p profile) ([]principal, error) {
	service := parsePrincipal(text)
	kind, instance, _ := strings.Cut(service.name, "/")
	if instance != hostPattern {
		if !slices.Contains(hosts, strings.ToLower(instance)) && !slices.Contains(sysprop.List(allowedPrincipals), text) {
			return nil, fmt.Errorf("the principal %s does not name the host %s, which could misuse its ticket; write %s/%s, or add -D%s=%[1]s to the worker's KAFKA_OPTS",
				text, hosts[0], kind, hostPattern, allowedPrincipals)
		}
		hosts = []string{instance}
	}
	var candidates []principal
	for _, host := range hosts {
		name := strings.TrimSuffix(kind+"/"+host, "/")
		candidates = append(candidates, principal{name, cmp.Or(service.realm, p.realmOf(strings.ToLower(host)), p.setting("default_realm"))})
	}
	return candidates, nil
}
