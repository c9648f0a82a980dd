package kafkasmt

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type topicNameMatches struct {
	smt.IgnoresContent
	pattern *javaregex.Regex
	matches connect.PlanCache[string, bool]
}

func (p *topicNameMatches) Define(d *connect.ConfigDef) {
	connect.Parsed(d, &p.pattern, "pattern", "A regular expression that must match the whole topic name.", javaregex.CompileRegex).Required()
}

func (p *topicNameMatches) Test(r *connect.Record) (bool, error) {
	return p.matches.Get(r.Topic, p.pattern.Matches)
}

type hasHeaderKey struct {
	smt.Stateless
	name string
}

func (p *hasHeaderKey) Define(d *connect.ConfigDef) {
	d.String(&p.name, "name", "The name of the header.").Required()
}

func (p *hasHeaderKey) Test(r *connect.Record) (bool, error) {
	return slices.ContainsFunc(r.Headers, func(h connect.Header) bool { return h.Key == p.name }), nil
}

type recordIsTombstone struct{ smt.IgnoresContent }

func (*recordIsTombstone) Define(*connect.ConfigDef) {}

func (*recordIsTombstone) Test(r *connect.Record) (bool, error) { return r.Value.IsNull(), nil }

// filter drops every record that reaches it, so a predicate decides which records those are.
type filter struct{ smt.IgnoresContent }

func (*filter) Define(*connect.ConfigDef) {}

func (*filter) Apply(*connect.Arena, *connect.Record) (bool, error) { return false, nil }
