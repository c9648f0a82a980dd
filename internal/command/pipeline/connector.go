package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// Logs opens the topics of the cluster and of its connectors.
func (c *Cluster) Logs() kafka.LogOpener {
	return kafka.LogOpener{ClientID: "millrace-command", Logger: slog.New(slog.DiscardHandler), Limits: c.Worker.Limits()}
}

// Connector is a connector of the cluster, as a worker would understand its config.
type Connector struct {
	Name string
	// Config has its secrets, and its placeholders unresolved.
	Config connect.Props
	Spec   *spec.Connector
	// Instance is the connector's plugin, filled in from the config.
	Instance connect.Configurable

	logs kafka.LogOpener
}

// Connector reads a connector's config, with its secrets.
func (c *Cluster) Connector(ctx context.Context, name string) (*Connector, error) {
	props, err := c.Config(ctx, name)
	if err != nil {
		return nil, err
	}
	if unresolved := c.Worker.Providers.Unresolved(props); len(unresolved) > 0 {
		return nil, fmt.Errorf("the config providers cannot fill in %s of %s; run this where the workers' properties and secrets are",
			strings.Join(slices.Sorted(maps.Keys(unresolved)), ", "), name)
	}
	parsed, err := c.Worker.Parse(props)
	if err != nil {
		return nil, fmt.Errorf("the config of %s: %w", name, err)
	}
	instance := parsed.Plugin.Instance()
	if err := c.Worker.Providers.ParseResolved(instance, props); err != nil {
		return nil, fmt.Errorf("the config of %s: %w", name, err)
	}
	return &Connector{Name: name, Config: props, Spec: parsed, Instance: instance, logs: c.Logs()}, nil
}

// Config returns a connector's config with its secrets, and with its placeholders unresolved.
func (c *Cluster) Config(ctx context.Context, name string) (connect.Props, error) {
	shown, err := c.API.Config(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(c.Worker.Masker().MaskedKeys(shown)) == 0 {
		return shown, nil
	}
	stored, err := c.StoredConfig(ctx, name, shown)
	if err != nil {
		return nil, fmt.Errorf("the cluster shows the secrets of %s only to an admin, and %w; "+
			"give the workers' properties with --worker, or an admin's login in MILLRACE_LOGIN", name, err)
	}
	return stored, nil
}

// StoredConfig reads a connector's config from the config topic. shown is what the REST API has said about it.
func (c *Cluster) StoredConfig(ctx context.Context, name string, shown connect.Props) (connect.Props, error) {
	config := c.Worker.ConfigLog()
	if config.Topic == "" {
		return nil, errors.New("config.storage.topic is not set")
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	topic, err := c.Logs().OpenLog(ctx, config)
	if err != nil {
		return nil, err
	}
	defer topic.Close()
	connectors, err := state.ReadConnectors(ctx, topic)
	if err != nil {
		return nil, fmt.Errorf("topic %s cannot be read: %w", config.Topic, err)
	}
	// Another cluster may have a connector of the same name.
	stored := connectors[name].Config
	if !maps.Equal(c.Worker.Masker().Config(stored), c.Worker.Masker().Config(shown)) {
		return nil, fmt.Errorf("topic %s does not hold the config that the cluster shows", config.Topic)
	}
	return stored, nil
}

// OpenDatabase logs in to the server that a source captures.
func (c *Connector) OpenDatabase(ctx context.Context) (connect.Database, error) {
	database, err := c.Spec.OpenDatabase(ctx, c.logs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Spec.Name, err)
	}
	return database, nil
}
