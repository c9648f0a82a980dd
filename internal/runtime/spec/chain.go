package spec

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// Converters is the three converters of a connector.
type Converters struct {
	Key, Value, Header Component[connect.Converter]
}

type converterClasses struct{ key, value, header string }

func (p *parser) converters(classes converterClasses) Converters {
	inherited := p.worker.converters
	return Converters{
		Key:    p.converter("key", classes.key, inherited.Key),
		Value:  p.converter("value", classes.value, inherited.Value),
		Header: p.converter("header", classes.header, inherited.Header),
	}
}

// converter follows Connect: a connector's converter settings count only if it
// also names the converter, and then none is inherited.
func (p *parser) converter(role, class string, inherited Component[connect.Converter]) Component[connect.Converter] {
	if class == "" {
		return inherited
	}
	key := role + ".converter"
	props := p.props.Under(key + ".").With(connect.Props{connect.ConverterTypeKey: role})
	return component[connect.Converter](p, "", key, class, key+".", props)
}

// ignoredConverterKeys lists the settings under a converter's key that have no effect, since the connector does not name that converter.
func ignoredConverterKeys(props connect.Props, key string) (ignored []string) {
	if props.Get(key) == "" {
		for rest := range props.Under(key + ".") {
			ignored = append(ignored, key+"."+rest)
		}
	}
	slices.Sort(ignored)
	return ignored
}

// Step is one transform of a chain.
type Step struct {
	Alias     string
	Transform Component[connect.Transform]
	// Predicate is nil if the transform applies to every record.
	Predicate *Component[connect.Predicate]
	Negate    bool
}

func (p *parser) chain(transformAliases, predicateAliases []string) []Step {
	p.refuseRepeats("transforms", transformAliases)
	p.refuseRepeats("predicates", predicateAliases)
	predicates := map[string]*Component[connect.Predicate]{}
	for _, alias := range predicateAliases {
		group, prefix := "Predicates: "+alias, "predicates."+alias+"."
		var class string
		p.define(group, prefix, func(d *connect.ConfigDef) { d.Class(&class, "type", "The predicate's class.").Required() })
		predicates[alias] = new(component[connect.Predicate](p, group, prefix+"type", class, prefix, p.props.Under(prefix)))
	}
	steps := make([]Step, len(transformAliases))
	for i, alias := range transformAliases {
		steps[i] = p.step(alias, predicates)
	}
	return steps
}

func (p *parser) step(alias string, predicates map[string]*Component[connect.Predicate]) Step {
	step := Step{Alias: alias}
	group, prefix := "Transforms: "+alias, "transforms."+alias+"."
	var class, predicate string
	p.define(group, prefix, func(d *connect.ConfigDef) {
		d.Class(&class, "type", "The transform's class.").Required()
		d.String(&predicate, "predicate", "The alias of a predicate that chooses the records to transform.")
		d.Bool(&step.Negate, "negate", "Whether to transform the records that fail the predicate instead.").Default("false")
	})
	step.Transform = component[connect.Transform](p, group, prefix+"type", class, prefix, p.props.Under(prefix))
	step.Predicate = predicates[predicate]
	switch {
	case predicate != "" && step.Predicate == nil:
		p.reject(prefix+"predicate", fmt.Sprintf("%q is not listed in predicates", predicate))
	case predicate == "" && step.Negate:
		p.reject(prefix+"negate", "there is nothing to negate; set "+prefix+"predicate")
	}
	return step
}

func (p *parser) refuseRepeats(key string, aliases []string) {
	for i, alias := range aliases {
		if slices.Contains(aliases[:i], alias) {
			p.reject(key, fmt.Sprintf("%q is listed twice; give each its own alias", alias))
		}
	}
}
