package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// links returns, for each connector, the sources that it reads or the sinks that read it, in order.
func (s *survey) links() map[string][]string {
	writers := map[string][]string{}
	for name, f := range s.connectors {
		if f.kind == consoleapi.KindSource {
			for _, topic := range f.recorded.Topics {
				writers[topic] = append(writers[topic], name)
			}
		}
	}
	links := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(s.connectors)) {
		sink := s.connectors[name]
		if sink.kind != consoleapi.KindSink {
			continue
		}
		sources := namedSources(sink)
		for _, topic := range topicsRead(sink, writers) {
			sources = append(sources, writers[topic]...)
		}
		slices.Sort(sources)
		for _, source := range slices.Compact(sources) {
			if f := s.connectors[source]; f != nil && f.kind == consoleapi.KindSource {
				links[name], links[source] = append(links[name], source), append(links[source], name)
			}
		}
	}
	return links
}

// namedSources reads settings such as millrace.sources and millrace.mirror.sources, which link a pipeline before it has any topic.
func namedSources(sink *facts) (sources []string) {
	for key, value := range sink.stored.Config.Under("millrace.") {
		if strings.HasSuffix("."+strings.ToLower(strings.TrimSpace(key)), ".sources") {
			sources = append(sources, splitList(value)...)
		}
	}
	return sources
}

func topicsRead(sink *facts, writers map[string][]string) []string {
	topics := slices.Concat(sink.recorded.Topics, splitList(sink.stored.Config.Get(spec.TopicsKey)))
	// Matching every topic is slow in a large cluster, so it is done only for a sink that has read none yet.
	pattern := sink.stored.Config.Get(spec.TopicsRegexKey)
	if pattern == "" || len(topics) > 0 {
		return topics
	}
	regex, err := javaregex.CompileRegex(pattern)
	if err != nil { // The connector has failed, and says so.
		return nil
	}
	for topic := range writers {
		if matches, _ := regex.Matches(topic); matches { // A match that takes too long counts as none.
			topics = append(topics, topic)
		}
	}
	return topics
}

func splitList(list string) (items []string) {
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}

// pipelinesOf puts connectors that are linked, directly or through others, in one pipeline. Trouble comes first.
func pipelinesOf(summaries map[string]consoleapi.Summary, links map[string][]string) []consoleapi.Pipeline {
	pipelines, placed := []consoleapi.Pipeline{}, map[string]bool{}
	for first := range summaries {
		p := consoleapi.Pipeline{Health: consoleapi.HealthOK, Sources: []consoleapi.Summary{}, Sinks: []consoleapi.Summary{}}
		for waiting := []string{first}; len(waiting) > 0; waiting = waiting[1:] {
			summary := summaries[waiting[0]]
			if placed[summary.Name] {
				continue
			}
			placed[summary.Name] = true
			waiting = append(waiting, links[summary.Name]...)
			p.Health = worse(p.Health, summary.Health)
			if summary.Kind == consoleapi.KindSource {
				p.Sources = append(p.Sources, summary)
			} else {
				p.Sinks = append(p.Sinks, summary)
			}
		}
		switch {
		case len(p.Sinks) > 0:
			p.Name = slices.MinFunc(p.Sinks, func(a, b consoleapi.Summary) int { return cmp.Compare(a.Name, b.Name) }).Name
		case len(p.Sources) > 0:
			p.Name = first
		default: // It is in an earlier pipeline.
			continue
		}
		for _, list := range [][]consoleapi.Summary{p.Sources, p.Sinks} {
			slices.SortFunc(list, func(a, b consoleapi.Summary) int { return troubleFirst(a.Health, b.Health, a.Name, b.Name) })
		}
		pipelines = append(pipelines, p)
	}
	slices.SortFunc(pipelines, func(a, b consoleapi.Pipeline) int { return troubleFirst(a.Health, b.Health, a.Name, b.Name) })
	return pipelines
}

// troubleFirst orders all that is no trouble by name alone, so that nothing jumps away when it is paused or restarted.
func troubleFirst(a, b consoleapi.Health, aName, bName string) int {
	if !a.IsTrouble() && !b.IsTrouble() {
		return cmp.Compare(aName, bName)
	}
	return cmp.Or(compareHealth(a, b), cmp.Compare(aName, bName))
}
