package check

import (
	"context"
	"log/slog"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// Takeover fails if a connector that Java has run would lose records when it goes on here. For most classes it does nothing.
// For the others it reads Kafka, so the connector must have been parsed with the settings of the real worker.
func Takeover(ctx context.Context, connector *spec.Connector) error {
	checker, ok := connector.Instance().(connect.TakeoverChecker)
	if !ok {
		return nil
	}
	return checker.CheckTakeover(ctx, kafka.PendingReader{Config: connector.Consumer, Logger: slog.New(slog.DiscardHandler)})
}

// checkTakeovers adds to the results what only Kafka can tell.
func checkTakeovers(ctx context.Context, cluster *restclient.Flags, worker *spec.Worker, knowsKafka bool, results []Result) error {
	api, err := cluster.OpenWith(policy)
	if err != nil {
		return err
	}
	for i := range results {
		r := &results[i]
		plugin, err := worker.PluginOf(connect.Props{spec.ClassKey: r.Class})
		if err != nil || len(r.Obstacles) > 0 {
			continue
		}
		if _, asksKafka := plugin.Instance().(connect.TakeoverChecker); !asksKafka {
			continue
		}
		var config connect.Props
		if err := api.Get(ctx, connectapi.Path(r.Connector, "/config"), &config); err != nil {
			return err
		}
		parsed, err := worker.Parse(config)
		if err != nil || !knowsKafka {
			r.Warnings = append(r.Warnings, "whether a takeover would lose rows was not checked; stop the connector, and check again with --worker and all of its secrets")
			continue
		}
		if err := Takeover(ctx, parsed); err != nil {
			r.Obstacles = append(r.Obstacles, err.Error())
		}
	}
	return nil
}

// icebergDefaults lists the cases in which Java's Iceberg sink alters or drops data under this config, and Millrace stops the task.
func icebergDefaults(config connect.Props) []string {
	if !strings.Contains(config.Get(spec.ClassKey), "IcebergSink") {
		return nil
	}
	changes := unlessSet(config, []safeDefault{{"iceberg.tables.evolve-schema-enabled", "a value in a field that has no column stops the task. " +
		"Java leaves the field out; to go on doing so, set iceberg.tables.evolve-schema-enabled=false"}})
	if strings.EqualFold(config.Get("iceberg.tables.dynamic-enabled"), "true") {
		changes = append(changes, unlessSet(config, []safeDefault{{"iceberg.tables.auto-create-enabled", "a record for a missing table stops the task. " +
			"Java drops it; to go on doing so, set iceberg.tables.auto-create-enabled=false"}})...)
		changes = append(changes, "a record without its route field stops the task. Java drops it")
	}
	return append(changes,
		"a value that its column cannot hold exactly, such as 2.75 in a long, stops the task. Java alters it",
		"the sink compacts its tables and expires their snapshots, unless a table has millrace.compaction.enabled=false and gc.enabled=false")
}
