package consoleclient

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/spelling"
)

// Connectors lists an overview's connectors, in its order.
func Connectors(overview consoleapi.Overview) (all []consoleapi.Summary) {
	for _, pipeline := range overview.Pipelines {
		all = append(append(all, pipeline.Sources...), pipeline.Sinks...)
	}
	return all
}

// Names returns the names of connectors.
func Names(connectors []consoleapi.Summary) (names []string) {
	for _, connector := range connectors {
		names = append(names, connector.Name)
	}
	return names
}

// Find returns the connector of that name. Its error suggests the near ones.
func Find(overview consoleapi.Overview, name string) (consoleapi.Summary, error) {
	connectors := Connectors(overview)
	names := Names(connectors)
	if i := slices.Index(names, name); i >= 0 {
		return connectors[i], nil
	}
	return consoleapi.Summary{}, fmt.Errorf("there is no connector %s; %s", terminal.Word(name), Suggest(name, names))
}

// Suggest ends an error about a name that is not among names.
func Suggest(typed string, names []string) string {
	names = slices.Sorted(slices.Values(names))
	if near := spelling.Near(typed, names); len(near) > 0 {
		return "did you mean " + terminal.List(near) + "?"
	}
	if len(names) == 0 {
		return "there are none"
	}
	return "there are " + terminal.List(names)
}
