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
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

func (c *Cluster) logs() kafka.LogOpener {
	return kafka.LogOpener{ClientID: "millrace-command", Logger: slog.New(slog.DiscardHandler), Limits: c.worker.Limits()}
}

// Connector is a connector of the cluster, as a worker would understand its config.
type Connector struct {
	Name string
	Spec *spec.Connector
	// Instance is the connector's plugin, filled in from the config.
	Instance connect.Configurable

	logs kafka.LogOpener
}

// Connector reads a connector's config, with its secrets.
func (c *Cluster) Connector(ctx context.Context, name string) (*Connector, error) {
	props, err := c.config(ctx, name)
	if err != nil {
		return nil, err
	}
	if unresolved := c.worker.Providers.Unresolved(props); len(unresolved) > 0 {
		return nil, fmt.Errorf("the config providers cannot fill in %s of %s; run this where the workers' properties and secrets are",
			strings.Join(slices.Sorted(maps.Keys(unresolved)), ", "), name)
	}
	parsed, err := c.worker.Parse(props)
	if err != nil {
		return nil, fmt.Errorf("the config of %s: %w", name, err)
	}
	instance := parsed.Plugin.Instance()
	if err := c.worker.Providers.ParseResolved(instance, props); err != nil {
		return nil, fmt.Errorf("the config of %s: %w", name, err)
	}
	return &Connector{Name: name, Spec: parsed, Instance: instance, logs: c.logs()}, nil
}

func (c *Cluster) config(ctx context.Context, name string) (connect.Props, error) {
	var shown connect.Props
	if err := c.api.Get(ctx, restclient.ConnectorPath(name, "/config"), &shown); err != nil {
		return nil, err
	}
	if len(c.worker.Masker().MaskedKeys(shown)) == 0 {
		return shown, nil
	}
	stored, err := c.storedConfig(ctx, name, shown)
	if err != nil {
		return nil, fmt.Errorf("the cluster shows the secrets of %s only to an admin, and %w; "+
			"give the workers' properties with --worker, or an admin's login in MILLRACE_LOGIN", name, err)
	}
	return stored, nil
}

// storedConfig reads a connector's config from the config topic. shown is what the REST API has said about it.
func (c *Cluster) storedConfig(ctx context.Context, name string, shown connect.Props) (connect.Props, error) {
	config := c.worker.ConfigLog()
	if config.Topic == "" {
		return nil, errors.New("config.storage.topic is not set")
	}
	ctx, cancel := context.WithTimeout(ctx, policy.Timeout)
	defer cancel()
	topic, err := c.logs().OpenLog(ctx, config)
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
	if !maps.Equal(c.worker.Masker().Config(stored), shown) {
		return nil, fmt.Errorf("topic %s does not hold the config that the cluster shows", config.Topic)
	}
	return stored, nil
}

// OpenDatabase logs in to the server that a source captures.
func (c *Connector) OpenDatabase(ctx context.Context) (connect.Database, error) {
	source, ok := c.Instance.(connect.TableSource)
	if !ok {
		return nil, fmt.Errorf("%s is no MySQL or MariaDB source", c.Name)
	}
	database, err := source.OpenDatabase(ctx, c.logs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	return database, nil
}
