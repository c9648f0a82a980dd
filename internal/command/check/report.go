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

// Verdict is what a move to Millrace would mean for one connector.
type Verdict struct {
	Connector, Class string
	// Obstacles keep the connector from running.
	Obstacles []string
	// Changes are what its consumers would notice.
	Changes []string
	// Unchecked are the settings whose values only the cluster's config providers know.
	Unchecked []string
	// Masked are those whose secrets the cluster has not shown.
	Masked []string
	// Warnings are about keys that have no effect, such as misspelt ones.
	Warnings []string
}

// Check judges each connector of the cluster at address as a worker with the given settings would.
func Check(ctx context.Context, address string, worker *spec.Worker) ([]Verdict, error) {
	api, err := restclient.New(address, policy)
	if err != nil {
		return nil, err
	}
	var (
		names     []string
		installed []struct{ Class, Version string }
	)
	// Before Kafka 2.3 there is no expand=info, and the oldest clusters have the most to learn here.
	if err := api.Get(ctx, "/connectors", &names); err != nil {
		return nil, err
	}
	if err := api.Get(ctx, "/connector-plugins", &installed); err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for _, plugin := range installed {
		versions[plugin.Class] = plugin.Version
	}
	slices.Sort(names)
	verdicts := make([]Verdict, len(names))
	for i, name := range names {
		var config map[string]*string
		if err := api.Get(ctx, restclient.ConnectorPath(name, "/config"), &config); err != nil {
			return nil, err
		}
		props := connect.Props{}
		for key, value := range config {
			if value != nil { // older workers stored nulls, which mean nothing
				props[key] = *value
			}
		}
		verdicts[i] = judge(name, props, worker, versions)
	}
	return verdicts, nil
}

func judge(name string, config connect.Props, worker *spec.Worker, versions map[string]string) Verdict {
	v := Verdict{Connector: name, Class: config.Get(spec.ClassKey)}
	plugin, err := worker.PluginOf(config)
	if err != nil {
		v.Obstacles = []string{spec.ClassKey + ": Millrace has no such connector; keep it on a Java cluster with another group.id"}
		return v
	}
	parsed, err := worker.Parse(config)
	var problems []connect.ConfigProblem
	if wrong, ok := errors.AsType[*connect.ConfigError](err); ok {
		problems = wrong.Problems
	} else if err != nil {
		v.Obstacles = []string{err.Error()}
	}
	v.Warnings, v.Masked = parsed.Warnings(), worker.Masker().MaskedKeys(config)
	unresolved := worker.Providers.Unresolved(config)
	for _, problem := range problems {
		if !unresolved[problem.Key] && !slices.ContainsFunc(v.Masked, func(masked string) bool { return dependsOn(problem.Key, masked) }) {
			v.Obstacles = append(v.Obstacles, problem.Key+": "+problem.Reason)
		}
	}
	v.Unchecked = slices.Sorted(maps.Keys(unresolved))
	if class := plugin.Info().Class; strings.HasPrefix(class, "io.debezium.") {
		v.Changes = append(debeziumChanges(versions[class], config), sourceDefaults(config)...)
	} else if _, isSink := plugin.(connect.SinkPlugin); isSink {
		v.Changes = sinkDefaults(config)
	}
	return v
}

// dependsOn reports whether a setting cannot be judged without another, as a key store cannot without its password.
func dependsOn(key, other string) bool {
	client, _, isTLS := strings.Cut(strings.ToLower(other), "ssl.")
	return strings.EqualFold(key, strings.TrimSpace(other)) || isTLS && strings.HasPrefix(strings.ToLower(key), client+"ssl.")
}

// Print writes the verdicts for a person, and returns how many connectors cannot run.
func Print(w io.Writer, verdicts []Verdict) (blocked int) {
	for _, v := range verdicts {
		outcome := "runs"
		if len(v.Obstacles) > 0 {
			outcome, blocked = "CANNOT RUN", blocked+1
		}
		fmt.Fprintf(w, "%s: %s (%s)\n", v.Connector, outcome, v.Class)
		for _, obstacle := range v.Obstacles {
			fmt.Fprintln(w, "  in the way:", obstacle)
		}
		for _, change := range v.Changes {
			fmt.Fprintln(w, "  changes:", change)
		}
		for _, warning := range v.Warnings {
			fmt.Fprintln(w, "  warning:", warning)
		}
		if len(v.Masked) > 0 {
			fmt.Fprintf(w, "  not checked: %s, which the cluster shows only to an admin; give a login in MILLRACE_LOGIN\n", strings.Join(v.Masked, ", "))
		}
		if len(v.Unchecked) > 0 {
			fmt.Fprintf(w, "  not checked: %s, for want of the config providers; give them with --worker\n", strings.Join(v.Unchecked, ", "))
		}
	}
	fmt.Fprintf(w, "Millrace can run %d of %d connectors.\n", len(verdicts)-blocked, len(verdicts))
	return blocked
}
