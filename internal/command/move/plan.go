package move

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/check"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// plan is what the checks before a move have found. Making it changes nothing.
type plan struct {
	// original is the connector's config with its secrets, and config that of the copy, which also has the added settings.
	original, config, added connect.Props
	isSink                  bool
	// changes are what the connector's consumers will notice.
	changes []string
}

// hasMoveRoutes reports whether a worker can stop a connector, set its offsets and create a stopped one. Kafka 3.7 added the last of these.
func hasMoveRoutes(server restclient.Server) bool {
	var major, minor int
	_, _ = fmt.Sscanf(server.Version, "%d.%d", &major, &minor) // An unreadable version counts as an old one.
	if strings.Contains(server.Version, "-ccs") || strings.Contains(server.Version, "-ce") {
		major -= 4 // Confluent Platform 7.x has Kafka 3.x.
	}
	return server.IsMillrace() || major > 3 || major == 3 && minor >= 7
}

// makePlan returns a plan along with an error, once it has read the config.
func makePlan(ctx context.Context, origin, target *site, at view) (*plan, error) {
	var info struct{ Type string }
	if err := origin.call(ctx, http.MethodGet, "", nil, &info); err != nil {
		return nil, err
	}
	original, err := origin.cluster.Config(ctx, origin.connector)
	if err != nil {
		return nil, err
	}
	p := &plan{original: original, config: original, isSink: info.Type == "sink"}
	if at.mark.isSet() { // It goes back to where it has run before, with the settings that the first move has added.
		return p, nil
	}
	if err := p.keepRecords(ctx, origin, target); err != nil {
		return p, err
	}
	if err := p.validate(ctx, origin, target); err != nil {
		return p, err
	}
	if err := p.checkState(ctx, origin, target, at, false); err != nil {
		return p, err
	}
	plugin, _ := origin.cluster.Worker.PluginOf(original) // It is nil between two Java clusters.
	if plugin == nil || origin.server.IsMillrace() == target.server.IsMillrace() {
		return p, nil
	}
	java := origin
	if origin.server.IsMillrace() {
		java = target
	}
	versions, err := java.cluster.API.PluginVersions(ctx)
	p.changes = check.Changes(plugin, p.config, versions)
	if java == target {
		for i, change := range p.changes {
			p.changes[i] = "only on Millrace, " + change
		}
	}
	return p, err
}

// keepRecords makes sure that the copy writes or reads the same records in the same topics.
func (p *plan) keepRecords(ctx context.Context, origin, target *site) (err error) {
	p.config, p.added, err = keepInherited(p.original, p.isSink, origin.props, target.props)
	if err != nil {
		return err
	}
	brokersKey := "producer.override.bootstrap.servers"
	if p.isSink {
		brokersKey = "consumer.override.bootstrap.servers"
	}
	if from, to := origin.server.KafkaClusterID, target.server.KafkaClusterID; from != to && p.config.Get(brokersKey) == "" {
		return refuse("the two clusters use different Kafka clusters (%s and %s), so it would leave its topics behind; "+
			"use a cluster on the same Kafka, or put %s in its config", from, to, brokersKey)
	}
	masked := origin.cluster.Worker.Masker().Config(p.added)
	for _, key := range slices.Sorted(maps.Keys(p.added)) {
		if value := p.added[key]; masked[key] != value && !slices.Equal(spec.Placeholders(value), []string{value}) {
			return refuse("it inherits the secret %s from its workers, which must not be copied into its config; "+
				"give both clusters' workers the same converter settings, and name the properties of the --to cluster's with --to-worker FILE", key)
		}
	}
	if origin.props.Get("config.storage.topic") == "" {
		return nil
	}
	// Another cluster's properties would give the copy the wrong converters.
	if _, err := origin.cluster.StoredConfig(ctx, origin.connector, p.original); err != nil {
		return fmt.Errorf("%s must give the properties of the workers of %s, but %w", origin.workerFlag, origin, err)
	}
	return nil
}

func (p *plan) validate(ctx context.Context, origin, target *site) error {
	problems, err := target.validate(ctx, p.config)
	if err != nil {
		return err
	}
	if origin.server.IsMillrace() && !target.server.IsMillrace() {
		for key := range p.config.Under("millrace.") {
			problems["millrace."+key] = "Java would ignore it, and so might write other records or tables; remove it first, if you can do without it"
		}
	}
	if len(problems) > 0 {
		return target.rejection(problems)
	}
	const workerKey, key = "exactly.once.source.support", "exactly.once.support"
	if p.isSink || !strings.EqualFold(origin.props.Get(workerKey), "enabled") || p.config.Get(key) != "" || strings.EqualFold(target.props.Get(workerKey), "enabled") {
		return nil
	}
	problems, err = target.validate(ctx, p.config.With(connect.Props{key: "required"}))
	if len(problems) > 0 {
		return refuse("it runs exactly once on %s, and would not on %s; set %s=enabled on those workers, or accept that with %s=requested in its config",
			origin, target, workerKey, key)
	}
	return err
}

func (p *plan) print(w io.Writer, origin, target *site, m mark) {
	kinds := map[bool]string{false: "Java", true: "Millrace"}
	fmt.Fprintf(w, "%s is %s on %s (%s). %s (%s) accepts its config.\n", origin.connector, strings.ToLower(string(m.state)),
		origin, kinds[origin.server.IsMillrace()], target, kinds[target.server.IsMillrace()])
	for _, change := range p.changes {
		fmt.Fprintln(w, "  changes:", change)
	}
	for _, key := range slices.Sorted(maps.Keys(p.added)) {
		fmt.Fprintf(w, "  its config gains %s=%s, which it inherits from its present workers\n", key, p.added[key])
	}
	if origin.props == nil {
		fmt.Fprintln(w, "  not checked: whether both clusters have the same header converter and exactly-once setting; --worker FILE checks that")
	}
	last := map[state]string{
		running: "Start it on %s, and wait for its first progress. If it fails there, move it back.",
		paused:  "Pause it on %s. If it fails there, move it back.",
		stopped: "Leave it stopped on %s.",
		failed:  "Start it on %s, and wait for its first progress.",
	}
	fmt.Fprintf(w, "The plan:\n  1. Create it on %[2]s, stopped.\n  2. Stop it on %[1]s, copy its offsets, and delete it there.\n", origin, target)
	fmt.Fprintf(w, "  3. "+last[m.state]+"\n", target)
}
