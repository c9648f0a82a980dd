// Package check is `millrace check`: it says whether Millrace can run the connectors of a live Connect cluster. It only reads.
package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

var policy = restclient.Policy{
	Timeout: time.Minute, URLName: "the URL",
	CheckStatus: func(request *http.Request, reply *http.Response) error {
		if reply.StatusCode == http.StatusOK {
			return nil
		}
		return fmt.Errorf("%s answered %s; check the URL, or try again if the cluster is rebalancing", request.URL.Redacted(), reply.Status)
	},
}

// Result is what a move to Millrace would mean for one connector.
type Result struct {
	Connector, Class string
	// Obstacles keep the connector from running.
	Obstacles []string
	// Changes are what its consumers would notice.
	Changes []string
	// Unchecked are the settings whose values only the cluster's config providers know.
	Unchecked []string
	// Masked are the settings whose secrets the cluster has not shown.
	Masked []string
	// Warnings are about keys that have no effect, such as misspelt ones.
	Warnings []string
}

// Check validates each connector of a cluster as a worker with the given settings would.
func Check(ctx context.Context, cluster *restclient.Flags, worker *spec.Worker) ([]Result, error) {
	api, err := cluster.OpenWith(policy)
	if err != nil {
		return nil, err
	}
	var (
		names  []string
		server restclient.Server
	)
	// Each config is read by itself, since workers before Kafka 2.3 lack expand=info.
	if err := api.Get(ctx, "/connectors", &names); err != nil {
		return nil, err
	}
	versions, err := api.PluginVersions(ctx)
	if err != nil {
		return nil, err
	}
	if err := api.Get(ctx, "/", &server); err != nil {
		return nil, err
	}
	slices.Sort(names)
	results := make([]Result, len(names))
	for i, name := range names {
		props, err := api.Config(ctx, name)
		if err != nil {
			return nil, err
		}
		results[i] = checkConnector(name, props, worker, versions)
		if server.IsMillrace() { // It lists Java's class names with its own version, and already writes what Millrace does.
			results[i].Changes = nil
		}
	}
	return results, nil
}

func checkConnector(name string, config connect.Props, worker *spec.Worker, versions map[string]string) Result {
	result := Result{Connector: name, Class: config.Get(spec.ClassKey)}
	plugin, err := worker.PluginOf(config)
	if err != nil {
		result.Obstacles = []string{spec.ClassKey + ": Millrace has no such connector; keep it on a Java cluster with another group.id"}
		return result
	}
	parsed, err := worker.Parse(config)
	var problems []connect.ConfigProblem
	if wrong, ok := errors.AsType[*connect.ConfigError](err); ok {
		problems = wrong.Problems
	} else if err != nil {
		result.Obstacles = []string{err.Error()}
	}
	result.Warnings = parsed.Warnings()
	result.Masked = worker.Masker().MaskedKeys(config)
	unresolved := worker.Providers.Unresolved(config)
	for _, problem := range problems {
		needsMaskedSecret := slices.ContainsFunc(result.Masked, func(masked string) bool { return dependsOn(problem.Key, masked) })
		if !unresolved[problem.Key] && !needsMaskedSecret {
			result.Obstacles = append(result.Obstacles, problem.Key+": "+problem.Reason)
		}
	}
	result.Unchecked = slices.Sorted(maps.Keys(unresolved))
	result.Changes = Changes(plugin, config, versions)
	return result
}

// Changes lists what a connector's consumers would notice after a move from Java. versions are those of Java's plugins.
func Changes(plugin connect.Plugin, config connect.Props, versions map[string]string) []string {
	if class := plugin.Info().Class; strings.HasPrefix(class, "io.debezium.") {
		return append(debeziumChanges(versions[class], config), sourceDefaults(config)...)
	}
	if _, isSink := plugin.(connect.SinkPlugin); isSink {
		return sinkDefaults(config)
	}
	return nil
}

// dependsOn reports whether a setting cannot be checked without another's value. A key store needs its password, for example.
func dependsOn(key, other string) bool {
	client, _, isTLS := strings.Cut(strings.ToLower(other), "ssl.")
	return strings.EqualFold(key, strings.TrimSpace(other)) || isTLS && strings.HasPrefix(strings.ToLower(key), client+"ssl.")
}

// Print writes the results for a person, and returns how many connectors cannot run.
func Print(w io.Writer, results []Result) (blocked int) {
	for _, result := range results {
		outcome := "runs"
		if len(result.Obstacles) > 0 {
			outcome = "CANNOT RUN"
			blocked++
		}
		fmt.Fprintf(w, "%s: %s (%s)\n", result.Connector, outcome, result.Class)
		for _, obstacle := range result.Obstacles {
			fmt.Fprintln(w, "  in the way:", obstacle)
		}
		for _, change := range result.Changes {
			fmt.Fprintln(w, "  changes:", change)
		}
		for _, warning := range result.Warnings {
			fmt.Fprintln(w, "  warning:", warning)
		}
		if len(result.Masked) > 0 {
			fmt.Fprintf(w, "  not checked: %s, which the cluster shows only to an admin; give a login in MILLRACE_LOGIN\n", strings.Join(result.Masked, ", "))
		}
		if len(result.Unchecked) > 0 {
			fmt.Fprintf(w, "  not checked: %s, for want of the config providers; give them with --worker\n", strings.Join(result.Unchecked, ", "))
		}
	}
	fmt.Fprintf(w, "Millrace can run %d of %d connectors.\n", len(results)-blocked, len(results))
	return blocked
}
