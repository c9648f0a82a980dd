package spec

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
)

// parser fills in the parts of one config, and collects their settings and problems.
type parser struct {
	worker   *Worker
	props    connect.Props
	settings []Setting
	parts    []part
	problems []connect.ConfigProblem
}

// Setting is one key that a config may have.
type Setting struct {
	connect.KeyInfo
	Group string
	// Order counts from 1 within the group.
	Order int
}

// definition makes a function a [connect.Configurable].
type definition func(d *connect.ConfigDef)

func (define definition) Define(d *connect.ConfigDef) { define(d) }

// fill parses props into config. prefix is what their keys start with in the connector's config.
// Unless group is empty, the REST API lists the settings in that group.
func (p *parser) fill(group, prefix string, config connect.Configurable, props connect.Props) {
	p.parts = append(p.parts, part{prefix: prefix, names: connect.Names(config)})
	if group != "" {
		for i, info := range connect.Describe(config) {
			info.Name = prefix + info.Name
			info.Aliases = slices.Clone(info.Aliases)
			for k, alias := range info.Aliases {
				info.Aliases[k] = prefix + alias
			}
			if !slices.ContainsFunc(p.settings, func(s Setting) bool { return s.Name == info.Name }) {
				p.settings = append(p.settings, Setting{KeyInfo: info, Group: group, Order: i + 1})
			}
		}
	}
	for _, problem := range connect.Validate(config, props) {
		p.reject(prefix+problem.Key, problem.Reason)
	}
}

func (p *parser) define(group, prefix string, config definition) {
	p.fill(group, prefix, config, p.props.Under(prefix))
}

// reject records a problem, unless its key has one already.
func (p *parser) reject(key, reason string) {
	if !slices.ContainsFunc(p.problems, func(known connect.ConfigProblem) bool { return known.Key == key }) {
		p.problems = append(p.problems, connect.ConfigProblem{Key: key, Reason: reason})
	}
}

// Component is a plugin together with its settings.
type Component[T connect.Configurable] struct {
	connect.Factory[T]
	props connect.Props
}

// Props returns the plugin's settings, without their prefix. Do not change them.
func (c Component[T]) Props() connect.Props { return c.props }

// Build returns a configured instance.
func (c Component[T]) Build() (T, error) {
	instance := c.New()
	return instance, connect.Parse(instance, c.props)
}

// component finds the plugin that classKey names, and checks props against it.
func component[T connect.Configurable](p *parser, group, classKey, class, prefix string, props connect.Props) Component[T] {
	if class == "" {
		return Component[T]{}
	}
	plugin, err := p.worker.Plugins.Find(class, plugins.KindOf(connect.Factory[T]{}))
	if err != nil {
		p.reject(classKey, fmt.Sprintf("invalid value %q: %v", class, err))
		return Component[T]{}
	}
	factory := plugin.(connect.Factory[T])
	p.fill(group, prefix, factory.New(), props)
	p.parts = append(p.parts, part{prefix: prefix, classes: append([]string{factory.Class}, factory.Aliases...)})
	return Component[T]{factory, props}
}
