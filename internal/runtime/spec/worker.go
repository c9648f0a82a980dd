// Package spec reads the part of a connector's config that the worker acts on:
// its plugins, clients, topics and error handling. It reaches no server.
package spec

import (
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka/auth"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
)

// ExactlyOnce is how far a cluster supports exactly-once sources.
type ExactlyOnce string

// The values of exactly.once.source.support.
const (
	ExactlyOnceDisabled  ExactlyOnce = "disabled"
	ExactlyOncePreparing ExactlyOnce = "preparing"
	ExactlyOnceEnabled   ExactlyOnce = "enabled"
)

// Worker is the worker's settings that connectors inherit or must obey.
type Worker struct {
	// Plugins and Providers are set before the config is parsed.
	Plugins   *plugins.Registry
	Providers Providers

	GroupID       string
	FlushInterval time.Duration
	ExactlyOnce   ExactlyOnce

	props        connect.Props
	converters   Converters
	createTopics bool
	policy       overridePolicy
	limits       auth.Limits
	autoRestart  bool

	maskerOnce sync.Once
	masker     *secrets.Masker
}

// Define implements [connect.Configurable].
func (w *Worker) Define(d *connect.ConfigDef) {
	d.String(&w.GroupID, "group.id", "The name of the cluster. Its workers share the work.").Required()
	var classes converterClasses
	d.Class(&classes.key, "key.converter", "The converter of keys, for connectors that name none.").Required()
	d.Class(&classes.value, "value.converter", "The converter of values, for connectors that name none.").Required()
	d.Class(&classes.header, "header.converter", "The converter of headers, for connectors that name none.").
		Default("org.apache.kafka.connect.storage.SimpleHeaderConverter")
	d.Millis(&w.FlushInterval, "offset.flush.interval.ms", "How often tasks commit their offsets.").Default("60000").Min(0)
	connect.Enum(d, &w.ExactlyOnce, "exactly.once.source.support", "Whether sources write records and offsets in transactions.",
		ExactlyOnceDisabled, ExactlyOncePreparing, ExactlyOnceEnabled).Default(string(ExactlyOnceDisabled))
	d.Bool(&w.createTopics, "topic.creation.enable", "Whether sources may create their topics with topic.creation.* settings.").Default("true")
	d.Bool(&w.autoRestart, autoRestartKey, "Whether a FAILED task is started again, for connectors that do not set this themselves.").Default("false")
	w.policy.define(d)
	d.Rule(func() {
		w.props = d.Props()
		w.FlushInterval = max(w.FlushInterval, 10*time.Millisecond)
		p := &parser{worker: w, props: w.props}
		w.converters = p.converters(classes)
		if w.props.Get(bootstrapKey) != "" {
			w.parseClients(p)
		}
		for _, problem := range p.problems {
			d.Reject(problem.Key, problem.Reason)
		}
	})
}
