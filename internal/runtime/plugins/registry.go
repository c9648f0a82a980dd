// Package plugins finds a worker's plugins by the names that configs give.
package plugins

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// Kind is a plugin's type as the REST API names it.
type Kind string

// The kinds of plugin.
const (
	Source    Kind = "source"
	Sink      Kind = "sink"
	Converter Kind = "converter"
	Transform Kind = "transformation"
	Predicate Kind = "predicate"
	Unknown   Kind = "unknown"
)

// KindOf returns a plugin's kind, which is [Unknown] for nil.
func KindOf(plugin connect.Plugin) Kind {
	switch plugin.(type) {
	case connect.SourcePlugin:
		return Source
	case connect.SinkPlugin:
		return Sink
	case connect.ConverterPlugin:
		return Converter
	case connect.TransformPlugin:
		return Transform
	case connect.PredicatePlugin:
		return Predicate
	default:
		return Unknown
	}
}

// Registry is a fixed set of plugins.
type Registry struct{ all []connect.Plugin }

// New returns a registry of the plugins. It fails if two share a class.
func New(all ...connect.Plugin) (*Registry, error) {
	taken := map[string]bool{}
	for _, plugin := range all {
		if KindOf(plugin) == Unknown || plugin.Info().Class == "" {
			return nil, fmt.Errorf("a plugin must be one of connect's plugin types and have a Class; this one is a %T", plugin)
		}
		for _, class := range classesOf(plugin) {
			if taken[class] {
				return nil, fmt.Errorf("two plugins have the class %s; rename one", class)
			}
			taken[class] = true
		}
	}
	byClass := func(a, b connect.Plugin) int { return cmp.Compare(a.Info().Class, b.Info().Class) }
	return &Registry{slices.SortedFunc(slices.Values(all), byClass)}, nil
}

// List returns the plugins of the given kinds, or all for none, sorted by class.
func (r *Registry) List(kinds ...Kind) []connect.Plugin {
	return slices.DeleteFunc(slices.Clone(r.all), func(plugin connect.Plugin) bool {
		return len(kinds) > 0 && !slices.Contains(kinds, KindOf(plugin))
	})
}

// Find returns the plugin, among the given kinds or all, that has name as its
// class or as the last part of it, with or without "Connector" or "Converter".
func (r *Registry) Find(name string, kinds ...Kind) (connect.Plugin, error) {
	name = strings.TrimSpace(name)
	candidates := r.List(kinds...)
	var matches []connect.Plugin
	for _, plugin := range candidates {
		if slices.Contains(classesOf(plugin), name) {
			return plugin, nil
		}
		if slices.ContainsFunc(classesOf(plugin), func(class string) bool { return matchesName(class, name) }) {
			matches = append(matches, plugin)
		}
	}
	matchesByClass := func(plugin connect.Plugin) bool { return matchesName(plugin.Info().Class, name) }
	if slices.ContainsFunc(matches, matchesByClass) { // A plugin's own class wins over another plugin's alias.
		matches = slices.DeleteFunc(matches, func(plugin connect.Plugin) bool { return !matchesByClass(plugin) })
	}
	switch len(matches) {
	case 1:
		return matches[0], nil
	case 0:
		return nil, fmt.Errorf("this worker has no such plugin; it has %s", classList(candidates))
	default:
		return nil, fmt.Errorf("several plugins have this name; give one of %s", classList(matches))
	}
}

func classesOf(plugin connect.Plugin) []string {
	info := plugin.Info()
	return append([]string{info.Class}, info.Aliases...)
}

func matchesName(class, name string) bool {
	simple := class[strings.LastIndexByte(class, '.')+1:]
	return slices.ContainsFunc(
		[]string{class, simple, strings.TrimSuffix(simple, "Connector"), strings.TrimSuffix(simple, "Converter")},
		func(spelling string) bool { return strings.EqualFold(spelling, name) })
}

func classList(all []connect.Plugin) string {
	classes := make([]string, len(all))
	for i, plugin := range all {
		classes[i] = plugin.Info().Class
	}
	return cmp.Or(strings.Join(classes, ", "), "none of this kind")
}
