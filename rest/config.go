package rest

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/java/keystore"
	"github.com/millrace-cdc/millrace/rest/internal/access"
)

const httpsPrefix = "listeners.https."

// LoginConfigKey is the worker setting that names the JAAS file. Java workers get it as a system property.
const LoginConfigKey = access.LoginConfigKey

// Config is the settings of the REST API.
type Config struct {
	listeners, adminListeners []*url.URL
	// separateAdmin takes /admin off the ordinary listeners.
	separateAdmin bool

	advertisedHost   string
	advertisedPort   int
	advertisedScheme string

	ssl             keystore.SSL
	certificateName string
	// firstTLS is what the stores held when the settings were checked.
	firstTLS tlsConfigs

	access        access.Config
	profiling     bool
	publicMetrics bool
	// dev is nil unless the worker is that of millrace dev.
	dev *consoleapi.DevServers
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	connect.Parsed(d, &c.listeners, "listeners", "The URLs to listen on, http or https. An empty host means every interface. "+
		"Until this or a login is set, the worker serves only its own machine and its group.", parseListeners).Default("http://:8083")
	connect.Parsed(d, &c.adminListeners, "admin.listeners", "URLs that serve /admin in place of the usual listeners. An empty value turns /admin off.", parseListeners)
	d.String(&c.advertisedHost, "rest.advertised.host.name", "The host by which other workers reach this one. Default: the listener's, or the machine's address.")
	d.Int(&c.advertisedPort, "rest.advertised.port", "The port by which other workers reach this one. Default: the listener's.").Min(1).Max(65535)
	connect.Enum(d, &c.advertisedScheme, "rest.advertised.listener", "Which listener other workers use. Default: http, if there is one.", "http", "https")
	d.String(&c.certificateName, "millrace.rest.certificate.name", "The host name that the other workers' certificates must have, "+
		"for workers that share a certificate and change their addresses. Default: each worker's advertised host.")
	d.Bool(&c.profiling, "millrace.pprof.enable", "Whether Go's profiles are served under /debug/pprof/.").Default("false")
	d.Bool(&c.publicMetrics, "millrace.rest.public.metrics", "Whether /metrics needs no login.").Default("false")
	c.access.Define(d)
	d.Rule(func() {
		c.access.LocalOnly = !d.IsSet("listeners")
		_, c.separateAdmin = d.Props().Lookup("admin.listeners")
		if c.advertisedScheme == "" {
			c.advertisedScheme = "http"
			if !slices.ContainsFunc(c.listeners, hasScheme("http")) {
				c.advertisedScheme = "https"
			}
		}
		if len(c.listeners) > 0 && !slices.ContainsFunc(c.listeners, hasScheme(c.advertisedScheme)) {
			d.Reject("rest.advertised.listener", "none of the listeners is "+c.advertisedScheme)
		}
		if slices.ContainsFunc(slices.Concat(c.listeners, c.adminListeners), hasScheme("https")) {
			c.loadTLS(d)
		}
	})
}

// KeepLocal serves only local callers, as if the listeners were the default.
func (c *Config) KeepLocal() { c.access.LocalOnly = true }

// AnnounceDev adds the route /millrace/dev, which tells commands where the embedded servers of millrace dev listen.
func (c *Config) AnnounceDev(servers consoleapi.DevServers) { c.dev = &servers }

func hasScheme(scheme string) func(*url.URL) bool {
	return func(u *url.URL) bool { return u.Scheme == scheme }
}

func parseListeners(text string) ([]*url.URL, error) {
	var listeners []*url.URL
	for entry := range strings.SplitSeq(text, ",") {
		u, err := url.Parse(strings.TrimSpace(entry))
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Port() == "" {
			return nil, errors.New("expected URLs such as http://:8083 or https://host:8443")
		}
		listeners = append(listeners, u)
	}
	return listeners, nil
}

// loadTLS follows Connect: one setting under listeners.https. hides all the plain ssl.* ones.
func (c *Config) loadTLS(d *connect.ConfigDef) {
	prefix, props := httpsPrefix, d.Props().Under(httpsPrefix)
	if len(props) == 0 {
		prefix, props = "", d.Props()
	}
	err := connect.Parse(&c.ssl, props)
	if err == nil {
		c.firstTLS, err = readTLS(&c.ssl, c.certificateName)
	}
	if bad, ok := errors.AsType[*connect.ConfigError](err); ok {
		for _, problem := range bad.Problems {
			d.Reject(prefix+problem.Key, problem.Reason)
		}
	} else if err != nil {
		d.Reject("listeners", fmt.Sprintf("cannot set up https: %v", err))
	}
}
