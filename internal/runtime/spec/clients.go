package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/auth"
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
	return w.limits.WithJAASFile(base.With(connect.Props{"client.id": ""}).With(w.props.Under(string(role) + ".")))
}

func (p *parser) client(role clientRole, config kafka.ClientConfig) {
	prefix := string(role) + ".override."
	overrides := p.props.Under(prefix)
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		if !p.worker.policy.allows(key) {
			p.reject(prefix+key, "the worker's connector.client.config.override.policy ("+p.worker.policy.name+") does not allow this override")
		}
	}
	limits := p.worker.limits
	p.fill("", prefix, kafka.Limited(config, limits), limits.WithJAASFile(p.worker.clientProps(role).With(overrides)))
}

// Limits says which of the worker's files and credentials a connector's Kafka clients may use.
func (w *Worker) Limits() auth.Limits { return w.limits }

// parseClients checks the worker's own settings for the clients of tasks, and derives the limits from them.
func (w *Worker) parseClients(p *parser) {
	w.limits = auth.NewLimits(w.props, w.policy.allows(bootstrapKey))
	var (
		own, admin kafka.Config
		producer   kafka.ProducerConfig
		consumer   kafka.ConsumerConfig
	)
	p.fill("", "producer.", &producer, w.clientProps(producerRole))
	p.fill("", "consumer.", &consumer, w.clientProps(consumerRole))
	p.fill("", "admin.", &admin, w.clientProps(adminRole))
	connect.Validate(&own, w.props) // The cluster's config reports these problems.
	for _, client := range []*kafka.Config{&own, &admin, &producer.Config, &consumer.Config} {
		w.limits.Allow(client.Brokers, &client.Security)
	}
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
