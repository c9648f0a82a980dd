package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

const bootstrapKey = "bootstrap.servers"

type clientRole string

const (
	producerRole clientRole = "producer"
	consumerRole clientRole = "consumer"
	adminRole    clientRole = "admin"
)

// clientProps follows Connect: producers and consumers of tasks do not get the
// worker's own credentials, and admin clients do.
func (w *Worker) clientProps(role clientRole) connect.Props {
	base := connect.Props{bootstrapKey: w.props.Get(bootstrapKey)}
	if role == adminRole {
		base = w.props
	}
	return base.With(connect.Props{"client.id": ""}).With(w.props.Under(string(role) + "."))
}

func (p *parser) client(role clientRole, config connect.Configurable) {
	prefix := string(role) + ".override."
	overrides := p.props.Under(prefix)
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		if !p.worker.policy.allows(key) {
			p.reject(prefix+key, "the worker's connector.client.config.override.policy ("+p.worker.policy.name+") does not allow this override")
		}
	}
	p.fill("", prefix, config, p.worker.clientProps(role).With(overrides))
}

// overridePolicy is which client settings a connector may change.
type overridePolicy struct {
	name      string
	allowlist []string
}

func (o *overridePolicy) define(d *connect.ConfigDef) {
	var class string
	const key = "connector.client.config.override.policy"
	d.Class(&class, key, "Which client settings a connector may override: All, None, Principal or Allowlist.").Default("All")
	d.List(&o.allowlist, "connector.client.config.override.allowlist", "The settings that the Allowlist policy allows.")
	d.Rule(func() {
		simple := strings.TrimSuffix(class[strings.LastIndexByte(class, '.')+1:], "ConnectorClientConfigOverridePolicy")
		for _, name := range []string{"All", "None", "Principal", "Allowlist"} {
			if strings.EqualFold(simple, name) {
				o.name = name
				return
			}
		}
		d.Reject(key, "expected All, None, Principal or Allowlist")
	})
}

func (o *overridePolicy) allows(key string) bool {
	key = strings.ToLower(key)
	switch o.name {
	case "All":
		return true
	case "Principal":
		return key == "security.protocol" || key == "sasl.mechanism" || key == "sasl.jaas.config"
	case "Allowlist":
		return slices.ContainsFunc(o.allowlist, func(allowed string) bool { return strings.EqualFold(allowed, key) })
	default:
		return false
	}
}
