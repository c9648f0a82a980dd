package spec

import (
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
	"github.com/millrace-cdc/millrace/internal/runtime/spelling"
)

// part is a piece of a config that has been parsed: the connector, one of its plugins, a client, or some of the worker's own keys.
type part struct {
	prefix string
	names  []string
	// classes is the class and its aliases, if the part is a converter, transform or predicate.
	classes []string
}

// Review is [Worker.Validate] for a config that is to replace stored, which is nil for a new connector.
// A misspelt key is a problem too, unless stored has it already, and so is a new name that no URL can hold.
func (w *Worker) Review(config, stored connect.Props) (Report, error) {
	c, report, err := w.parse(config)
	if err != nil {
		return report, err
	}
	var added []connect.ConfigProblem
	for _, typo := range c.typos() {
		if _, old := stored[typo.Key]; !old {
			added = append(added, connect.ConfigProblem{Key: secrets.Key(typo.Key), Reason: typo.Reason})
		}
	}
	if stored == nil && (c.Name == "." || c.Name == "..") {
		added = append(added, connect.ConfigProblem{Key: NameKey, Reason: "browsers and most clients cannot put this name in a URL; choose another"})
	}
	// They come first, since a misspelt key explains why another is missing.
	report.Problems = append(added, report.Problems...)
	return report, nil
}

// Warnings names the keys of a config that look meant to have an effect, and have none.
func (c *Connector) Warnings() (warnings []string) {
	for _, typo := range c.typos() {
		warnings = append(warnings, secrets.Key(typo.Key)+" has no effect: "+typo.Reason)
	}
	for _, role := range []string{"key", "value", "header"} {
		if ignored := ignoredConverterKeys(c.config.props, role+".converter"); len(ignored) > 0 {
			warnings = append(warnings, strings.Join(ignored, ", ")+" has no effect, since the connector names no "+role+" converter; set "+role+".converter too")
		}
	}
	return warnings
}

func (c *Connector) typos() []connect.ConfigProblem {
	var vocabulary spelling.Vocabulary
	for _, part := range c.parts {
		vocabulary.Add(part.prefix, part.names...)
	}
	if vocabulary.AllowsAll(c.config.raw) { // That spares most configs the thousands of Java's names.
		return nil
	}
	for _, part := range c.parts {
		for _, class := range part.classes {
			vocabulary.AddPlugin(part.prefix, class)
		}
		if strings.HasPrefix(part.prefix, creationPrefix) {
			vocabulary.AddTopicGroup(part.prefix)
		}
	}
	vocabulary.AddConnector(c.Plugin.Info().Class)
	return vocabulary.Typos(c.config.raw)
}
