package kafkasmt

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type regexRouter struct {
	smt.IgnoresContent
	topic  smt.Renamer
	routes connect.PlanCache[string, string]
}

func (t *regexRouter) Define(d *connect.ConfigDef) {
	regex, replacement := t.topic.Define(d,
		"regex", "A regular expression that must match the whole topic name.",
		"replacement", "The new topic name, in which $1 or ${name} stands for a group.")
	regex.Required()
	replacement.Required()
}

func (t *regexRouter) Apply(_ *connect.Arena, r *connect.Record) (bool, error) {
	topic, err := t.routes.Get(r.Topic, t.route)
	if err != nil {
		return false, err
	}
	r.Topic = topic
	return true, nil
}

func (t *regexRouter) route(topic string) (string, error) {
	routed, _, err := t.topic.Rename(topic)
	return routed, err
}
