package apply

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/command/consoleclient"
	"github.com/millrace-cdc/millrace/internal/command/status"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

const (
	pollInterval = 250 * time.Millisecond
	// settleTime is how long a connector must run to count as up. A wrong password shows within it.
	settleTime = 2 * time.Second
)

// reportHealth waits for the connectors that have been saved, and fails if one of them has.
func (o *options) reportHealth(ctx context.Context, client consoleclient.Client, p plan, out io.Writer) error {
	hint := "millrace status" + o.cluster.Repeat()
	saved := map[string]bool{}
	for _, d := range p.saves {
		saved[d.file.name] = true
	}
	overview, isSettled, err := awaitSettled(ctx, client, saved, o.wait)
	if err != nil {
		return fmt.Errorf("the cluster matches the files, but whether the connectors run is unknown; see %s: %w", hint, err)
	}
	var troubled []consoleapi.Summary
	var failed []string
	byHealth := map[string][]string{}
	for _, c := range consoleclient.Connectors(overview) {
		if !saved[c.Name] && !slices.Contains(p.unchanged, c.Name) {
			continue
		}
		word := cmp.Or(healthWords[c.Health], "Unknown")
		if saved[c.Name] && c.Health == consoleapi.HealthOK && !isSettled {
			word = healthWords[consoleapi.HealthStarting]
		}
		byHealth[word] = append(byHealth[word], c.Name)
		if c.Health.IsTrouble() {
			troubled = append(troubled, c)
		}
		if saved[c.Name] && c.Health == consoleapi.HealthFailed {
			failed = append(failed, c.Name)
		}
	}
	if len(troubled) > 0 {
		fmt.Fprintf(out, "\n%s\n", status.NewPrinter(out, &o.cluster).Problems(troubled, overview.Now))
	}
	for _, word := range slices.Sorted(maps.Keys(byHealth)) {
		fmt.Fprintf(out, "%s: %s.\n", word, terminal.List(slices.Sorted(slices.Values(byHealth[word]))))
	}
	fmt.Fprintln(out, "To see how they go on:", hint)
	if len(failed) > 0 {
		return fmt.Errorf("the configs are stored, but %s did not come up", terminal.List(failed))
	}
	return nil
}

var healthWords = map[consoleapi.Health]string{
	consoleapi.HealthOK: "Running", consoleapi.HealthWarning: "Running, with a warning", consoleapi.HealthStarting: "Still starting",
	consoleapi.HealthPaused: "Paused", consoleapi.HealthStopped: "Stopped", consoleapi.HealthFailed: "Failed",
}

// awaitSettled returns once the health of the named connectors has been known, and the same, for a while.
func awaitSettled(ctx context.Context, client consoleclient.Client, names map[string]bool, limit time.Duration) (_ consoleapi.Overview, isSettled bool, _ error) {
	deadline, since := time.Now().Add(limit), time.Now()
	var before map[string]consoleapi.Health
	for {
		overview, err := client.Overview(ctx)
		if err != nil || len(names) == 0 {
			return overview, true, err
		}
		known := map[string]consoleapi.Health{}
		for _, c := range consoleclient.Connectors(overview) {
			if names[c.Name] && c.Health != consoleapi.HealthStarting && c.Health != consoleapi.HealthUnknown {
				known[c.Name] = c.Health
			}
		}
		if !maps.Equal(known, before) {
			before, since = known, time.Now()
		}
		hasLasted := time.Since(since) >= settleTime
		if hasLasted && len(known) == len(names) || time.Now().After(deadline) {
			return overview, hasLasted, nil
		}
		if err := backoff.Sleep(ctx, pollInterval); err != nil {
			return overview, false, err
		}
	}
}
